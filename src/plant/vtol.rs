//! The forces on a standard VTOL: rotors that lift it, and a wing with a motor of its own.

use glam::DVec3;
use serde::{Deserialize, Serialize};

use super::actuators::{Drive, MAX_MOTORS};
use super::body::{Gear, Loads};
use super::multirotor::Multirotor;
use super::vehicle::{Limit, POSITIVE};
use super::wing::Wing;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Vtol {
    hover: Multirotor,
    wing: Wing,
    pub wing_arrival_radius: f64,
}

impl Vtol {
    /// The wing's motor comes after the rotors.
    pub fn motors(&self) -> usize {
        self.hover.rotors() + 1
    }

    pub fn loads(&self, drive: &mut Drive<'_>, airflow: DVec3, rates: DVec3) -> Loads {
        let hover = self.hover.loads(drive, airflow);
        let wing = self.wing.loads(drive, self.hover.rotors(), airflow, rates);
        Loads {
            force: hover.force + wing.force,
            torque: hover.torque + wing.torque,
            gear: Gear::Legs,
        }
    }

    pub fn limits(&self) -> Vec<Limit> {
        let own = vec![
            ("the count of motors", self.motors() as f64, 2.0..=MAX_MOTORS as f64),
            ("wing_arrival_radius", self.wing_arrival_radius, POSITIVE),
        ];
        [own, self.hover.limits(), self.wing.limits()].concat()
    }
}
