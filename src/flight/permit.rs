//! The live proof of simulation, gathered on the same boot just before arming.

use std::time::Duration;

use super::{Consent, Simulation};
use crate::board::nsh::Listener;
use crate::harness::{Bench, OrFail, Stop};
use crate::link::Status;
use crate::model::Fault;
use crate::protocol::params::{self, Value};
use crate::protocol::shell::Output;
use crate::protocol::{Permit, command};

const CHECK: &str = "simulation_proof";
const STATUS_LIMIT: Duration = Duration::from_secs(10);
/// Drivers of real outputs. From v1.17 nothing holds them in simulation
/// (`src/modules/commander/Commander.cpp`), and a board's extras can start any of them.
const OUTPUT_DRIVERS: [&str; 12] = [
    "pwm_out",
    "dshot",
    "uavcan",
    "cyphal",
    "pca9685_pwm_out",
    "linux_pwm_out",
    "tap_esc",
    "voxl_esc",
    "voxl2_io",
    "vertiq_io",
    "roboclaw",
    "hiwonder_emm",
];

/// Proves that the board is simulating, and arms it. The inner error is the board's own refusal.
pub async fn arm(
    bench: &Bench,
    consent: &Consent,
    simulation: Simulation,
) -> Result<Result<(), Fault>, Stop> {
    bench.doing("proving the simulation");
    let permit = prove(bench, consent, simulation).await.or_fail(CHECK)?;
    bench.pass(CHECK, "HIL heartbeat, simulator running, no real output driven, same board");
    Ok(command::arm(permit).await)
}

async fn prove(bench: &Bench, consent: &Consent, simulation: Simulation) -> Result<Permit, Fault> {
    let link = bench.link();
    let boot = link.status(Status::epoch);
    let refuse = |finding: String| Err(Fault::Board(format!("{finding}; not arming")));

    let hitl = params::read(link, "SYS_HITL").await?;
    if hitl != simulation.sys_hitl() {
        return refuse(format!("SYS_HITL is {hitl}"));
    }
    for module in simulation.modules() {
        // `pwm_out_sim` never says that it runs; only its exit status does.
        let status = status(bench, module).await?;
        if is_stopped(&status) || status.succeeded == Some(false) {
            return refuse(format!("{module} is not running"));
        } else if status.succeeded.is_none() {
            return refuse(format!("the link lost every answer to `{module} status`"));
        }
    }
    let built = bench.board.commands().await?.commands;
    // A driver that is built in and "not found" may well be running.
    let is_off = async |driver: &str| {
        let status = status(bench, driver).await?;
        Ok::<_, Fault>(is_stopped(&status) && !(status.is_not_found() && built.contains(driver)))
    };
    for driver in OUTPUT_DRIVERS {
        if !is_off(driver).await? {
            return refuse(format!("{driver} is running, so real outputs would follow the flight"));
        }
    }
    if !is_off("px4io").await?
        && let Some(function) = live_io_output(bench).await?
    {
        return refuse(format!(
            "px4io is running with {function}, so that output would follow the flight (see --zero-outputs)"
        ));
    }
    bench.board.confirm(link, link.stall_limit()).await?;
    if bench.board.identity()?.guid != consent.guid {
        return refuse("this is not the board for which consent was given".to_owned());
    }
    if !command::fresh_heartbeat(link).await?.hil {
        return refuse("the heartbeat has no HIL flag".to_owned());
    }
    Ok(Permit::grant(link, boot))
}

/// `px4io` starts whatever the mode (`ROMFS/px4fmu_common/init.d/rcS`). It is harmless only if no
/// channel has a function, or if commander holds it in lockdown, as it does up to v1.16.
async fn live_io_output(bench: &Bench) -> Result<Option<String>, Fault> {
    let armed = bench.shell().query("listener actuator_armed", STATUS_LIMIT).await?;
    let armed = Listener::parse(&armed.raw).map(|listener| listener.instances).unwrap_or_default();
    if armed.values().any(|sample| sample.number("lockdown").is_some_and(|lockdown| lockdown > 0.0))
    {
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

/// The parameters that give `px4io`'s channels their functions.
pub fn io_functions() -> impl Iterator<Item = String> {
    (1..=8).map(|channel| format!("PWM_MAIN_FUNC{channel}"))
}

async fn status(bench: &Bench, module: &str) -> Result<Output, Fault> {
    let is_decided = |status: &Output| is_stopped(status) || status.succeeded == Some(true);
    bench.shell().query_until(&format!("{module} status"), STATUS_LIMIT, is_decided).await
}

/// Drivers put different tags before these words. A running one can print them of some part of
/// itself, but then it succeeds.
fn is_stopped(status: &Output) -> bool {
    // The second is of a board that has no I/O processor (`src/drivers/px4io/px4io.cpp`).
    let says_so = ["not running", "PX4IO Not Supported"].iter().any(|it| status.raw.contains(it));
    (status.is_not_found() || says_so) && status.succeeded != Some(true)
}
