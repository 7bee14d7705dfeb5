//! `SYS_HITL`=1: the host sends the sensors, and the board flies the host's vehicle.
//!
//! Its clock for that is the sensors' own, so the host may run faster than real time. It says so
//! with the lockstep flag, which a real board never sets.

mod estimator;
mod plane;
mod quadcopter;

use glam::DVec3;
use mavlink::dialects::common::{
    HIL_ACTUATOR_CONTROLS_DATA, HIL_SENSOR_DATA, HilActuatorControlsFlags, LOCAL_POSITION_NED_DATA,
    MavMessage, MavModeFlag, MavResult,
};

use self::estimator::Estimate;
use self::plane::Plane;
use self::quadcopter::Quadcopter;
use super::System;
use super::commander::{Mode, Trouble};
use super::params::Params;

const FIXED_WING: i32 = 1;
const LONGEST_STEP_SECONDS: f64 = 0.02;
const SAMPLES_PER_POSITION: u64 = 10;

pub struct Hitl {
    estimate: Estimate,
    pilot: Pilot,
    /// What each channel carries (`lib/mixer_module/output_functions.yaml`).
    functions: [i32; 16],
    samples: u64,
    time_usec: u64,
}

enum Pilot {
    Quadcopter(Quadcopter),
    Plane(Plane),
}

#[derive(Default)]
struct Outputs {
    motors: [f64; 4],
    /// Left aileron, right aileron, elevator and rudder.
    servos: [f64; 4],
}

impl System {
    /// Takes in a message from the host's simulator, and gives the answers.
    pub fn simulate(&mut self, message: &MavMessage) -> Vec<MavMessage> {
        let Some(Hitl { estimate, pilot, .. }) = &mut self.hitl else { return Vec::new() };
        match (message, pilot) {
            (MavMessage::HIL_SENSOR(sensors), _) => return self.answer_sensors(sensors),
            (MavMessage::HIL_GPS(gps), _) => estimate.take_gps(gps),
            (MavMessage::SET_POSITION_TARGET_LOCAL_NED(to), Pilot::Quadcopter(quad)) => {
                quad.follow(to);
            }
            _ => {}
        }
        Vec::new()
    }

    /// Sends the vehicle, from the ground if need be, to this latitude, longitude and altitude.
    /// Without the first two it goes straight up.
    pub fn go_to(&mut self, point: [f32; 3]) -> MavResult {
        let Some(Hitl { estimate, pilot, .. }) = &mut self.hitl else {
            return MavResult::MAV_RESULT_UNSUPPORTED;
        };
        let to = estimate.local(point.map(f64::from).into());
        let to = to.map(|to| DVec3::select(to.is_nan_mask(), estimate.position, to));
        to.filter(|to| to.is_finite()).map_or(MavResult::MAV_RESULT_TEMPORARILY_REJECTED, |to| {
            match pilot {
                Pilot::Plane(plane) => plane.circle(to),
                Pilot::Quadcopter(quad) => quad.held = Some(to),
            }
            self.vehicle.mode = Mode::Hold;
            MavResult::MAV_RESULT_ACCEPTED
        })
    }

    fn answer_sensors(&mut self, sensors: &HIL_SENSOR_DATA) -> Vec<MavMessage> {
        let armed = self.vehicle.is_armed();
        let mode = self.vehicle.mode;
        // Commander does not take off as a vehicle of no type.
        let flies = armed && self.params.int("MAV_TYPE") != 0;
        let Some(hitl) = &mut self.hitl else { return Vec::new() };
        let outputs = hitl.step(sensors, flies.then_some(mode));
        let mut answer = HIL_ACTUATOR_CONTROLS_DATA {
            time_usec: sensors.time_usec,
            flags: HilActuatorControlsFlags::HIL_ACTUATOR_CONTROLS_FLAGS_LOCKSTEP,
            mode: MavModeFlag::MAV_MODE_FLAG_HIL_ENABLED,
            controls: hitl.functions.map(|function| outputs.of(function).unwrap_or_default()),
        };
        answer.mode.set(MavModeFlag::MAV_MODE_FLAG_SAFETY_ARMED, armed);
        let report = hitl.report();
        if hitl.is_airborne() && !hitl.has_position() && self.vehicle.trouble.is_none() {
            (self.vehicle.trouble, self.vehicle.mode) = (Some(Trouble::Failsafe), Mode::Land);
            self.warn("failsafe", "Failsafe activated\t");
        }
        report.into_iter().chain([MavMessage::HIL_ACTUATOR_CONTROLS(answer)]).collect()
    }

    /// Lets commander, the log and the streams see where the estimate has the vehicle.
    pub(super) fn follow_estimate(&mut self) {
        if let Some(hitl) = &self.hitl {
            let Estimate { position, velocity, .. } = hitl.estimate;
            let height = if hitl.is_airborne() { (-position.z).max(0.01) } else { 0.0 };
            self.vehicle.position = position.with_z(height);
            self.vehicle.velocity = velocity * DVec3::new(1.0, 1.0, -1.0);
        }
    }
}

impl Hitl {
    pub fn start(params: &Params) -> Option<Self> {
        (params.int("SYS_HITL") == 1).then(|| Self {
            estimate: Estimate::default(),
            pilot: match params.int("MAV_TYPE") {
                FIXED_WING => Pilot::Plane(Plane::default()),
                _ => Pilot::Quadcopter(Quadcopter::default()),
            },
            functions: std::array::from_fn(|index| {
                params.int(&format!("HIL_ACT_FUNC{}", index + 1))
            }),
            samples: 0,
            time_usec: 0,
        })
    }

    pub fn has_position(&self) -> bool {
        self.estimate.has_position()
    }

    fn is_airborne(&self) -> bool {
        match &self.pilot {
            Pilot::Quadcopter(quad) => quad.is_airborne(),
            Pilot::Plane(plane) => plane.is_airborne(),
        }
    }

    /// `mode` is `None` while disarmed.
    fn step(&mut self, sensors: &HIL_SENSOR_DATA, mode: Option<Mode>) -> Outputs {
        let before = std::mem::replace(&mut self.time_usec, sensors.time_usec);
        let seconds =
            (self.time_usec.saturating_sub(before) as f64 / 1e6).min(LONGEST_STEP_SECONDS);
        self.samples += 1;
        self.estimate.take_sensors(sensors, seconds);
        match (&mut self.pilot, mode) {
            (Pilot::Quadcopter(quad), Some(mode)) => {
                return quad.run(mode, &self.estimate, seconds);
            }
            (Pilot::Plane(plane), Some(mode)) => return plane.run(mode, &self.estimate, seconds),
            (Pilot::Quadcopter(quad), None) => *quad = Quadcopter::default(),
            (Pilot::Plane(plane), None) => *plane = Plane::default(),
        }
        Outputs::default()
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

impl Outputs {
    /// Motors count from function 101, and servos from 201.
    fn of(&self, function: i32) -> Option<f32> {
        let (group, first) = if function > 200 { (&self.servos, 201) } else { (&self.motors, 101) };
        group.get(usize::try_from(function.checked_sub(first)?).ok()?).map(|&value| value as f32)
    }
}
