//! Whether a board is in a slot, and whether it is still the same one.

use std::time::Duration;

use crate::engine::Connection;
use crate::link::{DialError, Epoch, Stage, Status, Transport};

/// A board behind an adapter or a network has no port to vanish, and is gone after this.
const SILENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Socket {
    Serial,
    Network,
    /// Nobody can unplug the virtual board, so it is tested once.
    Virtual,
}

impl Socket {
    pub fn of(connection: &Connection) -> Self {
        match connection.endpoint.transport {
            Transport::Serial { .. } | Transport::Rfc2217(_) | Transport::Labgrid(_) => {
                Self::Serial
            }
            Transport::Network { .. } => Self::Network,
            Transport::Sim { .. } => Self::Virtual,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Presence {
    /// A blank or a dead board has nothing else to show.
    pub has_port: bool,
    pub speaks: bool,
    epoch: Epoch,
}

impl Presence {
    /// `None` while a serial port is being opened, as it is after a look for a bootloader.
    pub fn of(status: &Status, socket: Socket) -> Option<Self> {
        let has_port = match (socket, &status.stage) {
            (Socket::Serial, Stage::Opening | Stage::Lent) => return None,
            (Socket::Serial, Stage::Closed(error)) => *error == DialError::Bootloader,
            (socket, _) => socket == Socket::Serial,
        };
        let speaks = match status.stage {
            Stage::Live => status.silence() < SILENCE,
            Stage::Foreign(foreign) => foreign.heartbeat.at.elapsed() < SILENCE,
            _ => false,
        };
        Some(Self { has_port, speaks, epoch: status.epoch() })
    }

    pub fn is_occupied(self) -> bool {
        self.has_port || self.speaks
    }

    /// However quickly boards are swapped, the port is opened again or the uptime falls.
    pub fn is_unbroken_since(self, earlier: Self) -> bool {
        self.epoch == earlier.epoch && self.has_port == earlier.has_port
    }
}
