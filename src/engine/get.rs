//! Copies one of the board's files, or lists one of its folders.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::harness::Bench;
use crate::model::{EventKind, Exit, Fault, text};
use crate::protocol::ftp::{Download, Entry, Ftp};

const CHECK: &str = "get";

/// A folder comes back as `Output` lines. A file ends in the check `get`, which names its copy.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Get {
    /// From the top of the card, unless it starts with `/`.
    pub path: String,
    /// The copy, or a folder for it. Without one, the working folder.
    pub out: Option<PathBuf>,
    /// Otherwise the operator is asked before a file is replaced.
    pub overwrite: bool,
}

pub(super) async fn get(bench: &Bench, wanted: &Get) -> Exit {
    bench.doing("connecting");
    if let Err(error) = bench.board.connect(bench.connect_timeout).await {
        bench.fail("connect", error);
        return Exit::Setup;
    }
    let Err(fault) = list_or_copy(bench, wanted).await else { return Exit::Passed };
    bench.fail(CHECK, &fault);
    if matches!(fault, Fault::Host(_)) { Exit::Setup } else { Exit::Failed }
}

async fn list_or_copy(bench: &Bench, wanted: &Get) -> Result<(), Fault> {
    let path = match wanted.path.trim() {
        absolute if absolute.starts_with('/') => absolute.to_owned(),
        relative => {
            format!("{}/{}", bench.board.card_root().await?, relative.trim_start_matches("./"))
        }
    };
    // NuttX does not find a folder by a name that ends in a slash.
    let path = Some(path.trim_end_matches('/')).filter(|path| !path.is_empty()).unwrap_or("/");
    let mut ftp = Ftp::new(bench.link());
    match ftp.list(path).await? {
        Some(entries) => list(bench, path, entries),
        None => copy(bench, &mut ftp, path, wanted).await?,
    }
    Ok(())
}

fn list(bench: &Bench, path: &str, mut entries: Vec<Entry>) {
    if entries.is_empty() {
        bench.note(format_args!("{path} is an empty folder"));
    }
    entries.sort_by(|a, b| (a.size.is_some(), &a.name).cmp(&(b.size.is_some(), &b.name)));
    for Entry { name, size } in entries {
        let name = text::one_line(&name);
        let text =
            size.map_or_else(|| format!("{:>10}  {name}/", "-"), |n| format!("{n:>10}  {name}"));
        bench.emit(EventKind::Output { text });
    }
}

/// The copy gets its name only once it is whole and its CRC is the board's.
async fn copy(bench: &Bench, ftp: &mut Ftp<'_>, path: &str, wanted: &Get) -> Result<(), Fault> {
    let out = match wanted.out.as_deref().unwrap_or(Path::new(".")) {
        folder if folder.is_dir() => folder.join(text::file_name(path)),
        file => file.to_owned(),
    };
    let replaces = is_to_be_replaced(bench, &out, wanted.overwrite).await?;
    let unwritable = |error| Fault::cannot(format_args!("write {}", out.display()), error);
    let draft = tempfile::Builder::new()
        .prefix("fmubench-")
        .suffix(".part")
        .make_in(out.parent().unwrap_or(&out), |draft| File::create_new(draft))
        .map_err(unwritable)?;
    let on_progress = |done: usize, total: usize| bench.advance("kB", done / 1000, total / 1000);
    let download = ftp.download(path, draft.path(), Duration::ZERO, &on_progress).await?;
    bench.doing("comparing the CRC");
    verify(ftp, path, download).await?;
    draft.as_file().sync_all().map_err(unwritable)?;
    let named = if replaces { draft.persist(&out) } else { draft.persist_noclobber(&out) };
    named.map_err(|failure| unwritable(failure.error))?;
    let (Download { size, crc }, verb) = (download, if replaces { "replaced" } else { "saved" });
    bench.pass(CHECK, format_args!("{verb} {}: {size} B, CRC {crc:08x}", out.display()));
    Ok(())
}

async fn is_to_be_replaced(bench: &Bench, out: &Path, overwrite: bool) -> Result<bool, Fault> {
    let Ok(there) = fs::symlink_metadata(out) else { return Ok(false) };
    let out = out.display();
    if !there.is_file() {
        Err(Fault::Host(format!("{out} is not an ordinary file; name another with --out")))
    } else if overwrite
        || bench.operator.agrees("Replace the file?", &format!("{out} exists.")).await
    {
        Ok(true)
    } else {
        Err(Fault::Host(format!(
            "{out} exists; name another with --out, or replace it with --force"
        )))
    }
}

async fn verify(
    ftp: &mut Ftp<'_>,
    path: &str,
    Download { size, crc }: Download,
) -> Result<(), Fault> {
    // A device has no size either, and to sum one PX4 would read it until it runs dry
    // (`src/modules/mavlink/mavlink_ftp.cpp`).
    if size == 0 {
        return Ok(());
    }
    let theirs = ftp.crc(path, size).await?;
    if theirs == crc {
        return Ok(());
    }
    let cause = if ftp.size(path).await? == size {
        format!("the copy of {path} is corrupt: its CRC is {crc:08x}, and the board's {theirs:08x}")
    } else {
        format!("{path} is still being written (`logger off` closes a log)")
    };
    Err(Fault::board(format_args!("{cause}; nothing was saved")))
}
