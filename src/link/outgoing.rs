//! What may leave a link without a [`super::Permit`]. Nothing here can arm a board or command an
//! actuator, and nothing outside this file can add to it.

use mavlink::MessageData;
use mavlink::dialects::common::{self as mav, COMMAND_LONG_DATA, MavCmd};

mod sealed {
    pub trait Sealed {}
}

/// A message that [`super::Link::send`] takes. What is typed into the shell is judged above this
/// layer, by `protocol::shell::hazard`.
pub trait SafeMessage: MessageData + sealed::Sealed {}

macro_rules! safe_messages {
    ($($message:ident),* $(,)?) => {$(
        impl sealed::Sealed for mav::$message {}
        impl SafeMessage for mav::$message {}
    )*};
}

safe_messages! {
    FILE_TRANSFER_PROTOCOL_DATA,
    HIL_GPS_DATA,
    HIL_SENSOR_DATA,
    LOGGING_ACK_DATA,
    LOG_REQUEST_DATA_DATA,
    LOG_REQUEST_END_DATA,
    LOG_REQUEST_LIST_DATA,
    MEMORY_VECT_DATA,
    MISSION_ACK_DATA,
    MISSION_CLEAR_ALL_DATA,
    MISSION_COUNT_DATA,
    MISSION_ITEM_INT_DATA,
    MISSION_REQUEST_INT_DATA,
    MISSION_REQUEST_LIST_DATA,
    PARAM_REQUEST_LIST_DATA,
    PARAM_REQUEST_READ_DATA,
    PARAM_SET_DATA,
    REQUEST_EVENT_DATA,
    SERIAL_CONTROL_DATA,
    SET_POSITION_TARGET_LOCAL_NED_DATA,
    TIMESYNC_DATA,
}

/// The commands that need no permit. Those that fly do nothing to a board that is disarmed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommandId {
    RequestMessage,
    GetMessageInterval,
    SetMessageInterval,
    StartLogStream,
    StopLogStream,
    Reboot,
    RunPrearmChecks,
    Calibrate,
    SetMode,
    TakeOff,
    Reposition,
    Land,
    Transition,
    Disarm,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SafeCommand {
    pub id: CommandId,
    pub params: [f32; 7],
    /// How often it has been sent before.
    pub repeats: u32,
}

impl From<CommandId> for MavCmd {
    fn from(id: CommandId) -> Self {
        match id {
            CommandId::RequestMessage => Self::MAV_CMD_REQUEST_MESSAGE,
            CommandId::SetMessageInterval => Self::MAV_CMD_SET_MESSAGE_INTERVAL,
            #[expect(deprecated, reason = "v1.14 and v1.15 do not know its successor")]
            CommandId::GetMessageInterval => Self::MAV_CMD_GET_MESSAGE_INTERVAL,
            CommandId::StartLogStream => Self::MAV_CMD_LOGGING_START,
            CommandId::StopLogStream => Self::MAV_CMD_LOGGING_STOP,
            CommandId::Reboot => Self::MAV_CMD_PREFLIGHT_REBOOT_SHUTDOWN,
            CommandId::RunPrearmChecks => Self::MAV_CMD_RUN_PREARM_CHECKS,
            CommandId::Calibrate => Self::MAV_CMD_PREFLIGHT_CALIBRATION,
            CommandId::SetMode => Self::MAV_CMD_DO_SET_MODE,
            CommandId::TakeOff => Self::MAV_CMD_NAV_TAKEOFF,
            CommandId::Reposition => Self::MAV_CMD_DO_REPOSITION,
            CommandId::Land => Self::MAV_CMD_NAV_LAND,
            CommandId::Transition => Self::MAV_CMD_DO_VTOL_TRANSITION,
            CommandId::Disarm => Self::MAV_CMD_COMPONENT_ARM_DISARM,
        }
    }
}

impl SafeCommand {
    /// With zeros for the parameters after these.
    pub fn new(id: CommandId, [first, second, third]: [f32; 3], repeats: u32) -> Self {
        Self { id, params: [first, second, third, 0.0, 0.0, 0.0, 0.0], repeats }
    }

    pub fn message(&self, (target_system, target_component): (u8, u8)) -> COMMAND_LONG_DATA {
        let [param1, param2, param3, param4, param5, param6, param7] = self.params;
        COMMAND_LONG_DATA {
            command: self.id.into(),
            // Arming is the same command, with a 1 here.
            param1: if self.id == CommandId::Disarm { 0.0 } else { param1 },
            param2,
            param3,
            param4,
            param5,
            param6,
            // A 1 here calibrates the ESCs, at full throttle.
            param7: if self.id == CommandId::Calibrate { 0.0 } else { param7 },
            target_system,
            target_component,
            confirmation: u8::try_from(self.repeats).unwrap_or(u8::MAX),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_disarm_cannot_be_made_to_arm() {
        let message = SafeCommand::new(CommandId::Disarm, [1.0; 3], 0).message((1, 1));
        assert_eq!(message.param1.to_bits(), 0);
    }

    #[test]
    fn a_calibration_cannot_be_made_to_run_the_motors() {
        let command = SafeCommand { id: CommandId::Calibrate, params: [1.0; 7], repeats: 0 };
        assert_eq!(command.message((1, 1)).param7.to_bits(), 0);
    }
}
