//! What the autopilot has said about itself.

use glam::{DVec3, Vec3};
use mavlink::MessageData;
use mavlink::dialects::common::{
    HEARTBEAT_DATA, HIL_ACTUATOR_CONTROLS_DATA, HilActuatorControlsFlags, LOCAL_POSITION_NED_DATA,
    MavModeFlag, MavSeverity, MavSysStatusSensor, STATUSTEXT_DATA, SYS_STATUS_DATA,
};

use crate::link::{Frame, Heartbeat};
use crate::plant::Controls;
use crate::text;

#[derive(Debug, Default)]
pub struct Telemetry {
    pub controls: Controls,
    /// The time of the sensors that these controls answer, if the autopilot is in lockstep.
    pub answered_usec: Option<u64>,
    /// The estimate, which a sensor fault can pull away from the truth.
    pub position: Option<DVec3>,
    /// In the current mode.
    pub can_arm: bool,
    pub failsafe: bool,
    pub last_warning: Option<String>,
}

impl Telemetry {
    /// Takes in a frame, and gives its text if it is a new warning.
    pub fn receive(&mut self, frame: &Frame) -> Option<String> {
        if let Some(outputs) = frame.decode::<HIL_ACTUATOR_CONTROLS_DATA>() {
            let armed = outputs.mode.contains(MavModeFlag::MAV_MODE_FLAG_SAFETY_ARMED);
            self.controls = Controls { channels: outputs.controls, armed };
            let lockstep = HilActuatorControlsFlags::HIL_ACTUATOR_CONTROLS_FLAGS_LOCKSTEP;
            self.answered_usec = outputs.flags.contains(lockstep).then_some(outputs.time_usec);
        } else if let Some(at) = frame.decode::<LOCAL_POSITION_NED_DATA>() {
            self.position = Some(Vec3::new(at.x, at.y, at.z).as_dvec3()).filter(|p| p.is_finite());
        } else if let Some(status) = frame.decode::<SYS_STATUS_DATA>() {
            let ready = MavSysStatusSensor::MAV_SYS_STATUS_PREARM_CHECK;
            self.can_arm = status.onboard_control_sensors_health.contains(ready);
        } else if frame.id == HEARTBEAT_DATA::ID {
            // An armed PX4 is critical exactly while in a failsafe (`streams/HEARTBEAT.hpp`).
            self.failsafe |= Heartbeat::read(frame).is_in_failsafe();
        } else if let Some(said) = frame.decode::<STATUSTEXT_DATA>() {
            let words = text::one_line(said.text.to_str().ok()?);
            self.failsafe |= words.contains("Failsafe");
            let grave = said.severity as u8 <= MavSeverity::MAV_SEVERITY_WARNING as u8;
            if grave && self.last_warning.as_ref() != Some(&words) {
                return Some(self.last_warning.insert(words).clone());
            }
        }
        None
    }
}
