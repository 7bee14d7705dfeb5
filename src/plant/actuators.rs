//! Motors and servos: from PX4's commands, through their faults and lags, to what they do.

use super::random::Random;
use super::{Change, Controls, Distortion, STEP_SECONDS};

/// As many as PX4 has motor functions for (`lib/mixer_module/output_functions.yaml`).
pub const MAX_MOTORS: usize = 12;

#[derive(Clone, Debug, Default)]
pub struct Actuators {
    pub motor_fault: Distortion,
    pub propeller_fault: Distortion,
    pub servo_fault: Distortion,
    /// Shares of full speed.
    pub motors: [f64; MAX_MOTORS],
    /// Shares of full travel.
    servos: [f64; 5],
}

impl Actuators {
    /// Whether a fault keeps motor `index` from turning at any command.
    pub fn is_dead(&self, index: usize) -> bool {
        match self.motor_fault.0.get(index) {
            Some(&(Change::Scale(level) | Change::Replace(level))) => level <= 0.0,
            Some(&Change::Add(offset)) => offset <= -1.0,
            _ => false,
        }
    }
}

/// The actuators during one step.
pub struct Drive<'a> {
    pub actuators: &'a mut Actuators,
    pub controls: &'a Controls,
    /// The battery's voltage as a share of a full one's.
    pub supply: f64,
    pub random: &'a mut Random,
}

impl Drive<'_> {
    /// Moves motor `index` toward its command, and gives its rotor's share of full thrust.
    pub fn thrust(&mut self, index: usize, channel: u8, lag: f64) -> f64 {
        let command = self.controls.channel(channel).max(0.0);
        let Actuators { motor_fault, propeller_fault, motors, .. } = &mut *self.actuators;
        let command = motor_fault.apply(index, command, || self.random.gaussian());
        let target = if self.controls.armed { command.clamp(0.0, 1.0) * self.supply } else { 0.0 };
        let speed = follow(motors.get_mut(index), target, lag);
        propeller_fault.apply(index, speed, || self.random.gaussian()).powi(2)
    }

    /// Moves servo `index` toward its command, and gives its share of full travel.
    pub fn deflection(&mut self, index: usize, channel: u8, lag: f64) -> f64 {
        let Actuators { servo_fault, servos, .. } = &mut *self.actuators;
        let command =
            servo_fault.apply(index, self.controls.channel(channel), || self.random.gaussian());
        let target = if self.supply > 0.0 { command.clamp(-1.0, 1.0) } else { 0.0 };
        follow(servos.get_mut(index), target, lag)
    }
}

fn follow(state: Option<&mut f64>, target: f64, lag: f64) -> f64 {
    state.map_or(0.0, |state| {
        *state = target + (*state - target) * (-STEP_SECONDS / lag).exp();
        *state
    })
}
