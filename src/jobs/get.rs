//! Copies one of the board's files, or lists one of its folders.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};

use crate::harness::{Access, Bench, Job, Stop};
use crate::host::task;
use crate::model::{BenchError, EventKind, Exit};
use crate::protocol::ftp::{Download, Entry, Ftp};
use crate::text;

const CHECK: &str = "get";

/// A folder comes back as `Output` lines. A file ends in the check `get`, which names its copy.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Get {
    /// From the top of the card, unless it starts with `/`.
    pub path: String,
    /// The copy, or a folder for it. Without one, the working folder.
    pub out: Option<PathBuf>,
    /// Otherwise the operator is asked before a file is replaced.
    pub overwrite: bool,
}

impl Job for Get {
    fn start<'a>(&'a self, bench: &'a Bench) -> BoxFuture<'a, Result<(), Stop>> {
        async move {
            list_or_copy(bench, self).await.map_err(|error| {
                bench.fail(CHECK, &error);
                Stop::Exit(if matches!(error, BenchError::Host(_)) {
                    Exit::Setup
                } else {
                    Exit::Failed
                })
            })
        }
        .boxed()
    }

    fn access(&self) -> Access {
        Access::AsFound
    }
}

async fn list_or_copy(bench: &Bench, wanted: &Get) -> Result<(), BenchError> {
    let card = format!("{}/", bench.board.card_root().await?);
    let path = match wanted.path.trim() {
        absolute if absolute.starts_with('/') => absolute.to_owned(),
        relative => format!("{card}{}", relative.trim_start_matches("./")),
    };
    // NuttX does not find a folder by a name that ends in a slash.
    let path = Some(path.trim_end_matches('/')).filter(|path| !path.is_empty()).unwrap_or("/");
    let is_on_card = format!("{path}/").starts_with(&card);
    if !is_on_card {
        refuse_procfs(path)?;
    }
    let mut ftp = Ftp::new(bench.link());
    match ftp.list(path).await? {
        Some(entries) if wanted.out.is_some() && (is_on_card || !entries.is_empty()) => {
            return Err(BenchError::host(format!(
                "{path} is a folder, and only files are copied; without --out it is listed"
            )));
        }
        Some(entries) if !entries.is_empty() => list(bench, entries),
        Some(_) if is_on_card => bench.note(format_args!("{path} is an empty folder")),
        Some(_) => {
            refuse_device(&mut ftp, path).await?;
            bench
                .note(format_args!("{path} has no files or folders; MAVFTP does not list devices"));
        }
        None => {
            refuse_open_log(bench, path).await?;
            copy(bench, &mut ftp, path, wanted).await?;
        }
    }
    Ok(())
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

/// Between two syncs an open log has a steady size and CRC, so only the logger can tell.
async fn refuse_open_log(bench: &Bench, path: &str) -> Result<(), BenchError> {
    // FAT ignores case, and the logger may spell the card's folder in another way.
    let tail = |path: &str| -> Vec<_> {
        let parts = path.rsplit('/').filter(|part| !matches!(*part, "" | "."));
        parts.take(3).map(str::to_ascii_lowercase).collect()
    };
    if !path.to_ascii_lowercase().contains(".ulg") {
        return Ok(());
    }
    match bench.board.open_logs().await {
        Ok(logs) if logs.iter().any(|log| tail(log) == tail(path)) => {
            return Err(BenchError::board(format_args!(
                "the logger has {path} open (`logger off` closes it); nothing was saved"
            )));
        }
        Ok(_) => {}
        Err(error) => bench.warn(format_args!("the log may still be open: {error}")),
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

/// The copy gets its name only once it is whole and its CRC is the board's.
async fn copy(
    bench: &Bench,
    ftp: &mut Ftp<'_>,
    path: &str,
    wanted: &Get,
) -> Result<(), BenchError> {
    let out = match wanted.out.as_deref().unwrap_or(Path::new(".")) {
        folder if folder.is_dir() => folder.join(text::file_name(path)),
        file => file.to_owned(),
    };
    let replaces = is_to_be_replaced(bench, &out, wanted.overwrite).await?;
    let unwritable = |error| BenchError::cannot(format_args!("write {}", out.display()), error);
    let draft = tempfile::Builder::new()
        .prefix("fmubench-")
        .suffix(".part")
        .make_in(out.parent().unwrap_or(&out), |draft| File::create_new(draft))
        .map_err(unwritable)?;
    let on_progress = |done: usize, total: usize| bench.advance("kB", done / 1000, total / 1000);
    let download = ftp.download(path, draft.path(), Duration::ZERO, &on_progress).await?;
    bench.doing("comparing the CRC");
    verify(ftp, path, download).await?;
    task::blocking(|| draft.as_file().sync_all()).map_err(unwritable)?;
    let named = if replaces { draft.persist(&out) } else { draft.persist_noclobber(&out) };
    named.map_err(|failure| unwritable(failure.error))?;
    let Download { size, crc } = download;
    let verb = if replaces { "replaced" } else { "saved" };
    bench.pass(CHECK, format_args!("{verb} {}: {size} B, CRC {crc:08x}", out.display()));
    Ok(())
}

async fn is_to_be_replaced(bench: &Bench, out: &Path, overwrite: bool) -> Result<bool, BenchError> {
    let Ok(there) = fs::symlink_metadata(out) else { return Ok(false) };
    let out = out.display();
    if !there.is_file() {
        Err(BenchError::host(format!("{out} is not an ordinary file; name another with --out")))
    } else if overwrite
        || bench.operator.agrees("Replace the file?", &format!("{out} exists.")).await
    {
        Ok(true)
    } else {
        Err(BenchError::host(format!(
            "{out} exists; name another with --out, or replace it with --force"
        )))
    }
}

async fn verify(
    ftp: &mut Ftp<'_>,
    path: &str,
    Download { size, crc }: Download,
) -> Result<(), BenchError> {
    // An empty file has nothing to sum.
    let theirs = if size == 0 { crc } else { ftp.crc(path, size).await? };
    let cause = if ftp.size(path).await? != size {
        format!("{path} is still being written")
    } else if theirs != crc {
        format!("the copy of {path} is corrupt: its CRC is {crc:08x}, and the board's {theirs:08x}")
    } else {
        return Ok(());
    };
    Err(BenchError::board(format_args!("{cause}; nothing was saved")))
}
