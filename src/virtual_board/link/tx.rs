//! A link's transmit buffer.

use mavlink::MavlinkVersion;
use mavlink::dialects::common::MavMessage;

use crate::virtual_board::Port;
use crate::virtual_board::firmware::System;
use crate::virtual_board::wire::Speaker;

pub struct Tx {
    pub speaker: Speaker,
    /// Bytes that are in the buffer.
    pub backlog: usize,
    capacity: usize,
    frames: Vec<Vec<u8>>,
}

impl Tx {
    pub fn new(port: Port, system: &System) -> Self {
        let mut speaker = Speaker::new(system.params.int("MAV_SYS_ID") as u8, 1);
        if !system.is_main() {
            speaker.version = MavlinkVersion::V1;
        }
        let capacity = match port {
            Port::Usb | Port::Ethernet => 12_000,
            Port::Radio => 1500,
        };
        Self { speaker, backlog: 0, capacity, frames: Vec::new() }
    }

    pub fn send(&mut self, message: &MavMessage) {
        let frame = self.speaker.frame(message);
        self.pass(frame);
    }

    /// A frame that does not fit is dropped, even a reply (`send_start` in `mavlink_main.cpp`).
    pub fn pass(&mut self, frame: Vec<u8>) {
        if self.backlog + frame.len() <= self.capacity {
            self.backlog += frame.len();
            self.frames.push(frame);
        }
    }

    /// Whether a long transfer may go on, and still leave room for telemetry and replies.
    pub fn has_room(&self) -> bool {
        self.backlog < self.capacity / 2
    }

    pub fn take(&mut self) -> Vec<Vec<u8>> {
        std::mem::take(&mut self.frames)
    }
}
