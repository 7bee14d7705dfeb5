//! As much of ArduPilot as a host meets before it flashes PX4
//! (`libraries/GCS_MAVLink/GCS_Common.cpp` in ArduPilot's source).

use std::time::Duration;

use mavlink::MessageData;
use mavlink::dialects::common::{self as mav, MavCmd, MavMessage, MavModeFlag, MavResult};

use super::bootloader::BOARD_ID;
use super::firmware::{Reboot, System};
use super::wire::Speaker;

const HEARTBEAT_PERIOD: Duration = Duration::from_secs(1);
/// From the acknowledgement to the reset.
const SHUTDOWN_TIME: Duration = Duration::from_millis(200);

pub struct Ardupilot {
    speaker: Speaker,
    heartbeat_due: Duration,
    shutdown: Option<(Duration, Reboot)>,
}

impl Ardupilot {
    pub fn start(system: &System) -> Self {
        let speaker = Speaker::new(system.config.instance.saturating_add(1), 1);
        Self { speaker, heartbeat_due: Duration::ZERO, shutdown: None }
    }

    /// It streams nothing else until it is asked to.
    pub fn heartbeat(&mut self, now: Duration, system: &System) -> Option<Vec<u8>> {
        if now < self.heartbeat_due {
            return None;
        }
        self.heartbeat_due = now + HEARTBEAT_PERIOD;
        let mut base_mode = MavModeFlag::MAV_MODE_FLAG_CUSTOM_MODE_ENABLED;
        base_mode.set(MavModeFlag::MAV_MODE_FLAG_SAFETY_ARMED, system.vehicle.is_armed());
        Some(self.speaker.frame(&MavMessage::HEARTBEAT(mav::HEARTBEAT_DATA {
            custom_mode: 0,
            mavtype: mav::MavType::MAV_TYPE_QUADROTOR,
            autopilot: mav::MavAutopilot::MAV_AUTOPILOT_ARDUPILOTMEGA,
            base_mode,
            system_status: mav::MavState::MAV_STATE_STANDBY,
            mavlink_version: 3,
        })))
    }

    pub fn answer(
        &mut self,
        message: &MavMessage,
        now: Duration,
        system: &System,
    ) -> Option<Vec<u8>> {
        let MavMessage::COMMAND_LONG(request) = message else { return None };
        if ![0, self.speaker.address.system].contains(&request.target_system) {
            return None;
        }
        let result = match (request.command, request.param1 as u32) {
            (MavCmd::MAV_CMD_REQUEST_MESSAGE, mav::AUTOPILOT_VERSION_DATA::ID) => {
                let version = mav::AUTOPILOT_VERSION_DATA {
                    board_version: BOARD_ID << 16,
                    ..Default::default()
                };
                return Some(self.speaker.frame(&MavMessage::AUTOPILOT_VERSION(version)));
            }
            (MavCmd::MAV_CMD_PREFLIGHT_REBOOT_SHUTDOWN, _) if system.vehicle.is_armed() => {
                MavResult::MAV_RESULT_FAILED
            }
            (MavCmd::MAV_CMD_PREFLIGHT_REBOOT_SHUTDOWN, kind @ (1 | 3)) => {
                let into = if kind == 3 { Reboot::Bootloader } else { Reboot::Firmware };
                self.shutdown.get_or_insert((now + SHUTDOWN_TIME, into));
                MavResult::MAV_RESULT_ACCEPTED
            }
            _ => MavResult::MAV_RESULT_UNSUPPORTED,
        };
        let ack = mav::COMMAND_ACK_DATA { command: request.command, result, ..Default::default() };
        Some(self.speaker.frame(&MavMessage::COMMAND_ACK(ack)))
    }

    /// Says so when the board resets.
    pub fn resets(&self, now: Duration) -> Option<Reboot> {
        self.shutdown.filter(|(at, _)| now >= *at).map(|(_, into)| into)
    }
}
