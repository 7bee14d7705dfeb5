//! Captures what a booted board says of itself, and judges it.

pub mod boot_log;
mod calibrated_imus;
mod captures;
mod counters;
mod limits;
pub(super) mod sensors;
mod services;
pub mod topics;

use std::time::Duration;

use tokio::time::sleep;

use self::calibrated_imus::CalibratedImus;
use self::captures::Captures;
use self::limits::Limits;
use crate::board::nsh::{BootLog, MavlinkStatus, Memory, Perf, Top, Topics, Version, WorkQueues};
use crate::harness::{Bench, Stop, Test, capabilities, crash_report, options};
use crate::model::{Measurement, MeasurementKind, RAM_IN_USE};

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
    /// Fail a gyro or accelerometer that publishes more slowly than this, in Hz
    #[arg(long, default_value_t = 50)]
    min_imu_rate: u32,
    /// Wait until the board has been up for this many seconds, so that rates have settled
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
    const CAN_CAUSE_ARMING: bool = false;

    fn settle_seconds(&self) -> f64 {
        self.settle
    }

    async fn run(&self, bench: &Bench) -> Result<(), Stop> {
        bench.heartbeat("connect", bench.link()).await?;
        if let Err(error) = bench.shell().open().await {
            bench.blame("shell open", &error);
            self.judge_without_shell(bench).await;
            return Err(Stop::Failed);
        }
        bench.pass("shell open", "nsh responded");
        capabilities::wait_for_uptime(bench, self.settle).await;
        // It is the last to start, so nothing after it is read too early.
        bench.report(sensors::judge_estimator(bench, &self.estimator_topic).await);

        let mut captures = Captures::new(bench);
        self.judge_tasks(bench, &mut captures).await?;
        let has_queues =
            |found: &WorkQueues| missing(&self.require_wq, |it| has_queue(found, it)).is_empty();
        let queues = captures.take_steady("work_queue status", 10, WorkQueues::parse, has_queues);
        if let Some(queues) = queues.await? {
            self.judge_queues(bench, &queues);
        }
        let counters = captures.take("perf", 25, Perf::parse).await?;
        let topics = self.judge_topics(bench, &mut captures).await?;
        if let Some(status) = captures.take("mavlink status", 10, MavlinkStatus::parse).await? {
            bench.note(format_args!("mavlink instances: {}", status.instances.len()));
        }
        let has_room = |memory: &Memory| self.limits.judge_memory(memory).have_passed();
        if let Some(memory) = captures.take_steady("free", 10, Memory::parse, has_room).await? {
            self.limits.judge_memory(&memory).report(bench);
        }
        captures.take("ver all", 10, Version::parse).await?;

        bench.cite(None);
        if let Some(first) = counters {
            bench.report(counters::judge(bench, first).await);
        }
        bench.report(sensors::judge(bench, topics.as_ref()).await);
        let imus = bench.report(CalibratedImus::survey(bench).await).unwrap_or_default();
        bench.report(services::judge_io_processor(bench).await);
        bench.report(services::judge_card(bench).await);
        bench.report(services::judge_dataman(bench).await);
        bench.report(self.judge_fault_files(bench).await);

        // This comes last, since it may restart the board.
        let dmesg = captures.take("dmesg", 10, BootLog::parse).await?;
        let mut whole_log = None;
        if dmesg.is_some() || bench.board.debug_uart().is_some() {
            whole_log =
                boot_log::judge(bench, dmesg.unwrap_or_default(), imus.needs_boot_log()).await?;
        } else if bench.board.capabilities().await.lacks("dmesg") {
            bench.untested("the boot log", capabilities::lack_of("dmesg"));
        }
        imus.judge(bench, whole_log.as_ref());
        captures.require_all()
    }
}

impl BootHealth {
    async fn judge_tasks(&self, bench: &Bench, captures: &mut Captures<'_>) -> Result<(), Stop> {
        let is_good = |top: &Top| self.limits.judge_top(top).have_passed();
        if let Some(top) = captures.take_steady("top once", 15, Top::parse, is_good).await? {
            self.limits.judge_top(&top).report(bench);
            return Ok(());
        }
        self.judge_load_from_telemetry(bench).await
    }

    /// A shell that will not start is most often short of time or of RAM.
    async fn judge_without_shell(&self, bench: &Bench) {
        bench.doing("reading the load from telemetry");
        bench.report(self.judge_load_from_telemetry(bench).await);
        match bench.board.ram_from_telemetry().await {
            Ok(used) => {
                bench.note(format_args!("{used:.1}% of the RAM is in use, says the logger"));
                bench.measure(Measurement::new(RAM_IN_USE, used, "%"));
            }
            Err(cause) => bench.untested("the RAM in use", cause),
        }
        bench.report(boot_log::judge_recorded(bench));
    }

    async fn judge_load_from_telemetry(&self, bench: &Bench) -> Result<(), Stop> {
        const LOAD_LOOKS: usize = 3;
        let mut loads = [0; LOAD_LOOKS];
        for load in &mut loads {
            *load = sensors::health(bench, "cpu load").await?.load;
            sleep(Duration::from_secs(1)).await;
        }
        loads.sort_unstable();
        match loads {
            [_, 0, _] => bench.untested("the CPU's load", "SYS_STATUS does not give it"),
            [_, median, _] => {
                self.limits.judge_idle(100.0 - f64::from(median) / 10.0).report(bench);
            }
        }
        Ok(())
    }

