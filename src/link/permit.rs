//! The value without which nothing can be armed.

use std::time::Duration;

use mavlink::MessageData;
use mavlink::dialects::common::COMMAND_LONG_DATA;
use tokio::time::Instant;

use super::frame::payload_of;
use super::{CommandId, Epoch, Link, SafeCommand};
use crate::model::BenchError;

/// Proof goes stale: someone can start an output driver from another link.
const VALID_FOR: Duration = Duration::from_secs(20);

/// Leave to arm one board, once, in the boot and on the connection where it was proved to be
/// simulating. A replug or a reboot voids it, so it cannot pass to another GUID.
#[derive(Debug)]
pub struct Permit {
    link: Link,
    boot: Epoch,
    granted: Instant,
}

impl Permit {
    /// Only `arming::permit` may call this; `tests/layers.rs` holds the crate to that.
    /// `boot` is [`crate::link::Status::epoch`] from before the proof began.
    pub fn grant(link: &Link, boot: Epoch) -> Self {
        Self { link: link.clone(), boot, granted: Instant::now() }
    }

    /// Asks the board to arm, never by force, if the permit still holds.
    pub fn send_arm(&self, repeats: u32) -> Result<(), BenchError> {
        let link = self.link()?;
        let disarm = SafeCommand::new(CommandId::Disarm, [0.0; 3], repeats).message(link.target());
        let arm = COMMAND_LONG_DATA { param1: 1.0, ..disarm };
        link.send_payload(COMMAND_LONG_DATA::ID, payload_of(&arm));
        Ok(())
    }

    /// The link to arm on, if the permit still holds.
    pub fn link(&self) -> Result<&Link, BenchError> {
        let (boot, heartbeat) = self.link.status(|status| (status.epoch(), status.heartbeat));
        if boot != self.boot {
            Err(BenchError::board("the board restarted after its proof of simulation; not arming"))
        } else if !heartbeat.is_some_and(|heartbeat| heartbeat.hil) {
            Err(BenchError::board("the heartbeat has no HIL flag; not arming"))
        } else if self.granted.elapsed() > VALID_FOR {
            Err(BenchError::board("the proof of simulation is too old; not arming"))
        } else {
            Ok(&self.link)
        }
    }
}
