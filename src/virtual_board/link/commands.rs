//! COMMAND_LONG (`mavlink_receiver.cpp`, `src/modules/commander/Commander.cpp`).

use mavlink::dialects::common::{
    self as mav, COMMAND_ACK_DATA, COMMAND_LONG_DATA, MavCmd, MavMessage, MavResult,
};

use super::{Link, streams};
use crate::virtual_board::firmware::commander::Mode;
use crate::virtual_board::firmware::{Reboot, System, ulog};
use crate::virtual_board::wire::{Address, padded};

const FORCE: i32 = 21_196;

impl Link {
    pub(super) fn command(
        &mut self,
        command: &COMMAND_LONG_DATA,
        from: Address,
        system: &mut System,
    ) {
        let id = command.param1 as u32;
        let result = match command.command {
            _ if has_stray_param(command) && system.is_main() => MavResult::MAV_RESULT_DENIED,
            MavCmd::MAV_CMD_REQUEST_MESSAGE => match streams::message(id, system) {
                Some(message) => {
                    self.tx.send(&message);
                    MavResult::MAV_RESULT_ACCEPTED
                }
                None => MavResult::MAV_RESULT_DENIED,
            },
            MavCmd::MAV_CMD_SET_MESSAGE_INTERVAL => {
                self.streams.set_interval(id, command.param2);
                MavResult::MAV_RESULT_ACCEPTED
            }
            #[expect(deprecated, reason = "PX4 still answers it")]
            MavCmd::MAV_CMD_GET_MESSAGE_INTERVAL => {
                let interval_us = self.streams.interval(id).map_or(-1, |it| it.as_micros() as i32);
                self.tx.send(&MavMessage::MESSAGE_INTERVAL(mav::MESSAGE_INTERVAL_DATA {
                    interval_us,
                    message_id: id as u16,
                }));
                MavResult::MAV_RESULT_ACCEPTED
            }
            MavCmd::MAV_CMD_LOGGING_START => {
                let log = ulog::streamed(system);
                let piece = mav::LOGGING_DATA_ACKED_DATA {
                    length: log.len() as u8,
                    data: padded(log),
                    ..Default::default()
                };
                self.tx.send(&MavMessage::LOGGING_DATA_ACKED(piece));
                MavResult::MAV_RESULT_ACCEPTED
            }
            MavCmd::MAV_CMD_LOGGING_STOP => MavResult::MAV_RESULT_ACCEPTED,
            // Commander answers nothing once it has accepted a reboot.
            _ if system.shutdown.is_some() => return,
            _ => commander(command, system),
        };
        system.acks.push(COMMAND_ACK_DATA {
            command: command.command,
            result,
            target_system: from.system,
            target_component: from.component,
            ..Default::default()
        });
    }
}

fn commander(command: &COMMAND_LONG_DATA, system: &mut System) -> MavResult {
    let [first, second, third] = [command.param1, command.param2, command.param3].map(|p| p as i32);
    match (command.command, first) {
        (MavCmd::MAV_CMD_PREFLIGHT_REBOOT_SHUTDOWN, 0) => {}
        (MavCmd::MAV_CMD_PREFLIGHT_REBOOT_SHUTDOWN, 1 | 3) if !system.vehicle.is_armed() => {
            system.request_reboot(if first == 3 { Reboot::Bootloader } else { Reboot::Firmware });
        }
        (MavCmd::MAV_CMD_PREFLIGHT_REBOOT_SHUTDOWN, _) => return MavResult::MAV_RESULT_DENIED,
        // Only the shell can force arming.
        (MavCmd::MAV_CMD_COMPONENT_ARM_DISARM, 1) => return system.arm(false),
        (MavCmd::MAV_CMD_COMPONENT_ARM_DISARM, 0) => {
            return system.disarm(second == FORCE, "external command");
        }
        (MavCmd::MAV_CMD_DO_SET_MODE, _) => {
            let asked = (second as u8, third as u8);
            match Mode::ALL.into_iter().find(|mode| mode.custom() == asked) {
                Some(mode) => system.vehicle.mode = mode,
                None => return MavResult::MAV_RESULT_TEMPORARILY_REJECTED,
            }
        }
        (MavCmd::MAV_CMD_NAV_RETURN_TO_LAUNCH, _) => system.vehicle.mode = Mode::Return,
        (MavCmd::MAV_CMD_NAV_TAKEOFF | MavCmd::MAV_CMD_DO_REPOSITION, _) => {
            return system.go_to([command.param5, command.param6, command.param7]);
        }
        (MavCmd::MAV_CMD_NAV_LAND, _) => system.vehicle.mode = Mode::Land,
        (MavCmd::MAV_CMD_PREFLIGHT_CALIBRATION, _) => {
            return system.calibrate([first, second, third, command.param5 as i32]);
        }
        (MavCmd::MAV_CMD_ACTUATOR_TEST, _) => {
            return system.test_actuator(command.param5 as i32, command.param1, command.param2);
        }
        (MavCmd::MAV_CMD_RUN_PREARM_CHECKS, _) => _ = system.report_preflight_failure(),
        _ => return MavResult::MAV_RESULT_UNSUPPORTED,
    }
    MavResult::MAV_RESULT_ACCEPTED
}

/// A parameter that the command has no use for must be 0 or NaN (`mavlink_command_params.hpp`).
fn has_stray_param(command: &COMMAND_LONG_DATA) -> bool {
    let used = match command.command {
        MavCmd::MAV_CMD_COMPONENT_ARM_DISARM => 2,
        MavCmd::MAV_CMD_DO_SET_MODE => 3,
        _ => return false,
    };
    let COMMAND_LONG_DATA { param1, param2, param3, param4, param5, param6, param7, .. } = *command;
    let params = [param1, param2, param3, param4, param5, param6, param7];
    params.into_iter().skip(used).any(|value| value.abs() > 0.0)
}
