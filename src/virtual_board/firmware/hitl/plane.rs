//! A fixed-wing that takes off from a runway, circles a point, and spirals down to land.

use std::f64::consts::FRAC_PI_2;

use glam::{DVec2, DVec3, EulerRot};

use super::Outputs;
use super::estimator::Estimate;
use crate::plant::world::GRAVITY;
use crate::virtual_board::firmware::commander::Mode;

/// In m/s.
const CRUISE: f64 = 15.0;
const ROTATE: f64 = 12.0;
const CLIMB: f64 = 4.0;
const SINK: f64 = 1.5;
const CRUISE_THROTTLE: f64 = 0.46;
const CIRCLE_RADIUS: f64 = 40.0;
const MOST_BANK: f64 = 0.7;
/// Below this height in metres the wings stay level, and a landing glides.
const LOW: f64 = 4.0;

#[derive(Default)]
pub struct Plane {
    centre: Option<DVec3>,
    elevator_trim: f64,
    is_airborne: bool,
}

impl Plane {
    pub fn circle(&mut self, centre: DVec3) {
        self.centre = Some(centre);
    }

    pub fn is_airborne(&self) -> bool {
        self.is_airborne
    }

    pub fn run(&mut self, mode: Mode, now: &Estimate, seconds: f64) -> Outputs {
        let height = -now.position.z;
        let landing = matches!(mode, Mode::Land | Mode::Return);
        self.is_airborne = height > 1.0 || (self.is_airborne && now.velocity.length() > 2.0);
        let Some(centre) = self.centre else { return Outputs::default() };
        let climb = match (landing, height < LOW) {
            (true, true) => -SINK / 2.0,
            (true, false) => -SINK,
            (false, _) => (0.3 * (-centre.z - height)).clamp(-SINK, CLIMB),
        };
        let throttle = CRUISE_THROTTLE + 0.08 * climb + 0.1 * (CRUISE - now.airspeed);
        let throttle = if landing && height < LOW { 0.0 } else { throttle.clamp(0.0, 1.0) };
        if !self.is_airborne && now.airspeed < ROTATE {
            return Outputs { motors: [throttle; 4], ..Outputs::default() };
        }

        let (_, pitch, roll) = now.attitude.to_euler(EulerRot::ZYX);
        let bank = if height < LOW { 0.0 } else { bank_to_circle(centre.truncate(), now) };
        let aileron = 1.5 * (bank - roll) - 0.1 * now.rates.x;
        let error = 0.03 + climb / CRUISE + 0.04 * (climb + now.velocity.z) - pitch;
        self.elevator_trim = (self.elevator_trim + error * seconds).clamp(-0.5, 0.5);
        let elevator = 2.0 * error + self.elevator_trim - 0.1 * now.rates.y;
        Outputs { motors: [throttle; 4], servos: [-aileron, aileron, elevator, 0.0] }
    }
}

/// Heads for the circle from outside or inside, and goes round it clockwise.
fn bank_to_circle(centre: DVec2, now: &Estimate) -> f64 {
    let outward = now.position.truncate() - centre;
    let track = now.velocity.truncate();
    let off_circle = (3.0 * (outward.length() / CIRCLE_RADIUS - 1.0)).atan();
    let course = DVec2::from_angle(outward.to_angle() + FRAC_PI_2 + off_circle);
    let turning = (track.length_squared() / (GRAVITY * CIRCLE_RADIUS)).atan() * off_circle.cos();
    (turning + track.perp_dot(course).atan2(track.dot(course))).clamp(-MOST_BANK, MOST_BANK)
}
