//! The operator's word that the outputs may move. Consent to arm is not that.

use crate::harness::{Bench, Stop};
use crate::link::{OutputPermit, Status};

const WARNING: &str = "Each PWM output WILL MOVE, one at a time, with the board disarmed.\n\
    A motor on one would spin: take the propellers off.";

/// From `--allow-outputs`, or from the word `outputs` typed out. Anything else is a skip.
pub async fn obtain(bench: &Bench) -> Result<OutputPermit, Stop> {
    let boot = bench.link().status(Status::epoch);
    bench.doing("waiting for consent");
    if bench.permissions.outputs
        || bench.operator.types("outputs", "Move the outputs?", WARNING).await
    {
        Ok(OutputPermit::grant(bench.link(), boot))
    } else if bench.operator.is_present() {
        Err(Stop::skip("the operator declined to move the outputs"))
    } else {
        Err(Stop::skip("it moves real outputs; take the propellers off, and pass --allow-outputs"))
    }
}
