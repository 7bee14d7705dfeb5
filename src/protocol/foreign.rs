//! The two things that are asked of an autopilot other than PX4, so that it can be flashed.

use std::time::Duration;

use mavlink::MessageData;
use mavlink::dialects::common::{AUTOPILOT_VERSION_DATA, COMMAND_ACK_DATA};

use super::command::RebootInto;
use super::exchange::exchange;
use crate::link::{CommandId, Foreign, Link, SafeCommand, Stage};

const ANSWER_LIMIT: Duration = Duration::from_secs(2);

/// The id that its bootloader will report, if it says. ArduPilot keeps that in the upper half of
/// `board_version` (`libraries/GCS_MAVLink/GCS_Common.cpp` in its source).
pub async fn board_id(link: &Link, foreign: Foreign) -> Option<u32> {
    if !foreign.is_ardupilot() {
        return None;
    }
    let mut inbox = link.overhear(&[AUTOPILOT_VERSION_DATA::ID]);
    let wanted = AUTOPILOT_VERSION_DATA::ID as f32;
    let ask = |_| send(link, foreign, CommandId::RequestMessage, wanted);
    let answer = async {
        loop {
            let frame = inbox.next().await.frame;
            if frame.sender == foreign.address {
                return frame.decode::<AUTOPILOT_VERSION_DATA>();
            }
        }
    };
    let version = exchange(link, "its version", ANSWER_LIMIT, ask, answer).await.ok()??;
    Some(version.board_version >> 16).filter(|&id| id != 0)
}

/// Asks until it acknowledges or its port goes away. Only an answer from its bootloader shows that
/// it obeyed.
pub async fn request_bootloader(link: &Link, foreign: Foreign) {
    let command = CommandId::Reboot;
    let mut inbox = link.overhear(&[COMMAND_ACK_DATA::ID]);
    let ask = |_| send(link, foreign, command, f32::from(RebootInto::Bootloader as u8));
    let acknowledged =
        async { while inbox.message::<COMMAND_ACK_DATA>().await.command != command.into() {} };
    let gone = link.until(|status| (!matches!(status.stage, Stage::Foreign(_))).then_some(()));
    let heeded = async {
        tokio::select! {
            () = acknowledged => {}
            () = gone => {}
        }
    };
    exchange(link, "the reboot", ANSWER_LIMIT, ask, heeded).await.ok();
}

fn send(link: &Link, foreign: Foreign, command: CommandId, param1: f32) {
    link.send_to_foreign(&SafeCommand::new(command, [param1, 0.0, 0.0], 0), foreign.address);
}
