//! Ends a calibration that nobody waits for any more.

use std::time::Duration;

use tokio::time::sleep;

use super::Board;
use crate::model::{BenchError, Deadline};
use crate::protocol::command;

/// A calibration looks for the request only between its steps, of which the magnetometer's are the
/// longest (`src/modules/commander/calibration_routines.cpp`). `level` and `baro` never look.
const CANCEL_LIMIT: Duration = Duration::from_secs(45);
const PAUSE: Duration = Duration::from_millis(300);

impl Board {
    /// Gives whether one was under way.
    pub async fn end_calibration(&self) -> Result<bool, BenchError> {
        let link = &self.link;
        let deadline = Deadline::after(CANCEL_LIMIT);
        let mut was_calibrating = false;
        // The heartbeat may not yet show one that has only just started.
        sleep(link.patience()).await;
        while command::fresh_heartbeat(link).await?.is_calibrating() {
            if deadline.has_passed() {
                return Err(deadline.stall("cancelling the calibration").on(link).into());
            }
            was_calibrating = true;
            command::cancel_calibration(link);
            sleep(PAUSE).await;
        }
        Ok(was_calibrating)
    }
}
