//! Copies a file to the board's card. It gets its name only once its CRC is ours.

use std::io::Read;
use std::path::PathBuf;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};

use super::{conclude, on_board};
use crate::board::Journal;
use crate::harness::{Bench, Job, OrFail, Stop};
use crate::host::task;
use crate::model::BenchError;
use crate::protocol::PX4_CRC32;
use crate::protocol::ftp::{Ftp, MAX_PATH_BYTES, Upload};
use crate::protocol::shell::{self, Hazard, Risk};
use crate::text;

const CHECK: &str = "put";
const DRAFT: &str = "fmubench.tmp";
/// That takes an hour over USB.
const MAX_BYTES: u64 = 64 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Put {
    pub file: PathBuf,
    /// From the top of the card, unless it starts with `/`. A folder takes the file's own name.
    pub path: String,
    /// Otherwise the operator is asked before a file is replaced.
    pub overwrite: bool,
    /// What a start script may do to the outputs without a question.
    pub allowed: Option<Risk>,
}

/// The files of a profile's ending.
#[derive(Debug)]
pub struct PutAll(pub Vec<Put>);

impl Job for Put {
    fn start<'a>(&'a self, bench: &'a Bench) -> BoxFuture<'a, Result<(), Stop>> {
        async move {
            let put = self.run(bench).await.map(|detail| bench.pass(CHECK, detail));
            conclude(bench, CHECK, put)
        }
        .boxed()
    }

    fn reboots(&self) -> bool {
        false
    }
}

impl Job for PutAll {
    fn start<'a>(&'a self, bench: &'a Bench) -> BoxFuture<'a, Result<(), Stop>> {
        async move {
            for put in &self.0 {
                let check = format!("{CHECK} {}", put.path);
                let put = Put {
                    allowed: bench.permissions.outputs.then_some(Risk::Outputs),
                    ..put.clone()
                };
                bench.pass(&check, put.run(bench).await.or_fail(&check)?);
            }
            Ok(())
        }
        .boxed()
    }

    fn reboots(&self) -> bool {
        false
    }

    fn drives_outputs(&self) -> Option<String> {
        self.0.iter().find_map(|put| {
            let (line, effect) = put.worst_line(&put.path, &put.read().ok()?)?;
            Some(format!("`{line}` in {} {effect}", put.file.display()))
        })
    }
}

impl Put {
    pub fn read(&self) -> Result<Vec<u8>, BenchError> {
        let mut bytes = Vec::new();
        let read = text::open(&self.file)
            .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
        let action = format!("read {}", self.file.display());
        if read.map_err(|error| BenchError::cannot(&action, error))? as u64 > MAX_BYTES {
            return Err(BenchError::cannot(
                action,
                format!("it is larger than the limit of {MAX_BYTES} bytes"),
            ));
        }
        Ok(bytes)
    }

    /// Of a script that the next boot will run, the line that could do the most.
    pub fn worst_line(&self, path: &str, bytes: &[u8]) -> Option<(String, Hazard)> {
        let is_script = shell::is_start_script(path) || shell::is_start_script(&self.name());
        let script = String::from_utf8_lossy(if is_script { bytes } else { &[] });
        let lines = script.split(['\n', '\r']).map(str::trim);
        let hazards = lines.filter_map(|line| Some((line.to_owned(), shell::hazard(line)?)));
        hazards.max_by_key(|(_, hazard)| hazard.risk)
    }

