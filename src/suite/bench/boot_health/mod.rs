//! Captures what a booted board says of itself, and judges it.

pub mod baseline;
mod captures;
mod limits;
pub mod sensors;

use std::time::Duration;

use tokio::time::sleep;

use self::captures::Captures;
use self::limits::Limits;
use crate::board::nsh::{BootLog, MavlinkStatus, Memory, Perf, Top, Topics, Version, WorkQueues};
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
    #[arg(long, value_delimiter = ',', default_value = "sensor_accel,sensor_gyro,sensor_combined", value_parser = options::identifier_or_empty)]
    require_topics: Vec<String>,
    /// The estimator's output, which must be fresh; empty for a build without an estimator
    #[arg(long, default_value = "vehicle_attitude", value_parser = options::identifier_or_empty)]
    estimator_topic: String,
    /// Fail a gyro or accelerometer that publishes at fewer hertz
    #[arg(long, default_value_t = 50)]
    min_imu_rate: u32,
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

        let mut captures = Captures::new(bench);
        if let Some(top) = captures.take("top once", 15, Top::parse).await {
            self.limits.judge_top(&top).report(bench);
        }
        if let Some(queues) = captures.take("work_queue status", 10, WorkQueues::parse).await {
            self.judge_queues(bench, &queues);
        }
        let counters = captures.take("perf", 25, Perf::parse).await;
        let topics = captures.take("uorb top -1", 15, Topics::parse).await;
        if let Some(topics) = &topics {
            bench.settle(self.judge_topics(bench, topics).await);
        }
        if let Some(all) = captures.take("uorb top -1 -a", 15, Topics::parse).await {
            all.rates.keys().for_each(|key| {
                bench.measure(Measurement::new(format_args!("advertised {key}"), 1.0, ""));
            });
        }
        if let Some(status) = captures.take("mavlink status", 10, MavlinkStatus::parse).await {
            bench.note(format_args!("mavlink instances: {}", status.instances.len()));
        }
        if let Some(memory) = captures.take("free", 10, Memory::parse).await {
            self.limits.judge_memory(&memory).report(bench);
        }
        captures.take("ver all", 10, Version::parse).await;
        if let Some(log) = captures.take("dmesg", 10, BootLog::parse).await {
            limits::judge_boot_log(&log).report(bench);
        }
        bench.cite(None);
        if let Some(first) = counters {
            bench.settle(judge_counters(bench, first).await);
        }
        bench.settle(sensors::judge_estimator(bench, &self.estimator_topic, topics.as_ref()).await);
        bench.settle(sensors::judge(bench, topics.as_ref()).await);
        bench.settle(sensors::judge_calibrated_imus(bench).await);
        self.judge_fault_files(bench).await?;
        captures.require_all()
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
        if let Some(total) = found.total.filter(|&total| total > found.queues.len() + 1) {
            bench.fail(
                "work queues parsed",
                format_args!("only {} of {total} could be read", found.queues.len()),
            );
        }
        let has = |name: &str| found.queues.iter().any(|queue| queue.name == name);
        require_all(bench, "work queues present", &self.require_wq, has);
    }

    async fn judge_topics(&self, bench: &Bench, topics: &Topics) -> Result<(), Stop> {
        bench.check(
            "uorb topics parsed",
            !topics.rates.is_empty(),
            format_args!("{} topics", topics.rates.len()),
        );
        for (key, &rate) in &topics.rates {
            bench.measure(Measurement::new(format_args!("topic {key}"), rate.into(), "Hz"));
        }
        let mut present = Vec::new();
        for name in &self.require_topics {
            // The list is in order, so only one that was cut short can hide a topic by ending before it.
            let may_be_cut_off = topics.rates.keys().all(|key| key < name);
            if sensors::is_publishing(topics, name)
                || (may_be_cut_off
                    && sensors::is_fresh(bench, "required topics", name, None).await?)
            {
                present.push(name.as_str());
            }
        }
        require_all(bench, "required topics", &self.require_topics, |name| present.contains(&name));
        sensors::judge_imu_rates(bench, topics, self.min_imu_rate);
        Ok(())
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
