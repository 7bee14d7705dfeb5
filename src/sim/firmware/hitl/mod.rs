//! `SYS_HITL`=1: the host sends the sensors, and the board flies the host's quadcopter.
//!
//! Its clock for that is the sensors' own, so the host may run faster than real time. It says so
//! with the lockstep flag, which a real board never sets.

mod control;
mod estimator;

use glam::{DVec3, Vec3};
use mavlink::dialects::common::{
    HIL_ACTUATOR_CONTROLS_DATA, HIL_SENSOR_DATA, HilActuatorControlsFlags, LOCAL_POSITION_NED_DATA,
    MavMessage, MavModeFlag, PositionTargetTypemask,
};

use self::control::Control;
use self::estimator::Estimate;
use super::System;
use super::commander::{Mode, Trouble};

const POSITION_P: f64 = 0.95;
/// In m/s, as PX4's defaults have them.
const CRUISE: f64 = 8.0;
const CLIMB: f64 = 3.0;
const DESCENT: f64 = 1.5;
const TOUCHDOWN: f64 = 0.7;
const IDLE_THROTTLE: f64 = 0.1;
/// Asked to sink but standing still for this long, it has landed.
const LANDED_SECONDS: f64 = 1.0;
const LONGEST_STEP_SECONDS: f64 = 0.02;
const SAMPLES_PER_POSITION: u64 = 10;

#[derive(Default)]
pub struct Hitl {
    estimate: Estimate,
    /// Only while it is in the air.
    control: Option<Control>,
    setpoint: Option<Setpoint>,
    seconds_stuck: f64,
    samples: u64,
    time_usec: u64,
}

#[derive(Clone, Copy)]
enum Setpoint {
    Position(DVec3),
    Velocity(DVec3),
}

impl System {
    /// Takes in a message from the host's simulator, and gives the answers.
    pub fn simulate(&mut self, message: &MavMessage) -> Vec<MavMessage> {
        let Some(hitl) = &mut self.hitl else { return Vec::new() };
        match message {
            MavMessage::HIL_SENSOR(sensors) => return self.answer_sensors(sensors),
            MavMessage::HIL_GPS(gps) => hitl.estimate.take_gps(gps),
            MavMessage::SET_POSITION_TARGET_LOCAL_NED(to) => {
                let no_position = PositionTargetTypemask::POSITION_TARGET_TYPEMASK_X_IGNORE;
                let (kind, value): (fn(_) -> _, _) = if to.type_mask.contains(no_position) {
                    (Setpoint::Velocity, Vec3::new(to.vx, to.vy, to.vz))
                } else {
                    (Setpoint::Position, Vec3::new(to.x, to.y, to.z))
                };
                hitl.setpoint = value.is_finite().then(|| kind(value.as_dvec3()));
            }
            _ => {}
        }
        Vec::new()
    }

    fn answer_sensors(&mut self, sensors: &HIL_SENSOR_DATA) -> Vec<MavMessage> {
        let (armed, mode, time_usec) =
            (self.vehicle.is_armed(), self.vehicle.mode, sensors.time_usec);
        let Some(hitl) = &mut self.hitl else { return Vec::new() };
        let motors = hitl.step(sensors, armed.then_some(mode));
        let report = hitl.report();
        if hitl.control.is_some() && !hitl.has_position() && self.vehicle.trouble.is_none() {
            (self.vehicle.trouble, self.vehicle.mode) = (Some(Trouble::Failsafe), Mode::Land);
            self.warn("failsafe", "Failsafe activated\t");
        }
        let mut outputs = HIL_ACTUATOR_CONTROLS_DATA {
            time_usec,
            flags: HilActuatorControlsFlags::HIL_ACTUATOR_CONTROLS_FLAGS_LOCKSTEP,
            mode: MavModeFlag::MAV_MODE_FLAG_HIL_ENABLED,
            controls: [0.0; 16],
        };
        outputs.mode.set(MavModeFlag::MAV_MODE_FLAG_SAFETY_ARMED, armed);
        for (output, motor) in outputs.controls.iter_mut().zip(motors) {
            *output = motor as f32;
        }
        report.into_iter().chain([MavMessage::HIL_ACTUATOR_CONTROLS(outputs)]).collect()
    }

    /// Lets commander, the log and the streams see where the estimate has the vehicle.
    pub(super) fn follow_estimate(&mut self) {
        if let Some(Hitl { estimate, control, .. }) = &self.hitl {
            let height = control.as_ref().map_or(0.0, |_| (-estimate.position.z).max(0.01));
            self.vehicle.position = estimate.position.with_z(height);
            self.vehicle.velocity = estimate.velocity.with_z(-estimate.velocity.z);
        }
    }
}

impl Hitl {
    pub fn has_position(&self) -> bool {
        self.estimate.has_position()
    }

    /// `mode` is `None` while disarmed.
    fn step(&mut self, sensors: &HIL_SENSOR_DATA, mode: Option<Mode>) -> [f64; 4] {
        let before = std::mem::replace(&mut self.time_usec, sensors.time_usec);
        let seconds =
            (self.time_usec.saturating_sub(before) as f64 / 1e6).min(LONGEST_STEP_SECONDS);
        self.samples += 1;
        self.estimate.take_sensors(sensors, seconds);
        let Some(mode) = mode else {
            self.control = None;
            return [0.0; 4];
        };
        let velocity = self.wanted_velocity(mode);
        let stuck = velocity.z > TOUCHDOWN / 2.0 && self.estimate.velocity.z.abs() < 0.15;
        self.seconds_stuck = if stuck { self.seconds_stuck + seconds } else { 0.0 };
        if self.seconds_stuck > LANDED_SECONDS {
            self.control = None;
        } else if velocity.z < -0.3 {
            self.control.get_or_insert_default();
        }
        let running =
            self.control.as_mut().map(|control| control.run(velocity, &self.estimate, seconds));
        running.unwrap_or([IDLE_THROTTLE; 4])
    }

    fn wanted_velocity(&self, mode: Mode) -> DVec3 {
        let wanted = match (mode, self.setpoint) {
            (Mode::Offboard, Some(Setpoint::Velocity(velocity))) => velocity,
            (Mode::Offboard, Some(Setpoint::Position(to))) => {
                POSITION_P * (to - self.estimate.position)
            }
            (Mode::Land | Mode::Return, _) if self.estimate.position.z < -5.0 => DVec3::Z * DESCENT,
            (Mode::Land | Mode::Return, _) => DVec3::Z * TOUCHDOWN,
            _ => DVec3::ZERO,
        };
        wanted.truncate().clamp_length_max(CRUISE).extend(wanted.z.clamp(-CLIMB, DESCENT))
    }

    fn report(&self) -> Option<MavMessage> {
        let [x, y, z] = self.estimate.position.as_vec3().into();
        let [vx, vy, vz] = self.estimate.velocity.as_vec3().into();
        let time_boot_ms = (self.time_usec / 1000) as u32;
        let position = LOCAL_POSITION_NED_DATA { time_boot_ms, x, y, z, vx, vy, vz };
        (self.has_position() && self.samples.is_multiple_of(SAMPLES_PER_POSITION))
            .then_some(MavMessage::LOCAL_POSITION_NED(position))
    }
}
