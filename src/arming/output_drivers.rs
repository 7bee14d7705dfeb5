//! Finds the drivers of outputs that run, from what the board itself shows. From v1.17 nothing
//! holds them in simulation (`src/modules/commander/Commander.cpp`), and a board's extras can start
//! any, a vendor's own included.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::board::nsh::{Listener, Perf, WorkQueues};
use crate::harness::Bench;
use crate::model::BenchError;
use crate::protocol::params::{self, Value};
use crate::protocol::shell::Output;

const LIMIT: Duration = Duration::from_secs(10);
const SIMULATED: &str = "pwm_out_sim";
const IO: &str = "px4io";
/// PX4's own, which are asked after even if nothing shows them.
const KNOWN: [&str; 13] = [
    "pwm_out",
    "dshot",
    "uavcan",
    "cyphal",
    "pca9685_pwm_out",
    "linux_pwm_out",
    "tap_esc",
    "modal_io",
    "voxl_esc",
    "voxl2_io",
    "vertiq_io",
    "roboclaw",
    "hiwonder_emm",
];
/// Every driver of outputs has a mixer. Each prints this in its module's status, advertises an
/// instance of `actuator_outputs`, and has a counter (`src/lib/mixer_module/mixer_module.cpp`).
const MIXER_STATUS: &str = "Param prefix:";
const MIXER_COUNTER: &str = "control latency";

/// Why a real output could follow a flight, or why that cannot be ruled out.
pub async fn objection(bench: &Bench) -> Result<Option<String>, BenchError> {
    let built = bench.board.commands().await?.commands;
    // A driver that is built in and "not found" may well be running.
    let runs = async |driver: &str| {
        let status = status(bench, driver).await?;
        Ok::<_, BenchError>(!is_stopped(&status) || status.is_not_found() && built.contains(driver))
    };
    let follows =
        |driver| Some(format!("{driver} is running, so real outputs would follow the flight"));
    for driver in KNOWN {
        if runs(driver).await? {
            return Ok(follows(driver.to_owned()));
        }
    }
    for module in scheduled_modules(bench).await?.intersection(&built) {
        if ![SIMULATED, IO].contains(&module.as_str()) && has_mixer(bench, module).await? {
            return Ok(follows(module.clone()));
        }
    }
    let has_io = runs(IO).await?;
    if has_io && let Some(function) = live_io_output(bench).await? {
        return Ok(Some(format!(
            "px4io is running with {function}, so that output would follow the flight (see \
             --zero-outputs)"
        )));
    }
    let harmless = 1 + usize::from(has_io);
    Ok(match count_mixers(bench).await? {
        None => Some(
            "neither `listener actuator_outputs` nor `perf` shows the drivers of outputs".into(),
        ),
        Some(mixers) => (mixers > harmless).then(|| {
            format!(
                "{mixers} drivers of outputs are running, and only {harmless} known to be harmless"
            )
        }),
    })
}

/// The parameters that give `px4io`'s channels their functions.
pub fn io_functions() -> impl Iterator<Item = String> {
    (1..=8).map(|channel| format!("PWM_MAIN_FUNC{channel}"))
}

pub async fn status(bench: &Bench, module: &str) -> Result<Output, BenchError> {
    let is_decided = |status: &Output| is_stopped(status) || status.succeeded == Some(true);
    bench.shell().query_until(&format!("{module} status"), LIMIT, is_decided).await
}

/// Drivers put different tags before these words. A running one can print them of some part of
/// itself, but then it succeeds.
pub fn is_stopped(status: &Output) -> bool {
    // The second is of a board that has no I/O processor (`src/drivers/px4io/px4io.cpp`).
    let says_so = ["not running", "PX4IO Not Supported"].iter().any(|it| status.raw.contains(it));
    (status.is_not_found() || says_so) && status.succeeded != Some(true)
}

/// The items of the work queues, where every mixer runs.
async fn scheduled_modules(bench: &Bench) -> Result<BTreeSet<String>, BenchError> {
    let output = bench.shell().query("work_queue status", LIMIT).await?;
    let queues = WorkQueues::parse(&output.raw).unwrap_or_default().queues;
    Ok(queues.into_iter().flat_map(|queue| queue.items).map(|item| item.name).collect())
}

/// Once is enough: a mixer that a lost frame hides here is still counted.
async fn has_mixer(bench: &Bench, module: &str) -> Result<bool, BenchError> {
    let status = bench.shell().run(&format!("{module} status"), LIMIT).await?;
    Ok(status.with_tails.contains(MIXER_STATUS))
}

/// `None` if the firmware cannot show them, or does not even show the simulator's.
async fn count_mixers(bench: &Bench) -> Result<Option<usize>, BenchError> {
    let is_told = |output: &Output| output.is_not_found() || Listener::count(&output.raw).is_some();
    let listened = bench.shell().query_until("listener actuator_outputs", LIMIT, is_told).await?;
    if let Some(instances) = Listener::count(&listened.raw) {
        return Ok(Some(instances));
    }
    let output = bench.shell().query("perf", LIMIT * 3).await?;
    let counters = Perf::parse(&output.raw).unwrap_or_default().counters;
    let mixers = counters.iter().filter(|counter| counter.name == MIXER_COUNTER).count();
    Ok(Some(mixers).filter(|&mixers| mixers > 0 && output.is_whole()))
}

/// `px4io` starts whatever the mode (`ROMFS/px4fmu_common/init.d/rcS`). It is harmless only if no
/// channel has a function, or if commander holds it in lockdown.
async fn live_io_output(bench: &Bench) -> Result<Option<String>, BenchError> {
    if is_locked_down(bench).await? {
        return Ok(None);
    }
    for name in io_functions() {
        let function = params::read(bench.link(), &name).await?;
        if function != Value::Int(0) {
            return Ok(Some(format!("{name} = {function}")));
        }
    }
    Ok(None)
}

/// Lockdown also means that a throw launch is awaited, and that ends in mid-flight
/// (`src/modules/commander/MulticopterThrowLaunch/MulticopterThrowLaunch.cpp`). From v1.17 it means
/// nothing else.
async fn is_locked_down(bench: &Bench) -> Result<bool, BenchError> {
    let release = bench.board.capabilities().await.release;
    if release.is_none_or(|release| (release.major, release.minor) >= (1, 17)) {
        return Ok(false);
    }
    let throw_launch = params::read_if_present(bench.link(), "COM_THROW_EN").await?;
    if throw_launch.is_some_and(|enabled| enabled != Value::Int(0)) {
        return Ok(false);
    }
    let armed = bench.shell().query("listener actuator_armed", LIMIT).await?;
    let samples = Listener::parse(&armed.raw).unwrap_or_default().instances;
    Ok(samples.values().any(|sample| sample.number("lockdown").is_some_and(|set| set > 0.0)))
}
