//! Mass that is dropped, shifted or leaks away.

use glam::DVec3;

use super::{LoadFault, STEP_SECONDS};

/// As in RflySim, one fault acts at a time: a drop, else a shift, else a leak.
#[derive(Clone, Debug, Default)]
pub struct Payload {
    dropped: f64,
    /// Of the centre of gravity, in arm lengths.
    shift: DVec3,
    leak_share: f64,
    leak_per_second: f64,
    /// How much of the leaking share is gone, from 0 to 1.
    leaked: f64,
}

impl Payload {
    pub fn inject(&mut self, fault: LoadFault) {
        match fault {
            LoadFault::Drop { share } => self.dropped = share,
            LoadFault::Shift { share, arm_lengths } => self.shift = share * arm_lengths,
            LoadFault::Leak { share, per_second } => {
                (self.leak_share, self.leak_per_second, self.leaked) = (share, per_second, 0.0);
            }
        }
    }

    /// The fault that acts in place of `fault`.
    pub fn masks(&self, fault: LoadFault) -> Option<&'static str> {
        match fault {
            LoadFault::Drop { .. } => None,
            _ if self.dropped > 0.0 => Some("the load drop"),
            LoadFault::Leak { .. } if self.shift != DVec3::ZERO => Some("the load shift"),
            _ => None,
        }
    }

    /// The share of the mass that is left, and its centre in arm lengths.
    pub fn advance(&mut self) -> (f64, DVec3) {
        if self.dropped > 0.0 {
            (1.0 - self.dropped, DVec3::ZERO)
        } else if self.shift == DVec3::ZERO {
            self.leaked = (self.leaked + self.leak_per_second * STEP_SECONDS).min(1.0);
            (1.0 - self.leak_share * self.leaked, DVec3::ZERO)
        } else {
            (1.0, self.shift)
        }
    }
}
