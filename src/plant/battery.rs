//! The battery. As in RflySim, it stays full until a fault starts it draining.

use super::vehicle::Pack;
use super::{BatteryFault, STEP_SECONDS};

const FULL_CELL_VOLTS: f64 = 4.2;
const EMPTY_CELL_VOLTS: f64 = 3.5;
/// RflySim's pack lasts this much longer than its stated hover time.
const RESERVE: f64 = 1.4;

#[derive(Clone, Debug)]
pub struct Battery {
    pack: Pack,
    charge: f64,
    /// From full to empty, once it drains.
    seconds_to_empty: Option<f64>,
    voltage_cap: f64,
    connected: bool,
}

/// What a battery monitor reports.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BatteryReading {
    pub cells: u8,
    pub cell_volts: f64,
    /// From 0 to 1.
    pub remaining: f64,
}

impl Battery {
    pub(super) fn new(pack: Pack) -> Self {
        Self { pack, charge: 1.0, seconds_to_empty: None, voltage_cap: 1.0, connected: true }
    }

    pub fn inject(&mut self, fault: BatteryFault) {
        let mut drain_in = |minutes: f64| self.seconds_to_empty = Some(minutes * 60.0);
        match fault {
            BatteryFault::HoverTime { minutes } => drain_in(RESERVE * minutes),
            BatteryFault::LowCapacity(factor) => drain_in(factor * self.pack.endurance_minutes),
            BatteryFault::LowVoltage(share) => self.voltage_cap = share,
            BatteryFault::Remaining(share) => self.charge = share,
            BatteryFault::PowerLoss => self.connected = false,
        }
    }

    pub fn drain(&mut self) {
        if let Some(seconds) = self.seconds_to_empty {
            self.charge = (self.charge - STEP_SECONDS / seconds).max(0.0);
        }
    }

    /// The voltage as a share of a full pack's.
    pub fn supply(&self) -> f64 {
        if !self.connected || self.charge <= 0.0 {
            return 0.0;
        }
        let volts = EMPTY_CELL_VOLTS + self.charge * (FULL_CELL_VOLTS - EMPTY_CELL_VOLTS);
        self.voltage_cap.min(volts / FULL_CELL_VOLTS)
    }

    pub fn reading(&self) -> BatteryReading {
        let cell_volts = self.supply() * FULL_CELL_VOLTS;
        let remaining = (cell_volts - EMPTY_CELL_VOLTS) / (FULL_CELL_VOLTS - EMPTY_CELL_VOLTS);
        BatteryReading { cells: self.pack.cells, cell_volts, remaining: remaining.clamp(0.0, 1.0) }
    }
}
