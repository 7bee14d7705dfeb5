//! One MAVLink frame, kept as bytes so that an enum value we do not know cannot lose it.

use std::fmt::{self, Display};
use std::ops::Range;

use mavlink::dialects::common::MavMessage;
use mavlink::{MavlinkVersion, Message, MessageData, calculate_crc};

pub(super) const V1_START: u8 = 0xFE;
pub(super) const V2_START: u8 = 0xFD;
const MAX_PAYLOAD: usize = 255;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub system: u32,
    pub component: u8,
}

impl Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.system, self.component)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    pub sender: Address,
    pub sequence: u8,
    pub id: u32,
    pub signed: bool,
    pub(super) payload: Range<usize>,
    pub(super) bytes: Vec<u8>,
}

impl Frame {
    /// A MAVLink 2 frame. Only the low byte of the sender's system id is sent.
    pub fn encode(sender: Address, sequence: u8, id: u32, payload: &[u8]) -> Self {
        let kept = payload.iter().rposition(|&byte| byte != 0).unwrap_or(0) + 1;
        let length = kept.min(payload.len()).min(MAX_PAYLOAD);
        let [id0, id1, id2, _] = id.to_le_bytes();
        let Address { system, component } = sender;
        let mut checked =
            vec![length as u8, 0, 0, sequence, system as u8, component, id0, id1, id2];
        let header = 1 + checked.len();
        checked.extend(payload.iter().take(length));
        let crc = calculate_crc(&checked, MavMessage::extra_crc(id)).to_le_bytes();
        let bytes = [&[V2_START], &*checked, &crc].concat();
        Self { sender, sequence, id, signed: false, payload: header..header + length, bytes }
    }

    pub fn of<M: MessageData>(sender: Address, sequence: u8, message: &M) -> Self {
        Self::encode(sender, sequence, M::ID, &payload_of(message))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The first `N` bytes of the payload, with the zeros that MAVLink 2 trims put back.
    pub fn payload<const N: usize>(&self) -> [u8; N] {
        let sent = self.sent_payload();
        std::array::from_fn(|index| sent.get(index).copied().unwrap_or(0))
    }

    /// `None` for another message, or for one with an enum value that our dialect lacks.
    pub fn decode<M: MessageData>(&self) -> Option<M> {
        (self.id == M::ID).then(|| M::deser(MavlinkVersion::V2, self.sent_payload()).ok())?
    }

    fn sent_payload(&self) -> &[u8] {
        self.bytes.get(self.payload.clone()).unwrap_or_default()
    }
}

pub(super) fn payload_of<M: MessageData>(message: &M) -> Vec<u8> {
    let mut payload = vec![0; MAX_PAYLOAD];
    let length = message.ser(MavlinkVersion::V2, &mut payload);
    payload.truncate(length);
    payload
}

/// The name of a message id, or the number where our dialect has none.
pub fn message_name(id: u32) -> String {
    MavMessage::default_message_from_id(id)
        .map_or_else(|| format!("#{id}"), |message| message.message_name().to_owned())
}
