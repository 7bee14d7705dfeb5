//! Commands and their acknowledgements.

use std::fmt::{self, Display};
use std::sync::Arc;
use std::time::Duration;

use mavlink::MessageData;
use mavlink::dialects::common::{
    AUTOPILOT_VERSION_DATA, COMMAND_ACK_DATA, HEARTBEAT_DATA, MESSAGE_INTERVAL_DATA, MavCmd,
    MavResult,
};

use super::exchange::exchange;
use crate::link::{
    CommandId, Frame, Heartbeat, Inbox, Link, OutputPermit, Permit, SafeCommand, message_name,
};
use crate::model::{BenchError, Deadline, Stall};

const FORCE: f32 = 21196.0;

/// PX4's main mode and sub-mode (`src/modules/commander/px4_custom_mode.h`).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode(pub u8, pub u8);

impl Mode {
    pub const MANUAL: Self = Self(1, 0);
    pub const HOLD: Self = Self(4, 3);
    pub const MISSION: Self = Self(4, 4);
    pub const RETURN: Self = Self(4, 5);
    pub const LAND: Self = Self(4, 6);
    pub const OFFBOARD: Self = Self(6, 0);

    pub fn of(heartbeat: &Heartbeat) -> Self {
        let [_, _, main, sub] = heartbeat.custom_mode.to_le_bytes();
        Self(main, sub)
    }

    /// The first parameters of `MAV_CMD_DO_SET_MODE`.
    pub fn command_params(self) -> [f32; 3] {
        const CUSTOM_MODE_ENABLED: f32 = 1.0;
        [CUSTOM_MODE_ENABLED, self.0.into(), self.1.into()]
    }
}

impl Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::MANUAL => f.write_str("Manual mode"),
            Self::HOLD => f.write_str("Hold mode"),
            Self::OFFBOARD => f.write_str("Offboard mode"),
            Self::MISSION => f.write_str("Mission mode"),
            Self::RETURN => f.write_str("Return mode"),
            Self::LAND => f.write_str("Land mode"),
            Self(main, sub) => write!(f, "mode {main}.{sub}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RebootInto {
    Firmware = 1,
    Bootloader = 3,
}

/// Asks once: a repeat that reached the next boot would restart that too. `false` if no
/// acknowledgement came.
pub async fn request_reboot(link: &Link, into: RebootInto) -> Result<bool, BenchError> {
    let command = CommandId::Reboot;
    let mut inbox = link.subscribe(&[COMMAND_ACK_DATA::ID]);
    send(link, command, [f32::from(into as u8), 0.0, 0.0], 0);
    let acknowledged = acknowledgement(link, &mut inbox, command.into());
    match Deadline::after(link.patience()).wait(acknowledged).await {
        Some(result) => accepted("the reboot", result).map(|()| true),
        None => Ok(false),
    }
}

pub async fn set_mode(link: &Link, mode: Mode) -> Result<(), BenchError> {
    run(link, "the change of mode", CommandId::SetMode, mode.command_params()).await
}

/// Streams a message at this rate, or not at all for 0, until the next boot.
pub async fn set_rate(link: &Link, id: u32, hertz: f32) -> Result<(), BenchError> {
    let interval_us = if hertz > 0.0 { 1e6 / hertz } else { -1.0 };
    set_interval(link, id, interval_us).await
}

/// As [`set_rate`], in the terms of [`interval`].
pub async fn set_interval(link: &Link, id: u32, interval_us: f32) -> Result<(), BenchError> {
    let operation = format!("the rate of message {id}");
    run(link, operation, CommandId::SetMessageInterval, [id as f32, interval_us, 0.0]).await
}

/// The microseconds between two of these messages on this link, or -1 if it is not streamed.
pub async fn interval(link: &Link, id: u32) -> Result<i32, Stall> {
    let mut inbox = link.subscribe(&[MESSAGE_INTERVAL_DATA::ID]);
    let ask = |attempt| send(link, CommandId::GetMessageInterval, [id as f32, 0.0, 0.0], attempt);
    let answer = async {
        loop {
            let MESSAGE_INTERVAL_DATA { interval_us, message_id } = inbox.message().await;
            if u32::from(message_id) == id {
                return interval_us;
            }
        }
    };
    exchange(link, format!("the rate of message {id}"), link.stall_limit(), ask, answer).await
}

/// Has the logger send a log over this link, or stop doing so.
pub async fn stream_log(link: &Link, on: bool) -> Result<(), BenchError> {
    let command = if on { CommandId::StartLogStream } else { CommandId::StopLogStream };
    run(link, "the log stream", command, [0.0; 3]).await
}

/// Has commander say again, in status texts and events, what keeps it from arming.
pub async fn run_prearm_checks(link: &Link) -> Result<(), BenchError> {
    run(link, "the pre-arm checks", CommandId::RunPrearmChecks, [0.0; 3]).await
}

/// `params` say which calibration. A repeat would be refused as busy, so the heartbeat is asked
/// whether one is needed.
pub async fn start_calibration(link: &Link, params: [f32; 7]) -> Result<(), BenchError> {
    let id = CommandId::Calibrate;
    let deadline = Deadline::after(link.stall_limit() * 2);
    let mut inbox = link.subscribe(&[COMMAND_ACK_DATA::ID]);
    while !deadline.has_passed() {
        link.send_command(&SafeCommand { id, params, repeats: 0 });
        let answer = acknowledgement(link, &mut inbox, id.into());
        match Deadline::after(link.patience() * 4).wait(answer).await {
            Some(result) => return accepted("the calibration", result),
            None if fresh_heartbeat(link).await?.is_calibrating() => return Ok(()),
            None => link.count_retry(),
        }
    }
    Err(deadline.stall("starting the calibration").on(link).into())
}

