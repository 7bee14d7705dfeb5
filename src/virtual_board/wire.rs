//! MAVLink frames, to and from bytes.

use mavlink::dialects::common::MavMessage;
use mavlink::{
    MAVLinkV1MessageRaw, MAVLinkV2MessageRaw, MavHeader, MavlinkVersion, Message, calculate_crc,
};

const V1_START: u8 = 0xfe;
const V2_START: u8 = 0xfd;
const SIGNATURE_BYTES: usize = 13;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    pub system: u8,
    pub component: u8,
}

#[derive(Clone, Debug)]
pub struct Frame {
    pub sender: Address,
    pub version: MavlinkVersion,
    pub payload_bytes: usize,
    pub message: MavMessage,
    pub bytes: Vec<u8>,
}

/// Finds frames in a stream of bytes, passing over whatever else is in it.
#[derive(Default)]
pub struct Framer {
    unread: Vec<u8>,
}

impl Framer {
    pub fn push(&mut self, bytes: &[u8]) {
        self.unread.extend_from_slice(bytes);
    }

    pub fn pop(&mut self) -> Option<Frame> {
        loop {
            let start = self.unread.iter().position(|byte| [V1_START, V2_START].contains(byte));
            self.unread.drain(..start.unwrap_or(self.unread.len()));
            let (used, frame) = self.decode()?;
            self.unread.drain(..used);
            if frame.is_some() {
                return frame;
            }
        }
    }

    /// The length of what starts the buffer, and the frame if it is one; `None` until it is whole.
    fn decode(&self) -> Option<(usize, Option<Frame>)> {
        let (version, header, length, signed, system, component, id) = match *self.unread {
            [V1_START, length, _, system, component, id, ..] => {
                (MavlinkVersion::V1, 6, length, false, system, component, u32::from(id))
            }
            [V2_START, length, flags, _, _, system, component, low, middle, high, ..] => {
                let id = u32::from_le_bytes([low, middle, high, 0]);
                (MavlinkVersion::V2, 10, length, flags & 1 == 1, system, component, id)
            }
            _ => return None,
        };
        let payload_bytes = usize::from(length);
        let end = header + payload_bytes;
        let bytes = self.unread.get(..end + 2 + if signed { SIGNATURE_BYTES } else { 0 })?;
        let checksum = calculate_crc(bytes.get(1..end)?, MavMessage::extra_crc(id));
        if bytes.get(end..end + 2)? != checksum.to_le_bytes() {
            return Some((1, None));
        }
        let frame = MavMessage::parse(version, id, bytes.get(header..end)?).ok().map(|message| {
            let sender = Address { system, component };
            Frame { sender, version, payload_bytes, message, bytes: bytes.to_vec() }
        });
        Some((bytes.len(), frame))
    }
}

/// One component's frames on one link, which it numbers.
pub struct Speaker {
    pub address: Address,
    pub version: MavlinkVersion,
    sequence: u8,
}

impl Speaker {
    pub fn new(system: u8, component: u8) -> Self {
        Self { address: Address { system, component }, version: MavlinkVersion::V2, sequence: 0 }
    }

    pub fn frame(&mut self, message: &MavMessage) -> Vec<u8> {
        let header = MavHeader {
            system_id: self.address.system.into(),
            component_id: self.address.component,
            sequence: self.sequence,
        };
        self.sequence = self.sequence.wrapping_add(1);
        if self.version == MavlinkVersion::V1 && message.message_id() <= u8::MAX.into() {
            let mut raw = MAVLinkV1MessageRaw::new();
            raw.serialize_message(header, message);
            raw.raw_bytes().to_vec()
        } else {
            let mut raw = MAVLinkV2MessageRaw::new();
            raw.serialize_message(header, message);
            raw.raw_bytes().to_vec()
        }
    }
}

/// As much of `bytes` as fits a fixed field, padded with zeros.
pub fn padded<const N: usize>(bytes: impl IntoIterator<Item = u8>) -> [u8; N] {
    let mut bytes = bytes.into_iter();
    std::array::from_fn(|_| bytes.next().unwrap_or(0))
}
