//! A rigid body over flat ground.

use glam::{DQuat, DVec3, EulerRot};

use super::STEP_SECONDS;
use super::world::GRAVITY;

/// RflySim's limit for a landing, in m/s.
const CRASH_SINK_RATE: f64 = 3.5;
/// Touching the ground at more than this many radians from level is a crash at any speed.
const CRASH_TILT: f64 = 1.0;
/// The gear gives way at this acceleration, which keeps a landing inside the accelerometer's range.
const GEAR_STRENGTH: f64 = 6.0 * GRAVITY;
/// How fast the ground levels a vehicle that rests on it, per second.
const LEVELLING: f64 = 10.0;
/// What holds the nose wheel down, in rad/s².
const NOSE_WEIGHT: f64 = 1.0;
/// The inverse of the turning radius at full rudder, per metre.
const STEERING: f64 = 0.1;

/// The vehicle's true state. World axes are north, east and down from where it starts.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Truth {
    pub position: DVec3,
    pub velocity: DVec3,
    /// Turns body axes into world axes.
    pub attitude: DQuat,
    /// In body axes.
    pub rates: DVec3,
    /// What an ideal accelerometer reads.
    pub specific_force: DVec3,
    /// Set by the step that hit the ground, after which the wreck does not move.
    pub crashed: bool,
}

/// Everything but gravity and the ground, in body axes.
pub struct Loads {
    pub force: DVec3,
    pub torque: DVec3,
    pub gear: Gear,
}

pub enum Gear {
    Legs,
    Wheels { steering: f64, braking: bool },
}

impl Truth {
    pub(super) fn at_rest() -> Self {
        Self { specific_force: DVec3::NEG_Z * GRAVITY, ..Self::default() }
    }

    pub fn height(&self) -> f64 {
        -self.position.z
    }

    pub fn is_on_the_ground(&self) -> bool {
        self.position.z >= 0.0
    }

    /// Roll, pitch and yaw in radians.
    pub fn euler(&self) -> DVec3 {
        let (yaw, pitch, roll) = self.attitude.to_euler(EulerRot::ZYX);
        DVec3::new(roll, pitch, yaw)
    }

    /// The angle from level, in radians.
    pub fn tilt(&self) -> f64 {
        (self.attitude * DVec3::Z).z.clamp(-1.0, 1.0).acos()
    }

    /// Whether the vehicle is too stiff for the step, so that its state means nothing any more.
    pub fn has_diverged(&self) -> bool {
        !(self.velocity.length() < 1e4 && self.rates.length() < 1e4)
    }

    /// One step of semi-implicit Euler.
    pub(super) fn advance(&mut self, loads: &Loads, mass: f64, inertia: DVec3) {
        let gravity = DVec3::Z * GRAVITY;
        let grounded = self.is_on_the_ground();
        self.crashed |= grounded && (self.velocity.z > CRASH_SINK_RATE || self.tilt() > CRASH_TILT);
        if self.crashed {
            (self.velocity, self.rates) = (DVec3::ZERO, DVec3::ZERO);
            self.specific_force = self.attitude.inverse() * -gravity;
            return;
        }
        let before = self.velocity;
        self.velocity += (self.attitude * loads.force / mass + gravity) * STEP_SECONDS;
        self.rates +=
            (loads.torque - self.rates.cross(inertia * self.rates)) / inertia * STEP_SECONDS;
        if grounded && self.velocity.z > 0.0 {
            self.rest_on(&loads.gear);
        }
        let acceleration = (self.velocity - before) / STEP_SECONDS;
        self.specific_force = self.attitude.inverse() * (acceleration - gravity);
        self.position += self.velocity * STEP_SECONDS;
        self.attitude =
            (self.attitude * DQuat::from_scaled_axis(self.rates * STEP_SECONDS)).normalize();
    }

    fn rest_on(&mut self, gear: &Gear) {
        let euler = self.euler();
        let mut rates = -LEVELLING * euler.with_z(0.0);
        let mut allowed = DVec3::ZERO;
        if let Gear::Wheels { steering, braking } = *gear {
            let heading = DVec3::new(euler.z.cos(), euler.z.sin(), 0.0);
            let speed = self.velocity.dot(heading);
            let friction = if braking { 0.3 } else { 0.08 } * GRAVITY * STEP_SECONDS;
            allowed = heading * (speed - speed.clamp(-friction, friction));
            // The nose can rise against its weight, so that the wing can take off.
            rates.y = rates.y.max(self.rates.y - NOSE_WEIGHT * STEP_SECONDS);
            rates.z = STEERING * steering * speed;
        }
        self.velocity = self.velocity.move_towards(allowed, GEAR_STRENGTH * STEP_SECONDS);
        self.rates = rates;
    }
}
