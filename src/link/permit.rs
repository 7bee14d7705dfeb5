//! The values without which nothing can be armed, and no output can be moved.

use std::time::Duration;

use mavlink::MessageData;
use mavlink::dialects::common::{COMMAND_LONG_DATA, MavCmd};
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

/// Leave to move the outputs of one disarmed board, in the boot and on the connection where the
/// operator gave it. It cannot arm.
#[derive(Debug)]
pub struct OutputPermit {
    link: Link,
    boot: Epoch,
}

impl OutputPermit {
    /// How long the board holds an output after each command, so that a kill leaves none moving.
    pub const HOLD: Duration = Duration::from_secs(2);

    /// Only the consent of `output_sweep` may call this; `tests/layers.rs` holds the crate to that.
    pub fn grant(link: &Link, boot: Epoch) -> Self {
        Self { link: link.clone(), boot }
    }

    /// Sends each output that has this function to `value`, from -1 to 1. `None` releases them.
    pub fn send(&self, function: u16, value: Option<f32>) -> Result<(), BenchError> {
        /// PX4's own number for a function follows this (`src/modules/commander/Commander.cpp`).
        const NATIVE_FUNCTIONS: f32 = 1000.0;
        let link = self.link()?;
        let (target_system, target_component) = link.target();
        let command = COMMAND_LONG_DATA {
            command: MavCmd::MAV_CMD_ACTUATOR_TEST,
            param1: value.unwrap_or_default(),
            param2: value.map_or(0.0, |_| Self::HOLD.as_secs_f32()),
            param5: NATIVE_FUNCTIONS + f32::from(function),
            target_system,
            target_component,
            ..COMMAND_LONG_DATA::DEFAULT
        };
        link.send_payload(COMMAND_LONG_DATA::ID, payload_of(&command));
        Ok(())
    }

    /// The link to send on, if the permit still holds.
    pub fn link(&self) -> Result<&Link, BenchError> {
        let (boot, heartbeat) = self.link.status(|status| (status.epoch(), status.heartbeat));
        if boot != self.boot {
            Err(BenchError::board("the board restarted after consent was given"))
        } else if heartbeat.is_none_or(|heartbeat| heartbeat.armed) {
            Err(BenchError::board("the board is armed"))
        } else {
            Ok(&self.link)
        }
    }
}
