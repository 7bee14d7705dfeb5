//! Leaves the board running, and logging, for a long time. The engine's watch catches a reboot
//! or a crash report; this looks for what creeps.

use std::time::Duration;

use mavlink::MessageData;
use mavlink::dialects::common::SYS_STATUS_DATA;
use tokio::time::sleep;

use crate::board::Activity;
use crate::harness::capabilities::{self, COMMAND_LIMIT};
use crate::harness::{Bench, OrFail, Stop, Test, log_file, options};
use crate::model::{Deadline, Measurement};
use crate::protocol::command;

const SAMPLES: u32 = 360;
const SHORTEST_INTERVAL: Duration = Duration::from_secs(2);
const LONGEST_INTERVAL: Duration = Duration::from_mins(1);
/// Modules allocate as they first run, so the slope is taken after this share of the time.
const WARM_UP: f64 = 0.2;
/// Less growth than this, in all, is within the heap's own restlessness.
const NOISE_BYTES: f64 = 2048.0;

#[derive(Debug, clap::Args)]
pub struct Soak {
    /// Seconds to run
    #[arg(long, default_value = "3600", value_parser = options::seconds)]
    duration: Duration,
    /// Fail if RAM in use grows by more bytes an hour
    #[arg(long, default_value_t = 4096.0, value_parser = options::amount)]
    max_ram_slope: f64,
    /// Fail above this mean CPU load, in percent
    #[arg(long, default_value_t = 95.0, value_parser = options::amount)]
    max_load: f64,
    /// Do not record a log meanwhile
    #[arg(long)]
    no_log: bool,
}

impl Test for Soak {
    const NAME: &str = "soak";
    const ABOUT: &str = "Watch uptime, RAM, load, the logger and crash reports for a long time";

    async fn run(&self, bench: &Bench) -> Result<(), Stop> {
        bench.heartbeat("connect", bench.link()).await?;
        let is_logging =
            !self.no_log && bench.report(start_log(bench, self.duration).await).is_some();
        let period = Deadline::after(self.duration);
        let mut written = None;
        let interval = (self.duration / SAMPLES).clamp(SHORTEST_INTERVAL, LONGEST_INTERVAL);
        let mut ram = Trend::default();
        let mut load = Trend::default();
        while !period.has_passed() {
            let seconds = period.elapsed().as_secs_f64();
            bench.advance("second", seconds as usize, self.duration.as_secs() as usize);
            let (used, busy) = sample(bench).await?;
            bench.plot("soak load", seconds, busy);
            load.add(seconds, busy);
            if let Some(used) = used {
                bench.plot("soak ram", seconds, used);
                if seconds >= self.duration.as_secs_f64() * WARM_UP {
                    ram.add(seconds, used);
                }
            }
            if is_logging {
                written = Some(log_has_grown(bench, written, seconds).await?);
            }
            sleep(interval.min(period.remaining())).await;
        }
        let hours = period.elapsed().as_secs_f64() / 3600.0;
        bench.measure(Measurement::new("exposure", hours, "h"));
        self.judge_load(bench, &load);
        if capabilities::memory(bench, "ram slope").await?.is_some() {
            self.judge_ram(bench, &ram, hours);
        } else {
            bench.untested("RAM", capabilities::lack_of("free"));
        }
        if is_logging {
            bench.pass("logger", "a log was open and growing throughout");
        }
        // With no event in the time T, rates above 3/T are ruled out with 95% confidence.
        bench.pass("uptime", format_args!("no reboot in {hours:.2} h, which rules out only faults that come more often than every {:.2} h", hours / 3.0));
        Ok(())
    }
}

impl Soak {
    fn judge_load(&self, bench: &Bench, load: &Trend) {
        let mean = load.mean();
        bench.judge(
            Measurement::new("cpu load", mean, "%").at_most(self.max_load),
            format_args!("{mean:.1}% on average (limit {}%)", self.max_load),
        );
    }

