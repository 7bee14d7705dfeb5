//! The operator's word that a board is bare.

use crate::harness::{Bench, OrFail, Stop};
use crate::model::Guid;

const WARNING: &str = "The flight controller WILL ARM, for a simulated flight.\n\
    The board must be bare: no ESCs, motors or servos on its outputs.";

/// Consent to arm the one board that the operator had in front of them.
#[derive(Debug)]
pub struct Consent {
    pub(super) guid: Guid,
}

impl Consent {
    /// From `--allow-arming`, or from the word `arm` typed out. Anything else is a skip.
    pub async fn obtain(bench: &Bench) -> Result<Self, Stop> {
        let guid = bench.board.identity().or_fail("board_identity")?.guid;
        bench.doing("waiting for consent");
        if bench.permissions.arming || bench.operator.types("arm", "Arm the board?", WARNING).await
        {
            Ok(Self { guid })
        } else if bench.operator.is_present() {
            Err(Stop::Skip("the operator declined to arm".to_owned()))
        } else {
            Err(Stop::Skip(
                "this test arms the board; pass --allow-arming to confirm that it is bare"
                    .to_owned(),
            ))
        }
    }
}
