//! The forces on a vehicle that hangs from its rotors.

use glam::DVec3;
use serde::{Deserialize, Serialize};

use super::actuators::{Drive, MAX_MOTORS};
use super::body::{Gear, Loads};
use super::vehicle::{ANY, CHANNEL, Limit, NOT_NEGATIVE, POSITIVE};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Multirotor {
    rotors: Vec<Rotor>,
    thrust: f64,
    torque_per_thrust: f64,
    motor_lag: f64,
    drag: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rotor {
    channel: u8,
    position: [f64; 3],
    spin: f64,
}

impl Multirotor {
    pub fn rotors(&self) -> usize {
        self.rotors.len()
    }

    /// `airflow` is the vehicle's velocity through the air, in body axes.
    pub fn loads(&self, drive: &mut Drive<'_>, airflow: DVec3) -> Loads {
        let mut force = -self.drag * airflow;
        let mut torque = DVec3::ZERO;
        for (index, rotor) in self.rotors.iter().enumerate() {
            let thrust = self.thrust * drive.thrust(index, rotor.channel, self.motor_lag);
            let push = DVec3::NEG_Z * thrust;
            force += push;
            torque += DVec3::from(rotor.position).cross(push);
            torque.z += rotor.spin * self.torque_per_thrust * thrust;
        }
        Loads { force, torque, gear: Gear::Legs }
    }

    pub fn limits(&self) -> Vec<Limit> {
        let mut limits = vec![
            ("the count of rotors", self.rotors.len() as f64, 1.0..=MAX_MOTORS as f64),
            ("thrust", self.thrust, POSITIVE),
            ("torque_per_thrust", self.torque_per_thrust, POSITIVE),
            ("motor_lag", self.motor_lag, POSITIVE),
            ("drag", self.drag, NOT_NEGATIVE),
        ];
        for rotor in &self.rotors {
            limits.push(("channel", rotor.channel.into(), CHANNEL));
            limits.push(("spin", rotor.spin, -1.0..=1.0));
            limits.extend(rotor.position.map(|metres| ("position", metres, ANY)));
        }
        limits
    }
}
