//! A quadcopter's cascade from position to motors, shaped like PX4's and much simpler.

use glam::{DQuat, DVec3, Vec3};
use mavlink::dialects::common::{PositionTargetTypemask, SET_POSITION_TARGET_LOCAL_NED_DATA};

use super::Outputs;
use super::estimator::Estimate;
use crate::plant::world::GRAVITY;
use crate::virtual_board::firmware::commander::Mode;

const POSITION_P: f64 = 0.95;
/// In m/s.
const CRUISE: f64 = 8.0;
const CLIMB: f64 = 3.0;
const DESCENT: f64 = 1.5;
const TOUCHDOWN: f64 = 0.7;
/// Asked to sink but standing still for this long, it has landed.
const LANDED_SECONDS: f64 = 1.0;
const IDLE_THROTTLE: f64 = 0.1;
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
pub struct Quadcopter {
    setpoint: Option<Setpoint>,
    /// Where it goes in Hold.
    pub held: Option<DVec3>,
    /// Only while it is in the air.
    control: Option<Control>,
    seconds_stuck: f64,
}

#[derive(Clone, Copy)]
enum Setpoint {
    Position(DVec3),
    Velocity(DVec3),
}

impl Quadcopter {
    pub fn follow(&mut self, to: &SET_POSITION_TARGET_LOCAL_NED_DATA) {
        let no_position = PositionTargetTypemask::POSITION_TARGET_TYPEMASK_X_IGNORE;
        let (kind, value): (fn(_) -> _, _) = if to.type_mask.contains(no_position) {
            (Setpoint::Velocity, Vec3::new(to.vx, to.vy, to.vz))
        } else {
            (Setpoint::Position, Vec3::new(to.x, to.y, to.z))
        };
        self.setpoint = value.is_finite().then(|| kind(value.as_dvec3()));
    }

    pub fn is_airborne(&self) -> bool {
        self.control.is_some()
    }

    pub fn run(&mut self, mode: Mode, now: &Estimate, seconds: f64) -> Outputs {
        self.held.take_if(|_| mode != Mode::Hold);
        let velocity = self.wanted_velocity(mode, now.position);
        let stuck = velocity.z > TOUCHDOWN / 2.0 && now.velocity.z.abs() < 0.15;
        self.seconds_stuck = if stuck { self.seconds_stuck + seconds } else { 0.0 };
        if self.seconds_stuck > LANDED_SECONDS {
            self.control = None;
        } else if velocity.z < -0.3 {
            self.control.get_or_insert_default();
        }
        let running = self.control.as_mut().map(|control| control.run(velocity, now, seconds));
        Outputs { motors: running.unwrap_or([IDLE_THROTTLE; 4]), ..Outputs::default() }
    }

    fn wanted_velocity(&self, mode: Mode, position: DVec3) -> DVec3 {
        let wanted = match (mode, self.setpoint) {
            (Mode::Offboard, Some(Setpoint::Velocity(velocity))) => velocity,
            (Mode::Offboard, Some(Setpoint::Position(to))) => POSITION_P * (to - position),
            (Mode::Hold, _) if let Some(to) = self.held => POSITION_P * (to - position),
            (Mode::Return, _) if position.truncate().length() > 0.5 => {
                -POSITION_P * position.with_z(0.0)
            }
            (Mode::Land | Mode::Return, _) if position.z < -5.0 => DVec3::Z * DESCENT,
            (Mode::Land | Mode::Return, _) => DVec3::Z * TOUCHDOWN,
            _ => DVec3::ZERO,
        };
        wanted.truncate().clamp_length_max(CRUISE).extend(wanted.z.clamp(-CLIMB, DESCENT))
    }
}

#[derive(Default)]
struct Control {
    velocity_integral: DVec3,
    rate_integral: DVec3,
}

impl Control {
    /// The motor commands that bring the vehicle to `velocity`, with its nose to the north.
    fn run(&mut self, velocity: DVec3, now: &Estimate, seconds: f64) -> [f64; 4] {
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
