//! Fetches a crash report from the card, and says what is in it.

use std::time::Duration;

use super::{Bench, OrFail, Stop};
use crate::crash::{self, Crash};
use crate::protocol::ftp::Ftp;
use crate::text;

/// Copies it into the test's folder and cites it. `judge` is given what it says, as the end of a
/// sentence, even if it cannot be copied.
pub async fn fetch(
    bench: &Bench,
    check: &str,
    path: &str,
    judge: impl FnOnce(&str),
) -> Result<(), Stop> {
    let copy = bench.artifact_path(path)?;
    let copied = Ftp::new(bench.link()).download(path, &copy, Duration::ZERO, &|_, _| {}).await;
    let report = text::read_lossy(&copy, crash::MAX_FILE_BYTES).unwrap_or_default();
    let crash = Crash::all_in(&report).pop();
    bench.cite(Some(copy));
    bench.cite_lines(crash.iter().flat_map(|crash| bench.board.describe_crash(crash)).collect());
    judge(&crash.map(|crash| format!(" ({crash})")).unwrap_or_default());
    bench.cite(None);
    copied.map(drop).or_fail(check)
}