    fn name(&self) -> String {
        self.file.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Gives what was done.
    pub async fn run(&self, bench: &Bench) -> Result<String, BenchError> {
        self.copy(bench, true).await
    }

    /// As [`Self::run`], for a new file that the restore removes.
    pub async fn run_for_now(&self, bench: &Bench) -> Result<String, BenchError> {
        self.copy(bench, false).await
    }

    async fn copy(&self, bench: &Bench, stays: bool) -> Result<String, BenchError> {
        let bytes = task::blocking(|| self.read())?;
        let mut ftp = Ftp::new(bench.link());
        let path = self.destination(bench, &mut ftp).await?;
        let (folder, name) = path.rsplit_once('/').unwrap_or_default();
        if name.eq_ignore_ascii_case(DRAFT) {
            return Err(BenchError::host(format!(
                "{DRAFT} is the name of an unfinished copy; choose another"
            )));
        }
        let draft = format!("{folder}/{DRAFT}");
        if draft.len() + path.len() + 2 > MAX_PATH_BYTES {
            return Err(BenchError::host(format!("{path} is too long a path for MAVFTP")));
        }
        let replaces = self.is_to_be_replaced(bench, folder, name, stays).await?;
        if let Some((line, _)) = self.worst_line(&path, &bytes) {
            bench.consent_to(&line, self.allowed).await?;
        }
        if shell::is_start_script(&path) && bytes.contains(&b'\r') {
            bench.warn(format_args!(
                "{name} has CR in its line ends, which nsh may take for part of a command"
            ));
        }
        let missing = missing_folders(&mut ftp, folder).await?;
        let was_open = bench.board.journal()?.is_some();
        let ours = |journal: &mut Journal| {
            journal
                .temp_files
                .extend([draft.clone()].into_iter().chain((!stays).then(|| path.clone())));
            journal.temp_folders.extend(missing.iter().map(|&folder| folder.to_owned()));
        };
        bench.board.write_journal(ours).await?;
        for folder in &missing {
            ftp.make_folder(folder).await?;
        }
        let crc = upload(bench, &mut ftp, &draft, &bytes).await?;
        ftp.rename(&draft, &path).await?;
        if !stays {
            return Ok(format!("{path} is on the card until the test ends"));
        }
        if was_open {
            // Its folders stay too, since they are no longer empty.
            bench.board.amend_journal(|it| {
                it.temp_files.retain(|file| !file.eq_ignore_ascii_case(&path));
            })?;
        } else {
            bench.board.close_journal().await?;
        }
        let verb = if replaces { "replaced" } else { "saved" };
        Ok(format!("{verb} {path}: {} B, CRC {crc:08x}", bytes.len()))
    }

    async fn destination(&self, bench: &Bench, ftp: &mut Ftp<'_>) -> Result<String, BenchError> {
        let root = bench.board.card_root().await?;
        let typed = self.path.replace('\\', "/");
        let path = on_board(&format!("{root}/"), &typed);
        let parts: Vec<_> = path.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        let path = format!("/{}", parts.join("/"));
        let others = bench.board.capabilities().await.other_storage;
        let is_within = |storage: &String| format!("{path}/").starts_with(&format!("{storage}/"));
        if parts.contains(&"..") || !others.iter().chain([&root]).any(is_within) {
            return Err(BenchError::host(format!("{path} is not on the card, which is {root}")));
        }
        let is_folder = typed.trim().ends_with('/') || ftp.list(&path).await?.is_some();
        let path = if is_folder {
            format!("{}/{}", path.trim_end_matches('/'), self.name())
        } else {
            path
        };
        if !path.bytes().all(|byte| matches!(byte, b' '..=b'~') && !br#"*?"<>|:"#.contains(&byte)) {
            return Err(BenchError::host(format!(
                "{path} has a character that the card does not take; use ASCII, without any of *?\"<>|:"
            )));
        }
        Ok(path)
    }

    async fn is_to_be_replaced(
        &self,
        bench: &Bench,
        folder: &str,
        name: &str,
        stays: bool,
    ) -> Result<bool, BenchError> {
        let entries = bench.board.list(folder).await?;
        // FAT ignores case.
        let Some(there) = entries.iter().find(|it| it.name.eq_ignore_ascii_case(name)) else {
            return Ok(false);
        };
        let exists = format!("{folder}/{name} exists");
        if there.size.is_none() {
            Err(BenchError::host(format!("{exists}, and is a folder")))
        } else if !stays {
            Err(BenchError::host(format!(
                "{exists}, and could not be put back; `keep` replaces it for good"
            )))
        } else if self.overwrite
            || bench.operator.agrees("Replace the file?", &format!("{exists}.")).await
        {
            Ok(true)
        } else {
            Err(BenchError::host(format!("{exists}; --force replaces it")))
        }
    }
}

/// Those on the way to `folder` that are not there, the outermost first.
async fn missing_folders<'a>(
    ftp: &mut Ftp<'_>,
    mut folder: &'a str,
) -> Result<Vec<&'a str>, BenchError> {
    let mut missing = Vec::new();
    while let Some((parent, name)) = folder.rsplit_once('/')
        && ftp.list(folder).await?.is_none()
    {
        let siblings = ftp.list(if parent.is_empty() { "/" } else { parent }).await?;
        // The restore would remove it, as a folder of ours.
        if siblings.iter().flatten().any(|entry| entry.name.eq_ignore_ascii_case(name)) {
            return Err(BenchError::host(format!("{folder} is a file, and not a folder")));
        }
        missing.insert(0, folder);
        folder = parent;
    }
    Ok(missing)
}

async fn upload(
    bench: &Bench,
    ftp: &mut Ftp<'_>,
    path: &str,
    bytes: &[u8],
) -> Result<u32, BenchError> {
    let on_progress = |done: usize, total: usize| bench.advance("kB", done / 1000, total / 1000);
    if ftp.upload(path, bytes, Duration::MAX, &on_progress).await? == Upload::Protected {
        return Err(BenchError::board("this firmware lets MAVFTP write nothing there"));
    }
    bench.doing("comparing the CRC");
    let ours = PX4_CRC32.checksum(bytes);
    let size = ftp.size(path).await?;
    let theirs = if size == 0 { ours } else { ftp.crc(path, size).await? };
    if (size as usize, theirs) != (bytes.len(), ours) {
        return Err(BenchError::board(format_args!(
            "the copy on the card is corrupt: it has {size} B with the CRC {theirs:08x}, and not {} B \
             with {ours:08x}; nothing was saved",
            bytes.len()
        )));
    }
    Ok(ours)
}
