//! Records a log, downloads it, and proves that the copy and the log itself are whole.

use std::path::Path;
use std::time::Duration;

use tokio::time::sleep;

use crate::board::Activity;
use crate::harness::log_file::{self, Fetched, LogMode};
use crate::harness::{Bench, OrFail, Stop, Test, capabilities, options};
use crate::model::{Deadline, Measurement};
use crate::protocol::ftp::Ftp;
use crate::protocol::params::{self, Value};
use crate::ulog::LogError;

const SMALLEST_LOG_BYTES: u32 = 1024;

#[derive(Debug, clap::Args)]
pub struct LogTransfer {
    /// Seconds to record
    #[arg(long, default_value = "10", value_parser = options::seconds)]
    log_duration: Duration,
    /// Spread the download over this many seconds, to outlast PX4's 10 s session timer
    #[arg(long, default_value_t = 0)]
    spread_seconds: u16,
}

impl Test for LogTransfer {
    const NAME: &str = "log_transfer";
    const ABOUT: &str = "Record a log, download it over MAVFTP, and verify every byte";
    const CAN_CAUSE_ARMING: bool = false;

    async fn run(&self, bench: &Bench) -> Result<(), Stop> {
        let (was_logging, mode) = prepare(bench, self.log_duration).await?;
        let stays_open = mode == LogMode::OpenUntilShutdown;
        bench
            .board
            .write_journal(|journal| journal.logging = Some(was_logging))
            .await
            .or_fail("journal")?;
        let path = bench.board.set_logging(true).await.or_fail("logger_on")?.unwrap_or_default();
        bench.pass("logger_on", &path);
        if !was_logging {
            bench.board.own_log(&path);
        }
        let recorded = self.record(bench).await?;
        if stays_open {
            bench.pass("logger_off", "not tried: with this SDLOG_MODE the log stays open");
        } else {
            bench.board.set_logging(false).await.or_fail("logger_off")?;
            bench.pass("logger_off", "the log is closed");
        }

        let listed = find(bench, &path).await?;
        let spread_over = Duration::from_secs(self.spread_seconds.into());
        let Fetched { copy, download, description } =
            log_file::fetch(bench, "ftp_download", &path, spread_over).await?;
        bench.pass("ftp_download", description);
        let size = download.size;
        let is_sound = size > SMALLEST_LOG_BYTES && (stays_open || u64::from(size) == listed);
        bench.require("log_size", is_sound, format_args!("{size} B, listed as {listed} B"))?;
        if !stays_open {
            log_file::verify_crc(bench, "log_crc", &path, download).await?;
            bench.pass("log_crc", format_args!("{:08x}, as on the board", download.crc));
        }
        if log_file::is_encrypted(&path) {
            bench.note("the log is encrypted, so its contents are not checked");
            return Ok(());
        }
        judge_contents(bench, &copy, recorded, stays_open)
    }
}

impl LogTransfer {
    /// Gives the time recorded by the board's own clock, which in a simulator is not ours.
    async fn record(&self, bench: &Bench) -> Result<Duration, Stop> {
        let link = bench.link();
        let uptime = async || {
            link.round_trip(&Deadline::after(link.stall_limit())).await.or_fail("logger_on")?;
            Ok::<_, Stop>(link.status(|status| status.uptime).unwrap_or_default())
        };
        let start = uptime().await?;
        let steps = self.log_duration.as_secs().max(1) as u32;
        for step in 0..steps {
            bench.advance("recording, second", step as usize, steps as usize);
            sleep(self.log_duration / steps).await;
        }
        Ok(uptime().await?.saturating_sub(start))
    }
}