/// Moves the outputs that have this function, for [`OutputPermit::HOLD`], or releases them. `false`
/// if commander denies it, as it does until the safety switch has been pressed.
pub async fn test_actuator(
    permit: &OutputPermit,
    function: u16,
    value: Option<f32>,
) -> Result<bool, BenchError> {
    let link = permit.link()?;
    let what = "the actuator test";
    let mut inbox = link.subscribe(&[COMMAND_ACK_DATA::ID]);
    let ask = |_| drop(permit.send(function, value));
    let answer = acknowledgement(link, &mut inbox, MavCmd::MAV_CMD_ACTUATOR_TEST);
    match exchange(link, what, link.stall_limit(), ask, answer).await? {
        MavResult::MAV_RESULT_DENIED => Ok(false),
        result => accepted(what, result).map(|()| true),
    }
}

/// Asks once. Commander rejects this as busy, while the calibration itself accepts it.
pub fn cancel_calibration(link: &Link) {
    send(link, CommandId::Calibrate, [0.0; 3], 0);
}

/// Arms, never by force. The permit is checked again before each repeat.
pub async fn arm(permit: Permit) -> Result<(), BenchError> {
    let link = permit.link()?;
    let command = MavCmd::MAV_CMD_COMPONENT_ARM_DISARM;
    let mut inbox = link.subscribe(&[COMMAND_ACK_DATA::ID]);
    let ask = |attempt| drop(permit.send_arm(attempt));
    let answer = acknowledgement(link, &mut inbox, command);
    accepted("arming", exchange(link, "arming", link.stall_limit(), ask, answer).await?)
}

/// Stops the motors even in the air, and so refuses unless the flight is a simulated one.
pub async fn force_disarm(link: &Link) -> Result<(), BenchError> {
    if !fresh_heartbeat(link).await?.hil {
        return Err(BenchError::board(
            "the board is armed and is not simulating; disarm it yourself",
        ));
    }
    run(link, "disarming", CommandId::Disarm, [0.0, FORCE, 0.0]).await
}

/// A heartbeat sent after this call began. A round trip first rules out a buffered one.
pub async fn fresh_heartbeat(link: &Link) -> Result<Heartbeat, Stall> {
    link.round_trip(&Deadline::after(link.stall_limit())).await?;
    let mut inbox = link.subscribe(&[HEARTBEAT_DATA::ID]);
    // Asking saves up to a second. Firmware that ignores the request sends one anyway.
    request_message(link, HEARTBEAT_DATA::ID);
    let deadline = Deadline::after(link.stall_limit() + Duration::from_secs(3));
    let received = deadline.wait(inbox.next()).await;
    let received = received.ok_or_else(|| deadline.stall("the heartbeat").on(link))?;
    Ok(Heartbeat::read(&received.frame))
}

pub async fn autopilot_version(link: &Link) -> Result<AUTOPILOT_VERSION_DATA, BenchError> {
    let frame = request(link, AUTOPILOT_VERSION_DATA::ID, link.stall_limit() * 2).await?;
    frame.decode().ok_or_else(|| BenchError::board("AUTOPILOT_VERSION cannot be decoded"))
}

/// Asks for one message of a kind, and waits for it.
pub async fn request(link: &Link, id: u32, limit: Duration) -> Result<Arc<Frame>, Stall> {
    let mut inbox = link.subscribe(&[id]);
    let operation = format!("the request for {}", message_name(id));
    let answer = exchange(link, operation, limit, |_| request_message(link, id), inbox.next());
    Ok(answer.await?.frame)
}

fn request_message(link: &Link, id: u32) {
    send(link, CommandId::RequestMessage, [id as f32, 0.0, 0.0], 0);
}

async fn run(
    link: &Link,
    what: impl Display,
    command: CommandId,
    params: [f32; 3],
) -> Result<(), BenchError> {
    let mut inbox = link.subscribe(&[COMMAND_ACK_DATA::ID]);
    let ask = |attempt| send(link, command, params, attempt);
    let answer = acknowledgement(link, &mut inbox, command.into());
    accepted(&what, exchange(link, &what, link.stall_limit(), ask, answer).await?)
}

fn send(link: &Link, command: CommandId, params: [f32; 3], attempt: u32) {
    link.send_command(&SafeCommand::new(command, params, attempt));
}

async fn acknowledgement(link: &Link, inbox: &mut Inbox, command: MavCmd) -> MavResult {
    loop {
        let ack: COMMAND_ACK_DATA = inbox.message().await;
        if ack.command == command
            && link.is_for_us(ack.target_system, ack.target_component)
            && ack.result != MavResult::MAV_RESULT_IN_PROGRESS
        {
            tracing::debug!("{link}: {command:?} is answered with {:?}", ack.result);
            return ack.result;
        }
    }
}

fn accepted(what: impl Display, result: MavResult) -> Result<(), BenchError> {
    match result {
        MavResult::MAV_RESULT_ACCEPTED => Ok(()),
        refusal => Err(BenchError::board(format_args!("the board refused {what} ({refusal:?})"))),
    }
}
