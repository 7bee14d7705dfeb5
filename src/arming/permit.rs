//! The live proof of simulation, gathered on the same boot just before arming.

use super::output_drivers::{self, is_stopped, status};
use super::{Consent, Simulation};
use crate::harness::{Bench, OrFail, Stop};
use crate::link::{Permit, Status};
use crate::model::BenchError;
use crate::protocol::{command, params};

const CHECK: &str = "simulation_proof";

/// Proves that the board is simulating, and arms it. The inner error is the board's own refusal.
pub async fn arm(
    bench: &Bench,
    consent: &Consent,
    simulation: Simulation,
) -> Result<Result<(), BenchError>, Stop> {
    bench.doing("proving the simulation");
    let permit = prove(bench, consent, simulation).await.or_fail(CHECK)?;
    bench.pass(CHECK, "HIL heartbeat, simulator running, no real output driven, same board");
    Ok(command::arm(permit).await)
}

async fn prove(
    bench: &Bench,
    consent: &Consent,
    simulation: Simulation,
) -> Result<Permit, BenchError> {
    let link = bench.link();
    let boot = link.status(Status::epoch);
    let refuse = |finding: String| Err(BenchError::Board(format!("{finding}; not arming")));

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
    if let Some(objection) = output_drivers::objection(bench).await? {
        return refuse(objection);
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