    fn judge_ram(&self, bench: &Bench, ram: &Trend, hours: f64) {
        let Some(slope) = ram.slope().map(|per_second| per_second * 3600.0) else {
            return bench.warn("too short for a RAM slope");
        };
        let limit = self.max_ram_slope.max(NOISE_BYTES / (hours * (1.0 - WARM_UP))).round();
        bench.judge(
            Measurement::new("ram slope", slope, "B/h").at_most(limit),
            format_args!("{slope:.0} B/h (limit {limit} B/h)"),
        );
    }
}

async fn start_log(bench: &Bench, length: Duration) -> Result<(), Stop> {
    capabilities::require_card(bench).await?;
    let status = bench.board.logger_status().await.or_fail("logger")?;
    if !status.running {
        return Err(Stop::Skip("the logger is not running, so it is not watched".to_owned()));
    }
    if status.log_path.is_none() {
        log_file::spare_old_logs(bench, "logger", &Activity::log(length)).await?;
        bench
            .board
            .write_journal(|journal| journal.logging = Some(false))
            .await
            .or_fail("journal")?;
        bench
            .board
            .set_logging(true)
            .await
            .or_fail("logger")?
            .iter()
            .for_each(|path| bench.board.own_log(path));
    }
    Ok(())
}

/// RAM in use, where the firmware can say, and CPU load.
async fn sample(bench: &Bench) -> Result<(Option<f64>, f64), Stop> {
    let used = capabilities::memory(bench, "ram slope").await?.map(|memory| memory.used as f64);
    let link = bench.link();
    let frame = command::request(link, SYS_STATUS_DATA::ID, link.stall_limit())
        .await
        .or_fail("cpu load")?;
    let status: SYS_STATUS_DATA =
        frame.decode().ok_or_else(|| Stop::fail("cpu load", "SYS_STATUS cannot be decoded"))?;
    Ok((used, f64::from(status.load) / 10.0))
}

/// Gives the logger's count of what it has written, and when that last changed. It is compared
/// for change, not size: a log that reaches `SDLOG_MAX_SIZE` gives way to a new one.
async fn log_has_grown(
    bench: &Bench,
    before: Option<(String, f64)>,
    now: f64,
) -> Result<(String, f64), Stop> {
    const STUCK_S: f64 = 20.0;
    let status =
        bench.shell().query("logger status", COMMAND_LIMIT).await.or_fail("logger")?.text();
    let written = status
        .split_once("Wrote ")
        .and_then(|(_, rest)| rest.split_once(" ("))
        .map(|(amount, _)| amount);
    match (before, written) {
        (Some((amount, since)), written) if written.is_none_or(|written| written == amount) => {
            if now - since > STUCK_S {
                return Err(Stop::fail(
                    "logger",
                    format_args!("the log stopped at {amount}, {since:.0}s into the soak"),
                ));
            }
            Ok((amount, since))
        }
        (_, written) => Ok((written.unwrap_or("0 B").to_owned(), now)),
    }
}

/// A least-squares line, in constant memory.
#[derive(Debug, Default)]
struct Trend {
    count: f64,
    mean_x: f64,
    mean_y: f64,
    spread_x: f64,
    covariance: f64,
}

impl Trend {
    fn add(&mut self, x: f64, y: f64) {
        self.count += 1.0;
        let step = x - self.mean_x;
        self.mean_x += step / self.count;
        self.mean_y += (y - self.mean_y) / self.count;
        self.spread_x += step * (x - self.mean_x);
        self.covariance += step * (y - self.mean_y);
    }

    fn mean(&self) -> f64 {
        self.mean_y
    }

    fn slope(&self) -> Option<f64> {
        (self.count >= 3.0).then(|| self.covariance / self.spread_x)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_leak_shows_through_the_heaps_restlessness() {
        let mut trend = Trend::default();
        for step in 0..1000 {
            trend.add(step.into(), 300_000.0 + 2.0 * f64::from(step) + f64::from(step % 2) * 500.0);
        }
        assert!((trend.slope().unwrap() - 2.0).abs() < 0.01);
    }
}
