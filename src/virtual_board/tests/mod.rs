//! The board's quirks and defects, seen from a bare host that has no retries and no tact.

mod bootloader;
mod flight;
mod ftp;
mod links;
mod missions;
mod params;
mod ports;
mod shell;

use std::time::Duration;

use mavlink::dialects::common::{self as mav, MavCmd, MavMessage, MavResult, SerialControlFlag};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};
use tokio::time::{Instant, sleep, timeout_at};

use super::wire::{Frame, Framer, Speaker, padded};
use super::{Config, Defect, Port, Quirk, State, VirtualBoard};

const REBOOT: MavCmd = MavCmd::MAV_CMD_PREFLIGHT_REBOOT_SHUTDOWN;
const PROMPT: &str = "nsh> \x1b[K";

/// The data of each message of one kind among `frames`.
macro_rules! only {
    ($kind:ident, $frames:expr) => {
        Vec::from_iter($frames.iter().filter_map(|frame| match &frame.message {
            mavlink::dialects::common::MavMessage::$kind(data) => Some(data.clone()),
            _ => None,
        }))
    };
}
use only;

fn broken(defects: &[Defect]) -> VirtualBoard {
    VirtualBoard::start(Config { defects: defects.to_vec(), ..Config::default() })
}

fn healthy(quirks: &[Quirk]) -> VirtualBoard {
    VirtualBoard::start(Config { quirks: quirks.to_vec(), ..Config::default() })
}

async fn pause(seconds: f64) {
    sleep(Duration::from_secs_f64(seconds)).await;
}

/// Resets the board and waits until it could arm.
async fn restart(board: &VirtualBoard) -> State {
    board.reset();
    pause(3.0).await;
    board.state()
}

struct Host {
    stream: DuplexStream,
    speaker: Speaker,
    framer: Framer,
    has_shell: bool,
}

impl Host {
    fn on(board: &VirtualBoard, port: Port) -> Self {
        let speaker = Speaker::new(254, if port == Port::Usb { 190 } else { 25 });
        Self {
            stream: board.open(port).unwrap(),
            speaker,
            framer: Framer::default(),
            has_shell: false,
        }
    }

    fn usb(board: &VirtualBoard) -> Self {
        Self::on(board, Port::Usb)
    }

    async fn send(&mut self, message: MavMessage) {
        self.stream.write_all(&self.speaker.frame(&message)).await.unwrap();
    }

    /// Every frame that arrives in this time, or until the port vanishes.
    async fn listen(&mut self, seconds: f64) -> Vec<Frame> {
        let end = Instant::now() + Duration::from_secs_f64(seconds);
        let mut frames = Vec::new();
        let mut bytes = [0; 1024];
        while let Ok(Ok(count @ 1..)) = timeout_at(end, self.stream.read(&mut bytes)).await {
            self.framer.push(&bytes[..count]);
            frames.extend(std::iter::from_fn(|| self.framer.pop()));
        }
        frames
    }

    async fn ask(&mut self, message: MavMessage) -> Vec<Frame> {
        self.send(message).await;
        self.listen(0.1).await
    }

    async fn heartbeat(&mut self) {
        let mavtype = mav::MavType::MAV_TYPE_GCS;
        let beat = mav::HEARTBEAT_DATA { mavtype, mavlink_version: 3, ..Default::default() };
        self.send(MavMessage::HEARTBEAT(beat)).await;
    }

    async fn command(&mut self, command: MavCmd, params: [f32; 3]) -> Option<MavResult> {
        let frames = self.ask(command_long(command, params)).await;
        only!(COMMAND_ACK, frames).first().map(|ack| ack.result)
    }

    async fn serial_control(&mut self, flags: SerialControlFlag, text: &str) {
        self.send(MavMessage::SERIAL_CONTROL(mav::SERIAL_CONTROL_DATA {
            device: mav::SerialControlDev::SERIAL_CONTROL_DEV_SHELL,
            flags,
            count: text.len() as u8,
            data: padded(text.bytes()),
            ..Default::default()
        }))
        .await;
    }

    /// Types `text`, and returns what the shell prints in the time that follows.
    async fn keys(&mut self, text: &str, seconds: f64) -> String {
        self.serial_control(SerialControlFlag::SERIAL_CONTROL_FLAG_RESPOND, text).await;
        let chunks = only!(SERIAL_CONTROL, self.listen(seconds).await);
        let bytes = chunks.iter().flat_map(|it| it.data.into_iter().take(it.count.into()));
        String::from_utf8(bytes.collect()).unwrap()
    }

    /// The output of one line, without its echo and the prompt.
    async fn nsh(&mut self, line: &str) -> String {
        if !std::mem::replace(&mut self.has_shell, true) {
            self.keys("", 0.1).await;
        }
        let mut text = self.keys(&format!("{line}\n"), 0.1).await;
        for _ in 0..20 {
            if let Some(output) = text.strip_suffix(PROMPT) {
                return output.split_once('\n').unwrap().1.to_owned();
            }
            text += &self.keys("", 0.5).await;
        }
        panic!("{line} did not end: {text}");
    }
}

fn command_long(command: MavCmd, [param1, param2, param3]: [f32; 3]) -> MavMessage {
    MavMessage::COMMAND_LONG(mav::COMMAND_LONG_DATA {
        command,
        param1,
        param2,
        param3,
        target_system: 1,
        target_component: 1,
        ..Default::default()
    })
}

fn waypoint(seq: u16) -> mav::MISSION_ITEM_INT_DATA {
    mav::MISSION_ITEM_INT_DATA {
        target_system: 1,
        target_component: 1,
        seq,
        command: MavCmd::MAV_CMD_NAV_WAYPOINT,
        frame: mav::MavFrame::MAV_FRAME_GLOBAL_RELATIVE_ALT,
        x: 473_977_420 + 3000 * i32::from(seq),
        y: 85_455_940,
        z: 20.0,
        autocontinue: 1,
        ..Default::default()
    }
}