/// Gives whether a log is already open, and the logger's mode.
async fn prepare(bench: &Bench, length: Duration) -> Result<(bool, LogMode), Stop> {
    const CHECK: &str = "logger_status";
    bench.shell().open().await.or_fail("shell_open")?;
    capabilities::require(bench, CHECK, "logger status", "CONFIG_MODULES_LOGGER").await?;
    capabilities::require_card(bench).await?;
    let mode = log_file::mode(bench, CHECK).await?;
    let backend = params::read_if_present(bench.link(), "SDLOG_BACKEND");
    let status = bench.board.logger_status().await.or_fail(CHECK)?;
    if !status.running
        && (mode == LogMode::Disabled || backend.await.or_fail(CHECK)? == Some(Value::Int(0)))
    {
        return Err(Stop::Skip("logging is switched off (SDLOG_MODE, SDLOG_BACKEND)".to_owned()));
    }
    if log_file::is_mavlink_only(bench, CHECK).await? {
        return Err(Stop::Skip("with SDLOG_BACKEND 2 no log is written to the card".to_owned()));
    }
    if mode == LogMode::ByRcSwitch {
        return Err(Stop::Skip(
            "with SDLOG_MODE 3 only an RC switch starts and stops a log".to_owned(),
        ));
    }
    bench.require(
        CHECK,
        status.running,
        if status.running { "the logger is running" } else { "the logger is not running" },
    )?;
    // A log that is already open is started anew by the restore.
    if !(status.log_path.is_some() && mode == LogMode::OpenUntilShutdown) {
        log_file::spare_old_logs(bench, CHECK, &Activity::log(length)).await?;
    }
    Ok((status.log_path.is_some(), mode))
}

/// Finds the logger's own path in the listings, and gives the size there. The last by name need
/// not be the newest: `sess` folders sort after every dated one.
async fn find(bench: &Bench, path: &str) -> Result<u64, Stop> {
    let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
    let mut size = None;
    for (check, wanted) in [("ftp_list_root", folder), ("ftp_list_dir", path)] {
        let (parent, name) = wanted.rsplit_once('/').unwrap_or(("/", wanted));
        let entries = Ftp::new(bench.link()).list(parent).await.or_fail(check)?.unwrap_or_default();
        let entry = entries.iter().find(|entry| entry.name == name);
        bench.require(
            check,
            entry.is_some(),
            format_args!("{parent} {} {name}", if entry.is_some() { "has" } else { "lacks" }),
        )?;
        size = entry.and_then(|entry| entry.size);
    }
    Ok(size.unwrap_or(0))
}

fn judge_contents(
    bench: &Bench,
    copy: &Path,
    recorded: Duration,
    is_open: bool,
) -> Result<(), Stop> {
    // The name is px4bench's. The walk is our own, and does not forgive a cut tail.
    const PARSE: &str = "pyulog_parse";
    let inspected = log_file::summarise(copy)?.and_then(log_file::whole);
    let has_magic = !matches!(inspected, Err(LogError::NotUlog));
    bench.require(
        "ulog_magic",
        has_magic,
        if has_magic { "it starts like a ULog" } else { "it does not start like a ULog" },
    )?;
    let summary = match inspected {
        Ok(summary) => summary,
        Err(LogError::Cut(at)) if is_open => {
            bench.pass(
                PARSE,
                format_args!("sound up to byte {at}, where the logger is still writing"),
            );
            return Ok(());
        }
        Err(flaw) => return Err(Stop::fail(PARSE, flaw)),
    };
    bench.pass(PARSE, format_args!("{} data messages, sound to the end", summary.data_messages));
    // The logger's buffer holds back the last moments of a log that is still open.
    let least = (recorded.as_secs_f64() * 0.8 - 2.0).max(0.0);
    let span = summary.span().saturating_sub(summary.dropped).as_secs_f64();
    let detail = format!("{span:.1}s of data for {:.1}s of recording", recorded.as_secs_f64());
    bench.judge(Measurement::new("log_span", span, "s").at_least(least), detail);
    if summary.dropouts > 0 {
        bench.warn(format_args!(
            "the log has {} dropout(s), {:.1?} in all",
            summary.dropouts, summary.dropped
        ));
    }
    Ok(())
}
