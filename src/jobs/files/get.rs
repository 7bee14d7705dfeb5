//! Copies one of the board's files or folders, or lists a folder.

use std::fs;
use std::path::{Path, PathBuf};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};

use super::copy::{copy, is_there};
use super::logs::{self, OpenLogs};
use super::{conclude, on_board};
use crate::harness::{Access, Bench, Job, Stop};
use crate::model::{BenchError, EventKind};
use crate::protocol::ftp::{Entry, Ftp};
use crate::text;

pub(super) const CHECK: &str = "get";
const MAX_FOLDER_ENTRIES: usize = 10_000;

/// Without `out`, a folder comes back as `Output` lines. Each file ends in the check `get`, which
/// names its copy.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Get {
    /// From the top of the card, unless it starts with `/`.
    pub path: String,
    /// The copy, or a folder for it. Without one, the working folder.
    pub out: Option<PathBuf>,
    /// Otherwise the operator is asked before a file is replaced.
    pub overwrite: bool,
    /// Takes the place of `path`.
    pub newest_log: bool,
}

impl Job for Get {
    fn start<'a>(&'a self, bench: &'a Bench) -> BoxFuture<'a, Result<(), Stop>> {
        async move { conclude(bench, CHECK, self.run(bench).await) }.boxed()
    }

    fn access(&self) -> Access {
        Access::AsFound
    }
}

impl Get {
    pub async fn run(&self, bench: &Bench) -> Result<(), BenchError> {
        list_or_copy(bench, self).await
    }
}

/// What the folder at this path holds, read as [`Get::path`] is.
pub async fn entries(bench: &Bench, typed: &str) -> Result<Vec<Entry>, BenchError> {
    let card = format!("{}/", bench.board.card_root().await?);
    let path = on_board(&card, typed);
    if !format!("{path}/").starts_with(&card) {
        refuse_procfs(&path)?;
    }
    let entries = Ftp::new(bench.link()).list(&path).await?;
    entries.ok_or_else(|| BenchError::board(format_args!("the board has no folder {path}")))
}

async fn list_or_copy(bench: &Bench, wanted: &Get) -> Result<(), BenchError> {
    let card = format!("{}/", bench.board.card_root().await?);
    let path =
        if wanted.newest_log { logs::newest(bench).await? } else { on_board(&card, &wanted.path) };
    let path = path.as_str();
    let is_on_card = format!("{path}/").starts_with(&card);
    if !is_on_card {
        refuse_procfs(path)?;
    }
    let mut ftp = Ftp::new(bench.link());
    match ftp.list(path).await? {
        Some(entries) if wanted.out.is_some() && (is_on_card || !entries.is_empty()) => {
            copy_folder(bench, &mut ftp, path, wanted).await?;
        }
        Some(entries) if !entries.is_empty() => list(bench, entries),
        Some(_) if is_on_card => bench.note(format_args!("{path} is an empty folder")),
        Some(_) => {
            refuse_device(&mut ftp, path).await?;
            bench
                .note(format_args!("{path} has no files or folders; MAVFTP does not list devices"));
        }
        None => {
            if OpenLogs::among(bench, [path].into_iter()).await.has(path) {
                return Err(BenchError::board(still_open(path)));
            }
            let out = wanted.out.as_deref().unwrap_or(Path::new("."));
            if out.as_os_str().to_string_lossy().ends_with(std::path::is_separator) {
                make_folder(out)?;
            }
            let out = if out.is_dir() { out.join(text::file_name(path)) } else { out.to_owned() };
            copy(bench, &mut ftp, path, &out, wanted.overwrite).await?;
        }
    }
    Ok(())
}

/// Copies what `folder` holds, at any depth, into the folder `wanted.out`.
async fn copy_folder(
    bench: &Bench,
    ftp: &mut Ftp<'_>,
    folder: &str,
    wanted: &Get,
) -> Result<(), BenchError> {
    let mut folders =
        vec![(folder.trim_end_matches('/').to_owned(), wanted.out.clone().unwrap_or_default())];
    let mut files = Vec::new();
    let mut count = 0;
    while let Some((folder, out)) = folders.pop() {
        bench.doing(format_args!("listing {}", text::one_line(&folder)));
        make_folder(&out)?;
        let mut names = Vec::new();
        for Entry { name, size } in bench.board.list(&folder).await? {
            let path = format!("{folder}/{name}");
            let mut local = text::file_name(&name);
            // Two names can come to one, and this computer may ignore case.
            while names.contains(&local.to_lowercase()) {
                local.insert(0, '_');
            }
            names.push(local.to_lowercase());
            count += 1;
            match size {
                _ if path == "/proc" || path == "/dev" => {}
                Some(size) => files.push((path, size, out.join(local))),
                None => folders.push((path, out.join(local))),
            }
        }
        if count > MAX_FOLDER_ENTRIES {
            return Err(BenchError::host(format!(
                "it holds more than {MAX_FOLDER_ENTRIES} entries; copy it in parts"
            )));
        }
    }
    files.sort();
    let open = OpenLogs::among(bench, files.iter().map(|(path, ..)| path.as_str())).await;
    for (number, (path, size, out)) in (1..).zip(&files) {
        if open.has(path) {
            bench.fail(CHECK, still_open(path));
        } else if is_there(ftp, path, *size, out).await? {
            bench.pass(CHECK, format_args!("{} is there already", out.display()));
        } else {
            bench.note(format_args!("file {number} of {}: {path}", files.len()));
            copy(bench, ftp, path, out, wanted.overwrite).await?;
        }
    }
    if files.is_empty() {
        bench.note(format_args!("{folder} holds no file"));
    }
    Ok(())
}

fn still_open(path: &str) -> String {
    format!("the logger has {path} open (`logger off` closes it), so it was not saved")
}

fn make_folder(folder: &Path) -> Result<(), BenchError> {
    fs::create_dir_all(folder)
        .map_err(|error| BenchError::cannot(format_args!("make {}", folder.display()), error))
}

/// NuttX opens a device as a folder with nothing in it, but leaves it out of its own folder's
/// listing (`src/modules/mavlink/mavlink_ftp.cpp`).
async fn refuse_device(ftp: &mut Ftp<'_>, path: &str) -> Result<(), BenchError> {
    let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
    let siblings = ftp.list(if parent.is_empty() { "/" } else { parent }).await?;
    if siblings.iter().flatten().any(|entry| entry.name == name && entry.size.is_none()) {
        return Ok(());
    }
    Err(BenchError::board(format_args!("{path} is a device, which MAVFTP cannot copy")))
}

/// These files have no size, and PX4 sends nothing beyond that. They are not even asked about: to
/// list one crashes the board (`procfs_opendir` in NuttX's `fs/procfs/fs_procfs.c`).
fn refuse_procfs(path: &str) -> Result<(), BenchError> {
    let mut parts = path.split('/').filter(|part| !matches!(*part, "" | "." | ".."));
    if parts.any(|part| part == "proc") && parts.next().is_some() {
        return Err(BenchError::board(format_args!(
            "MAVFTP cannot read {path}; use `cat` or `ls` in the shell for what is under /proc"
        )));
    }
    Ok(())
}

fn list(bench: &Bench, mut entries: Vec<Entry>) {
    entries.sort_by(|a, b| (a.size.is_some(), &a.name).cmp(&(b.size.is_some(), &b.name)));
    for Entry { name, size } in entries {
        let name = text::one_line(&name);
        let text =
            size.map_or_else(|| format!("{:>10}  {name}/", "-"), |n| format!("{n:>10}  {name}"));
        bench.emit(EventKind::Output { text });
    }
}
