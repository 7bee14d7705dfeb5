//! What the autopilot has said about itself.

use std::collections::BTreeMap;

use glam::{DVec3, Vec3};
use mavlink::MessageData;
use mavlink::dialects::common::{
    ATTITUDE_DATA, EXTENDED_SYS_STATE_DATA, HEARTBEAT_DATA, HIL_ACTUATOR_CONTROLS_DATA,
    HilActuatorControlsFlags, LOCAL_POSITION_NED_DATA, MISSION_CURRENT_DATA, MavLandedState,
    MavModeFlag, MavSeverity, MavSysStatusSensor, MavVtolState, MissionState, PARAM_VALUE_DATA,
    POSITION_TARGET_GLOBAL_INT_DATA, STATUSTEXT_DATA, SYS_STATUS_DATA,
};

use super::FlightMode;
use crate::link::{Frame, Heartbeat};
use crate::plant::world::{Geodetic, HOME};
use crate::plant::{Controls, Lift};
use crate::protocol::command::Mode;
use crate::protocol::params::Value;
use crate::text;

const MAX_TEXT_BYTES: usize = 500;

#[derive(Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are separate things that PX4 says")]
pub struct Telemetry {
    pub controls: Controls,
    /// The time of the sensors that these controls answer, if the autopilot is in lockstep.
    pub answered_usec: Option<u64>,
    pub estimate: Estimate,
    pub mode: Option<FlightMode>,
    /// Where the navigator is taking the vehicle in this mode, north, east and down from home.
    pub target: Option<DVec3>,
    /// In the current mode.
    pub can_arm: bool,
    pub is_in_failsafe: bool,
    /// As RflySim counts one: also by a status text, which can be a mere warning.
    pub has_told_of_failsafe: bool,
    /// Also as the last part of a mission or a return.
    pub is_landing: bool,
    pub vtol_state: MavVtolState,
    pub is_mission_complete: bool,
    pub parameters: BTreeMap<String, Value>,
    pub last_warning: Option<String>,
    chunks: String,
}

/// A sensor fault can pull it away from the truth.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    pub position: Option<DVec3>,
    pub velocity: Option<DVec3>,
    /// Roll, pitch and yaw in radians.
    pub euler: Option<DVec3>,
}

impl Telemetry {
    /// Takes in a frame, and gives its text if it is a new warning.
    pub fn receive(&mut self, frame: &Frame) -> Option<String> {
        let vector = |x, y, z| Some(Vec3::new(x, y, z).as_dvec3()).filter(|it| it.is_finite());
        if let Some(outputs) = frame.decode::<HIL_ACTUATOR_CONTROLS_DATA>() {
            let armed = outputs.mode.contains(MavModeFlag::MAV_MODE_FLAG_SAFETY_ARMED);
            self.controls = Controls { channels: outputs.controls, armed };
            let lockstep = HilActuatorControlsFlags::HIL_ACTUATOR_CONTROLS_FLAGS_LOCKSTEP;
            self.answered_usec = outputs.flags.contains(lockstep).then_some(outputs.time_usec);
        } else if let Some(at) = frame.decode::<LOCAL_POSITION_NED_DATA>() {
            self.estimate.position = vector(at.x, at.y, at.z);
            self.estimate.velocity = vector(at.vx, at.vy, at.vz);
        } else if let Some(angles) = frame.decode::<ATTITUDE_DATA>() {
            self.estimate.euler = vector(angles.roll, angles.pitch, angles.yaw);
        } else if let Some(to) = frame.decode::<POSITION_TARGET_GLOBAL_INT_DATA>() {
            let [latitude, longitude] = [to.lat_int, to.lon_int].map(|it| f64::from(it) / 1e7);
            let place = Geodetic { latitude, longitude, altitude: to.alt.into() };
            let is_set = (to.lat_int, to.lon_int) != (0, 0) && to.alt.is_finite();
            self.target = is_set.then(|| place.offset_from(HOME));
        } else if let Some(status) = frame.decode::<SYS_STATUS_DATA>() {
            let ready = MavSysStatusSensor::MAV_SYS_STATUS_PREARM_CHECK;
            self.can_arm = status.onboard_control_sensors_health.contains(ready);
        } else if let Some(state) = frame.decode::<EXTENDED_SYS_STATE_DATA>() {
            self.is_landing = state.landed_state == MavLandedState::MAV_LANDED_STATE_LANDING;
            self.vtol_state = state.vtol_state;
        } else if let Some(progress) = frame.decode::<MISSION_CURRENT_DATA>() {
            self.is_mission_complete |=
                progress.mission_state == MissionState::MISSION_STATE_COMPLETE;
        } else if let Some(held) = frame.decode::<PARAM_VALUE_DATA>() {
            self.parameters.insert(text::until_nul(&*held.param_id), Value::of(&held));
        } else if frame.id == HEARTBEAT_DATA::ID {
            self.take_heartbeat(&Heartbeat::read(frame));
        } else if let Some(said) = frame.decode::<STATUSTEXT_DATA>() {
            // A long text comes in chunks, of which only the last is not full.
            let chunk = text::until_nul(&*said.text);
            let is_last = said.id == 0 || chunk.len() < said.text.len();
            if said.chunk_seq == 0 {
                self.chunks.clear();
            }
            self.chunks += &chunk;
            if !is_last && self.chunks.len() < MAX_TEXT_BYTES {
                return None;
            }
            let words = text::one_line(&std::mem::take(&mut self.chunks));
            self.has_told_of_failsafe |= words.contains("Failsafe");
            let grave = said.severity as u8 <= MavSeverity::MAV_SEVERITY_WARNING as u8;
            if grave && self.last_warning.as_ref() != Some(&words) {
                return Some(self.last_warning.insert(words).clone());
            }
        }
        None
    }

    /// What carries a VTOL, or `None` during a transition and for other vehicles.
    pub fn vtol_lift(&self) -> Option<Lift> {
        match self.vtol_state {
            MavVtolState::MAV_VTOL_STATE_MC => Some(Lift::Rotors),
            MavVtolState::MAV_VTOL_STATE_FW => Some(Lift::Wing),
            _ => None,
        }
    }

    fn take_heartbeat(&mut self, heartbeat: &Heartbeat) {
        let mode = FlightMode::of(Mode::of(heartbeat));
        if self.mode.replace(mode) != Some(mode) {
            self.target = None;
        }
        // An armed PX4 is critical exactly while in a failsafe (`streams/HEARTBEAT.hpp`).
        self.is_in_failsafe = heartbeat.is_in_failsafe() || mode == FlightMode::Termination;
        self.has_told_of_failsafe |= self.is_in_failsafe;
    }
}
