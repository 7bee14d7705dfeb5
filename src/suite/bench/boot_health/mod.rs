//! Captures what a booted board says of itself, and judges it.

pub mod baseline;
mod limits;
mod sensors;

use std::time::Duration;

use tokio::time::sleep;

use self::limits::Limits;
use crate::board::nsh::{
    BootLog, MavlinkStatus, Memory, Perf, Top, Topics, Unreadable, Version, WorkQueues,
};
use crate::harness::{Bench, OrFail, Stop, Test, options};
use crate::model::Measurement;
use crate::protocol::ftp::Ftp;
use crate::suite::fitted;

/// Between two looks at the error counters.
const COUNTER_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Debug, clap::Args)]
pub struct BootHealth {
    /// Work queues that must exist
    #[arg(long, value_delimiter = ',', default_value = "wq:rate_ctrl,wq:hp_default,wq:lp_default")]
    require_wq: Vec<String>,
    /// Topics that `uorb top` must list
    #[arg(long, value_delimiter = ',', default_value = "sensor_accel,sensor_gyro,sensor_combined")]
    require_topics: Vec<String>,
    /// The estimator's output, which must be fresh; empty for a build without an estimator
    #[arg(long, default_value = "vehicle_attitude", value_parser = options::identifier_or_empty)]
    estimator_topic: String,
    /// Uptime in seconds before which nothing is captured, so that rates have settled
    #[arg(long, default_value_t = 15.0, value_parser = options::amount)]
    settle: f64,
    /// Only warn of crash reports that were on the card before the run
    #[arg(long)]
    allow_fault_files: bool,
    #[command(flatten)]
    limits: Limits,
}

impl Test for BootHealth {
    const NAME: &str = "boot_health";
    const ABOUT: &str = "Judge tasks, stacks, load, RAM, topics, sensors and the boot log";

    async fn run(&self, bench: &Bench) -> Result<(), Stop> {
        bench.heartbeat("connect", bench.link()).await?;
        bench.shell().open().await.or_fail("shell open")?;
        bench.pass("shell open", "nsh responded");
        fitted::let_settle(bench, self.settle).await;

        if let Some(top) = capture(bench, "top once", 15, Top::parse).await {
            self.limits.judge_top(&top).report(bench);
        }
        if let Some(queues) = capture(bench, "work_queue status", 10, WorkQueues::parse).await {
            self.judge_queues(bench, &queues);
        }
        let counters = capture(bench, "perf", 25, Perf::parse).await;
        let topics = capture(bench, "uorb top -1", 15, Topics::parse).await;
        if let Some(topics) = &topics {
            self.judge_topics(bench, topics);
        }
        if let Some(all) = capture(bench, "uorb top -1 -a", 15, Topics::parse).await {
            all.rates.keys().for_each(|key| {
                bench.measure(Measurement::new(format_args!("advertised {key}"), 1.0, ""));
            });
        }
        if let Some(status) = capture(bench, "mavlink status", 10, MavlinkStatus::parse).await {
            bench.note(format_args!("mavlink instances: {}", status.instances.len()));
        }
        if let Some(memory) = capture(bench, "free", 10, Memory::parse).await {
            self.limits.judge_memory(&memory).report(bench);
        }
        capture(bench, "ver all", 10, Version::parse).await;
        if let Some(log) = capture(bench, "dmesg", 10, BootLog::parse).await {
            limits::judge_boot_log(&log).report(bench);
        }
        bench.cite(None);
        if let Some(first) = counters {
            bench.settle(judge_counters(bench, first).await);
        }
        bench.settle(sensors::judge_estimator(bench, &self.estimator_topic, topics.as_ref()).await);
        bench.settle(sensors::judge(bench, topics.as_ref()).await);
        self.judge_fault_files(bench).await
    }
}

impl BootHealth {
    fn judge_queues(&self, bench: &Bench, found: &WorkQueues) {
        for queue in &found.queues {
            bench.measure(Measurement::new(
                format_args!("work queue {}", queue.name),
                queue.items.len() as f64,
                "items",
            ));
        }
        let has = |name: &str| found.queues.iter().any(|queue| queue.name == name);
        require_all(bench, "work queues present", &self.require_wq, has);
    }

