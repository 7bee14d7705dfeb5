//! Making a log without costing the user one, and fetching it whole.

use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::time::Instant;

use super::{Bench, OrFail, Stop};
use crate::board::Activity;
use crate::host::task;
use crate::model::{BenchError, Measurement, MeasurementKind};
use crate::protocol::ftp::{Download, Ftp, Incomplete};
use crate::protocol::log_data;
use crate::protocol::params::{self, Value};
use crate::ulog::{self, LogError, Summary};

/// What `SDLOG_MODE` makes of `logger off` and of disarming (`src/modules/logger/logger.cpp`).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogMode {
    Disabled,
    Closing,
    OpenUntilShutdown,
    ByRcSwitch,
}

pub async fn mode(bench: &Bench, check: &str) -> Result<LogMode, Stop> {
    let mode = params::read_if_present(bench.link(), "SDLOG_MODE").await.or_fail(check)?;
    Ok(match mode.map_or(0, |mode| mode.as_f64() as i32) {
        ..0 => LogMode::Disabled,
        2 | 4 => LogMode::OpenUntilShutdown,
        3 => LogMode::ByRcSwitch,
        _ => LogMode::Closing,
    })
}

/// Whether the logger is set to write a file during a flight, and not only by a switch or over
/// MAVLink (`ROMFS/px4fmu_common/init.d/rc.logging`).
pub async fn starts_on_arming(bench: &Bench, check: &str) -> Result<bool, Stop> {
    Ok(!is_mavlink_only(bench, check).await? && mode(bench, check).await? != LogMode::ByRcSwitch)
}

pub async fn is_mavlink_only(bench: &Bench, check: &str) -> Result<bool, Stop> {
    let backend = params::read_if_present(bench.link(), "SDLOG_BACKEND").await.or_fail(check)?;
    Ok(backend == Some(Value::Int(2)))
}

/// Skips unless this activity deletes no old log, or the user accepts that it does.
pub async fn spare_old_logs(bench: &Bench, check: &str, activity: &Activity) -> Result<(), Stop> {
    if bench.permissions.log_deletion {
        return Ok(());
    }
    let Some(cause) = bench.board.log_rotation(activity).await.or_fail(check)? else {
        return Ok(());
    };
    let act = if activity.log.is_some() { "starting a log" } else { "rebooting" };
    let risk = format!("{act} would make PX4 delete old logs: {cause}");
    if bench.operator.agrees("Delete old logs?", &format!("To go on, accept that {risk}.")).await {
        return Ok(());
    }
    Err(Stop::Skip(format!("{risk}; make room, or pass --allow-log-deletion")))
}

/// As [`spare_old_logs`], for a test that only reboots.
pub async fn spare_from_boots(bench: &Bench, boots: u32) -> Result<(), Stop> {
    spare_old_logs(bench, "old_logs", &Activity::boots(boots)).await
}

pub struct Fetched {
    pub copy: PathBuf,
    pub download: Download,
    /// In px4bench's words: `<n> B in <s>s (<r> KB/s)`.
    pub description: String,
}

/// Downloads the log into the test's folder, under its own name.
pub async fn fetch(
    bench: &Bench,
    check: &str,
    path: &str,
    spread_over: Duration,
) -> Result<Fetched, Stop> {
    let copy = bench.artifact_path(path)?;
    let started = Instant::now();
    let on_progress = |done: usize, total: usize| bench.advance("kB", done / 1000, total / 1000);
    let download =
        match Ftp::new(bench.link()).download(path, &copy, spread_over, &on_progress).await {
            Ok(download) => download,
            Err(incomplete) => {
                cross_check(bench, &incomplete).await;
                return Err(incomplete).or_fail(check);
            }
        };
    let seconds = started.elapsed().as_secs_f64().max(0.001);
    let bytes_per_s = f64::from(download.size) / seconds;
    if spread_over.is_zero() {
        bench.measure(
            Measurement::new("download rate", bytes_per_s / 1000.0, "kB/s")
                .of_kind(MeasurementKind::DownloadRate),
        );
    }
    let description =
        format!("{} B in {seconds:.2}s ({:.1} KB/s)", download.size, bytes_per_s / 1024.0);
    Ok(Fetched { copy, download, description })
}

/// Tells a fault of MAVFTP's from one of the card's.
async fn cross_check(bench: &Bench, incomplete: &Incomplete) {
    let (BenchError::Stall(_) | BenchError::Board(_), Some((size, offset))) =
        (&incomplete.error, incomplete.stopped_at)
    else {
        return;
    };
    bench.doing("trying LOG_DATA");
    match log_data::probe(bench.link(), size, offset).await {
        Ok(()) => bench.note(format_args!(
            "LOG_DATA does read byte {offset}: the fault is in MAVFTP, not the card"
        )),
        Err(stall) => {
            bench.note(format_args!("LOG_DATA does not read byte {offset} either: {stall}"));
        }
    }
}

/// Fails `check` unless the copy of a closed log has the CRC that the board gives for it.
pub async fn verify_crc(
    bench: &Bench,
    check: &str,
    path: &str,
    download: Download,
) -> Result<(), Stop> {
    bench.doing("comparing the CRC");
    let ours = download.crc;
    let theirs = Ftp::new(bench.link()).crc(path, download.size).await.or_fail(check)?;
    if ours == theirs {
        return Ok(());
    }
    Err(Stop::fail(
        check,
        format_args!("the copy is corrupt: its CRC is {ours:08x}, and the board's {theirs:08x}"),
    ))
}

/// The copy's summary, or why it is no log. Being unable to read it is the host's fault.
pub fn summarise(copy: &Path) -> Result<Result<Summary, LogError>, Stop> {
    match task::blocking(|| ulog::summarise(copy)) {
        Err(LogError::Io(error)) => {
            Err(BenchError::cannot(format_args!("read {}", copy.display()), error))
                .or_fail("artifact")
        }
        read => Ok(read),
    }
}

/// The summary of a log that is whole, or else what is wrong with it.
pub fn whole(summary: Summary) -> Result<Summary, LogError> {
    summary.flaw().map_or(Ok(summary), Err)
}

/// An encrypted log can be compared, but not read.
pub fn is_encrypted(path: &str) -> bool {
    Path::new(path).extension().is_some_and(|extension| extension == "ulge")
}
