//! One file's way from the board to this computer.

use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use crate::harness::Bench;
use crate::host::task;
use crate::model::BenchError;
use crate::protocol::PX4_CRC32;
use crate::protocol::ftp::{Download, Ftp};
use crate::text;

/// A larger file is taken for the same only by a new copy.
const MAX_COMPARED_BYTES: u64 = 64 << 20;

/// The copy gets its name only once it is whole and its CRC is the board's.
pub async fn copy(
    bench: &Bench,
    ftp: &mut Ftp<'_>,
    path: &str,
    out: &Path,
    overwrite: bool,
) -> Result<(), BenchError> {
    let replaces = is_to_be_replaced(bench, out, overwrite).await?;
    let unwritable = |error| BenchError::cannot(format_args!("write {}", out.display()), error);
    let draft = tempfile::Builder::new()
        .prefix("fmubench-")
        .suffix(".part")
        .make_in(out.parent().unwrap_or(out), |draft| File::create_new(draft))
        .map_err(unwritable)?;
    let name = text::file_name(path);
    let on_progress = |done: usize, total: usize| {
        bench.advance(format_args!("{name}, kB"), done / 1000, total / 1000);
    };
    let download = ftp.download(path, draft.path(), Duration::ZERO, &on_progress).await?;
    bench.doing("comparing the CRC");
    verify(ftp, path, download).await?;
    task::blocking(|| draft.as_file().sync_all()).map_err(unwritable)?;
    let named = if replaces { draft.persist(out) } else { draft.persist_noclobber(out) };
    named.map_err(|failure| unwritable(failure.error))?;
    let Download { size, crc } = download;
    let verb = if replaces { "replaced" } else { "saved" };
    bench
        .pass(super::get::CHECK, format_args!("{verb} {}: {size} B, CRC {crc:08x}", out.display()));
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

/// Whether `out` already holds the board's file of this size, so that a folder's copy can go on
/// where it stopped.
pub async fn is_there(
    ftp: &mut Ftp<'_>,
    path: &str,
    size: u64,
    out: &Path,
) -> Result<bool, BenchError> {
    let is_alike = size <= MAX_COMPARED_BYTES
        && fs::metadata(out).is_ok_and(|it| it.is_file() && it.len() == size);
    match is_alike.then(|| task::blocking(|| fs::read(out))) {
        Some(Ok(ours)) => {
            Ok(size == 0 || PX4_CRC32.checksum(&ours) == ftp.crc(path, size as u32).await?)
        }
        _ => Ok(false),
    }
}