    fn judge_topics(&self, bench: &Bench, topics: &Topics) {
        bench.check(
            "uorb topics parsed",
            !topics.rates.is_empty(),
            format_args!("{} topics", topics.rates.len()),
        );
        for (key, &rate) in &topics.rates {
            bench.measure(Measurement::new(format_args!("topic {key}"), rate.into(), "Hz"));
        }
        require_all(bench, "required topics", &self.require_topics, |name| {
            sensors::is_publishing(topics, name)
        });
    }

    async fn judge_fault_files(&self, bench: &Bench) -> Result<(), Stop> {
        let reports = match bench.board.fault_files().await {
            Ok(reports) => reports,
            // MAVFTP can be switched off for a link, and log_transfer is there to judge it.
            Err(fault) => {
                bench.warn(format_args!("crash reports could not be looked for: {fault}"));
                return Ok(());
            }
        };
        let Some(newest) = reports.iter().max() else {
            bench.pass("fault files", "no crash report on the card");
            return Ok(());
        };
        let finding = format!("{} crash report(s) on the card, the last {newest}", reports.len());
        let copy = bench.artifact_path(newest)?;
        bench.cite(Some(copy.clone()));
        if self.allow_fault_files {
            bench.warn(finding);
        } else {
            bench.fail(
                "fault files",
                format_args!("{finding}; PX4 will not arm until they are removed"),
            );
        }
        Ftp::new(bench.link())
            .download(newest, &copy, Duration::ZERO, &|_, _| {})
            .await
            .or_fail("fault files")
            .map(drop)
    }
}

/// Runs a command, saves its output and reads it. `None` once a failure or a gap is reported.
async fn capture<T>(
    bench: &Bench,
    command: &str,
    limit_s: u64,
    parse: fn(&str) -> Result<T, Unreadable>,
) -> Option<T> {
    let check = format!("cmd {command}");
    bench.doing(command);
    bench.cite(None);
    let captured = async {
        let output =
            bench.shell().query(command, Duration::from_secs(limit_s)).await.or_fail(&check)?;
        bench.cite(Some(bench.save(&file_name(command), &output.raw)?));
        if fitted::is_left_out(bench, &check, command, &output).await? {
            return Err(Stop::Skip(format!(
                "this firmware has no `{command}`, so that is not judged"
            )));
        }
        if output.succeeded == Some(false) {
            return Err(Stop::fail(&check, format_args!("it failed: {}", output.summary())));
        }
        let parsed = parse(&output.raw).or_fail(&check)?;
        bench.pass(&check, format_args!("{} bytes", output.raw.len()));
        Ok(parsed)
    };
    bench.settle(captured.await)
}

/// px4bench's: each run of other characters than letters and digits becomes `_`.
fn file_name(command: &str) -> String {
    let words = command.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_") + ".txt"
}

fn require_all(bench: &Bench, check: &str, wanted: &[String], has: impl Fn(&str) -> bool) {
    let wanted: Vec<_> =
        wanted.iter().map(|name| name.trim()).filter(|name| !name.is_empty()).collect();
    let missing: Vec<_> = wanted.iter().copied().filter(|name| !has(name)).collect();
    if !missing.is_empty() {
        bench.fail(check, format_args!("missing: {}", missing.join(", ")));
    } else if !wanted.is_empty() {
        bench.pass(check, wanted.join(", "));
    }
}

/// Looks again, and a third time only if something has grown.
async fn judge_counters(bench: &Bench, first: Perf) -> Result<(), Stop> {
    const CHECK: &str = "error counters";
    bench.doing("watching the error counters");
    let look = async || {
        let output = bench.shell().query("perf", Duration::from_secs(25)).await.or_fail(CHECK)?;
        Perf::parse(&output.raw).or_fail(CHECK)
    };
    let mut looks = vec![first, look().await?];
    if limits::growing(&looks).next().is_some() {
        sleep(COUNTER_INTERVAL).await;
        looks.push(look().await?);
    }
    limits::judge_counters(&looks).report(bench);
    Ok(())
}
