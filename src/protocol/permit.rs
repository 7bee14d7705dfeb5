//! The value without which nothing can be armed.

use std::time::Duration;

use tokio::time::Instant;

use crate::link::{Epoch, Link};
use crate::model::Fault;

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
    /// Only `flight::permit` may call this; `tests/layers.rs` holds the crate to that.
    /// `boot` is [`crate::link::Status::epoch`] from before the proof began.
    pub fn grant(link: &Link, boot: Epoch) -> Self {
        Self { link: link.clone(), boot, granted: Instant::now() }
    }

    /// The link to arm on, if the permit still holds.
    pub(super) fn link(&self) -> Result<&Link, Fault> {
        let (boot, heartbeat) = self.link.status(|status| (status.epoch(), status.heartbeat));
        if boot != self.boot {
            Err(Fault::board("the board restarted after its proof of simulation; not arming"))
        } else if !heartbeat.is_some_and(|heartbeat| heartbeat.hil) {
            Err(Fault::board("the heartbeat has no HIL flag; not arming"))
        } else if self.granted.elapsed() > VALID_FOR {
            Err(Fault::board("the proof of simulation is too old; not arming"))
        } else {
            Ok(&self.link)
        }
    }
}
