//! Cuts the power again and again. Each boot must be fresh, with the same sensors and parameters.

use std::collections::BTreeSet;
use std::time::Duration;

use clap::value_parser;
use tokio::time::sleep;

use super::boot_health::sensors::{self, SENSORS_DUE};
use super::boot_health::topics::listen;
use super::hardware_inventory::Kind;
use crate::board::restore::tuning;
use crate::harness::topics::PAUSE;
use crate::harness::{Bench, Needs, OrFail, Stop, Test, capabilities, log_file, options};
use crate::model::{Deadline, Measurement, MeasurementKind};
use crate::protocol::params::{self, Params};

const KINDS: [Kind; 4] = [Kind::Accelerometer, Kind::Gyro, Kind::Magnetometer, Kind::Barometer];
/// A driver that has died leaves its last message behind.
const FRESH_S: f64 = 2.0;
/// The uptime before which a boot is not judged, so that it can show a sensor that the first lacked.
const SETTLED_S: f64 = 6.0;
/// On a lossy link, one look can miss an instance.
const FIRST_LOOKS: usize = 3;
const MAX_NAMED: usize = 8;

type Sensors = BTreeSet<String>;

#[derive(Debug, clap::Args)]
pub struct ColdBoot {
    /// Times to switch the power off and on
    #[arg(long, default_value_t = 10, value_parser = value_parser!(u32).range(1..))]
    iterations: u32,
    /// Seconds allowed for the board to boot
    #[arg(long, default_value = "60", value_parser = options::seconds)]
    cycle_timeout: Duration,
}

impl Test for ColdBoot {
    const NAME: &str = "cold_boot";
    const ABOUT: &str = "Cut the power again and again; the sensors and parameters must come back";
    const NEEDS: Needs = Needs::POWER;
    const REBOOTS: bool = true;

    async fn run(&self, bench: &Bench) -> Result<(), Stop> {
        bench.heartbeat(Self::CONNECT_CHECK, bench.link()).await?;
        if bench.board.switches().power.is_none() {
            return Err(Stop::skip("it needs a switch for the power; name one with --bench"));
        }
        log_file::spare_from_boots(bench, self.iterations).await?;
        let (sensors, params) = baseline(bench).await?;
        let mut total = Duration::ZERO;
        for cycle in 1..=self.iterations {
            bench.advance("power cycle", cycle as usize - 1, self.iterations as usize);
            let check = format!("cycle {cycle}");
            let took = bench.board.power_cycle(self.cycle_timeout).await.or_fail(&check)?;
            bench.pass(
                &check,
                format_args!("booted afresh, {:.1}s after switching on", took.as_secs_f64()),
            );
            bench.plot("boot time", cycle.into(), took.as_secs_f64());
            total += took;
            judge_sensors(bench, &format!("{check} sensors"), &sensors).await?;
            judge_params(bench, &format!("{check} parameters"), &params).await?;
        }
        let mean = (total / self.iterations).as_secs_f64();
        bench.measure(Measurement::new("boot time", mean, "s").of_kind(MeasurementKind::BootTime));
        Ok(())
    }
}

async fn baseline(bench: &Bench) -> Result<(Sensors, Params), Stop> {
    const CHECK: &str = "baseline";
    capabilities::wait_for_uptime(bench, SENSORS_DUE.as_secs_f64()).await;
    let mut sensors = Sensors::new();
    for _ in 0..FIRST_LOOKS {
        sensors.extend(look(bench, CHECK).await?);
    }
    if bench.board.capabilities().await.lacks("listener") {
        bench.untested("each sensor of a kind", capabilities::lack_of("listener"));
    }
    bench.board.save_params().await.or_fail(CHECK)?;
    let params = params::download(bench.link(), &|_, _| {}).await.or_fail(CHECK)?;
    let detail = format!("{} parameters, and these sensors: {}", params.len(), list(&sensors));
    bench.require(CHECK, !sensors.is_empty(), detail)?;
    Ok((sensors, params))
}

/// By their chips, since the order of the instances is the order in which the drivers started.
async fn look(bench: &Bench, check: &str) -> Result<Sensors, Stop> {
    let mut found = Sensors::new();
    for kind in KINDS {
        let Some((_, samples)) = listen(bench, check, kind.topic()).await? else {
            return Ok(sensors::present(bench, check).await?.map(str::to_owned).collect());
        };
        let fresh = samples.iter().filter(|sample| sample.is_newer_than(FRESH_S));
        found.extend(fresh.map(|sample| match sample.device_id("device_id") {
            Some(chip) => format!("{kind} ({chip})"),
            None => kind.to_string(),
        }));
    }
    Ok(found)
}

async fn judge_sensors(bench: &Bench, check: &str, expected: &Sensors) -> Result<(), Stop> {
    capabilities::wait_for_uptime(bench, SETTLED_S).await;
    let uptime = bench.link().status(|status| status.uptime).unwrap_or_default();
    let deadline = Deadline::after(SENSORS_DUE.saturating_sub(uptime));
    let mut found = look(bench, check).await?;
    while !found.is_superset(expected) && !deadline.has_passed() {
        sleep(PAUSE).await;
        found.extend(look(bench, check).await?);
    }
    let faults =
        [("missing", expected - &found), ("missing at the start, but not now", &found - expected)];
    let faults = faults.iter().filter(|(_, sensors)| !sensors.is_empty());
    let faults: Vec<_> = faults.map(|(how, sensors)| format!("{how}: {}", list(sensors))).collect();
    if faults.is_empty() {
        bench.pass(check, format_args!("the same {} give data", found.len()));
    } else {
        bench.fail(check, faults.join("; "));
    }
    Ok(())
}

/// What a power cut has cost is journalled, so that the restore puts it back.
async fn judge_params(bench: &Bench, check: &str, before: &Params) -> Result<(), Stop> {
    let mut now = params::download(bench.link(), &|_, _| {}).await.or_fail(check)?;
    // One that no module has used in this boot is not listed.
    for name in before.keys() {
        if !now.contains_key(name) {
            let value = params::read_if_present(bench.link(), name).await.or_fail(check)?;
            now.extend(value.map(|value| (name.clone(), value)));
        }
    }
    let changed = tuning::changed(before, &now);
    let lost: Params =
        changed.filter_map(|name| Some((name.clone(), *before.get(name)?))).collect();
    if lost.is_empty() {
        bench
            .pass(check, format_args!("all {} are the same, but for what PX4 tunes", before.len()));
        return Ok(());
    }
    let change = |(name, was)| Some(format!("{name} was {was} and is {}", now.get(name)?));
    let named: Vec<_> = lost.iter().take(MAX_NAMED).filter_map(change).collect();
    let finding = format!("{} have changed: {}", lost.len(), named.join(", "));
    bench.board.journal_params(lost, true).await.or_fail("journal")?;
    Err(Stop::fail(check, finding))
}

fn list(sensors: &Sensors) -> String {
    if sensors.is_empty() {
        "none".to_owned()
    } else {
        sensors.iter().cloned().collect::<Vec<_>>().join(", ")
    }
}
