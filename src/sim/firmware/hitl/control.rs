//! A quadcopter's cascade from velocity to motors, shaped like PX4's and much simpler.

use glam::{DQuat, DVec3};

use super::estimator::Estimate;
use crate::plant::world::GRAVITY;

const HOVER_THROTTLE: f64 = 0.5;
const VELOCITY_P: DVec3 = DVec3::new(1.8, 1.8, 4.0);
const VELOCITY_I: DVec3 = DVec3::new(0.6, 0.6, 3.0);
/// In m/s².
const MOST_SIDEWAYS: f64 = 6.0;
const MOST_VERTICAL: f64 = 8.0;
const ATTITUDE_P: DVec3 = DVec3::new(6.5, 6.5, 2.8);
const RATE_P: DVec3 = DVec3::new(0.06, 0.06, 0.25);
const RATE_I: DVec3 = DVec3::new(0.2, 0.2, 0.3);
const MOST_RATE_INTEGRAL: f64 = 0.2;
/// How roll, pitch and yaw reach the motors: front right, rear left, front left, rear right.
const MIXER: [DVec3; 4] = [
    DVec3::new(-1.0, 1.0, 1.0),
    DVec3::new(1.0, -1.0, 1.0),
    DVec3::new(1.0, 1.0, -1.0),
    DVec3::new(-1.0, -1.0, -1.0),
];

#[derive(Default)]
pub struct Control {
    velocity_integral: DVec3,
    rate_integral: DVec3,
}

impl Control {
    /// The motor commands that bring the vehicle to `velocity`, with its nose to the north.
    pub fn run(&mut self, velocity: DVec3, now: &Estimate, seconds: f64) -> [f64; 4] {
        let error = velocity - now.velocity;
        let wanted = VELOCITY_P * error + self.velocity_integral;
        let sideways = wanted.truncate().clamp_length_max(MOST_SIDEWAYS);
        let acceleration = sideways.extend(wanted.z.clamp(-MOST_VERTICAL, MOST_VERTICAL));
        // What the limits cut off is bled out of the integral.
        self.velocity_integral +=
            VELOCITY_I * (error + (acceleration - wanted) / VELOCITY_P) * seconds;

        let thrust = acceleration - DVec3::Z * GRAVITY;
        let lean = DVec3::new(-sideways.x, -sideways.y, GRAVITY).normalize();
        let turn = now.attitude.inverse() * DQuat::from_rotation_arc(DVec3::Z, lean);
        let rate_error = ATTITUDE_P * 2.0 * turn.xyz() * turn.w.signum() - now.rates;
        let most = DVec3::splat(MOST_RATE_INTEGRAL);
        self.rate_integral =
            (self.rate_integral + RATE_I * rate_error * seconds).min(most).max(-most);

        let throttle = HOVER_THROTTLE * (-thrust.z / lean.z / GRAVITY).sqrt();
        let torque = RATE_P * rate_error + self.rate_integral;
        MIXER.map(|motor| (throttle + motor.dot(torque)).clamp(0.0, 1.0))
    }
}