    fn judge_queues(&self, bench: &Bench, found: &WorkQueues) {
        for queue in &found.queues {
            bench.measure(
                Measurement::new(
                    format_args!("work queue {}", queue.name),
                    queue.items.len() as f64,
                    "items",
                )
                .of_kind(MeasurementKind::WorkQueue),
            );
        }
        if let Some(total) = found.total.filter(|&total| total > found.queues.len() + 1) {
            bench.fail(
                "work queues parsed",
                format_args!("only {} of {total} could be read", found.queues.len()),
            );
        }
        require_all(bench, "work queues present", &self.require_wq, |it| has_queue(found, it));
    }

    async fn judge_topics(
        &self,
        bench: &Bench,
        captures: &mut Captures<'_>,
    ) -> Result<Option<Topics>, Stop> {
        let is_good = |listed: &Topics| {
            missing(&self.require_topics, |name| topics::is_publishing(listed, name)).is_empty()
                && sensors::slowest_imu(listed).is_none_or(|(_, rate)| rate >= self.min_imu_rate)
        };
        let listed = captures.take_steady("uorb top -1", 15, Topics::parse, is_good).await?;
        if let Some(listed) = &listed {
            self.judge_rates(bench, listed);
        }
        bench.report(self.require_topics(bench, listed.as_ref()).await);
        if let Some(all) = captures.take("uorb top -1 -a", 15, Topics::parse).await? {
            for key in all.rates.keys() {
                bench.measure(
                    Measurement::new(format_args!("advertised {key}"), 1.0, "")
                        .of_kind(MeasurementKind::Advertised)
                        .of_topic(key),
                );
            }
        }
        Ok(listed)
    }

    fn judge_rates(&self, bench: &Bench, listed: &Topics) {
        let count = listed.rates.len();
        let least = self.min_imu_rate;
        bench.check("uorb topics parsed", count > 0, format_args!("{count} topics"));
        for (key, &rate) in &listed.rates {
            bench.measure(
                Measurement::new(format_args!("topic {key}"), rate.into(), "Hz")
                    .of_kind(MeasurementKind::TopicRate)
                    .of_topic(key),
            );
        }
        if let Some((key, rate)) = sensors::slowest_imu(listed) {
            let detail = format_args!("{key} is the slowest, at {rate} Hz (limit {least} Hz)");
            bench.check("imu rate", rate >= least, detail);
        }
    }

    async fn require_topics(&self, bench: &Bench, listed: Option<&Topics>) -> Result<(), Stop> {
        const CHECK: &str = "required topics";
        let mut judged = Vec::new();
        let mut fresh = Vec::new();
        for name in self.require_topics.iter().filter(|name| !name.is_empty()) {
            let is_fresh = match listed {
                Some(listed) if topics::is_publishing(listed, name) => Some(true),
                // The list is in order, so it hides a topic only if it was cut short before it.
                Some(listed) if listed.rates.keys().any(|key| key >= name) => Some(false),
                _ => topics::await_fresh(bench, CHECK, name, sensors::SENSORS_DUE).await?,
            };
            if is_fresh.is_none() {
                bench.untested(name, capabilities::lack_of("listener"));
            }
            judged.extend(is_fresh.map(|_| name.clone()));
            fresh.extend((is_fresh == Some(true)).then_some(name.as_str()));
        }
        require_all(bench, CHECK, &judged, |name| fresh.contains(&name));
        Ok(())
    }

    async fn judge_fault_files(&self, bench: &Bench) -> Result<(), Stop> {
        let reports = match bench.board.fault_files().await {
            Ok(reports) => reports,
            // MAVFTP can be switched off for a link, and log_transfer is there to judge it.
            Err(error) => {
                bench.untested("crash reports", error);
                return Ok(());
            }
        };
        let Some(newest) = reports.iter().max() else {
            bench.pass("fault files", "no crash report on the card");
            return Ok(());
        };
        let judge = |crash: &str| {
            let finding =
                format!("{} crash report(s) on the card, the last {newest}{crash}", reports.len());
            if self.allow_fault_files {
                bench.warn(finding);
            } else {
                bench.fail(
                    "fault files",
                    format_args!("{finding}; PX4 will not arm until they are removed"),
                );
            }
        };
        crash_report::fetch(bench, "fault files", newest, judge).await
    }
}

fn has_queue(found: &WorkQueues, name: &str) -> bool {
    found.queues.iter().any(|queue| queue.name == name)
}

fn missing(wanted: &[String], has: impl Fn(&str) -> bool) -> Vec<&str> {
    wanted.iter().map(|name| name.trim()).filter(|name| !name.is_empty() && !has(name)).collect()
}

fn require_all(bench: &Bench, check: &str, wanted: &[String], has: impl Fn(&str) -> bool) {
    let all = missing(wanted, |_| false);
    let missing = missing(wanted, has);
    if !missing.is_empty() {
        bench.fail(check, format_args!("missing: {}", missing.join(", ")));
    } else if !all.is_empty() {
        bench.pass(check, all.join(", "));
    }
}
