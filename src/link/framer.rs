//! Finds frames in a byte stream. The `mavlink` crate's readers skip bad checksums and unknown
//! messages without a count, and link health needs both.

use std::collections::HashSet;

use mavlink::dialects::common::MavMessage;
use mavlink::{Message, calculate_crc};

use super::frame::{Address, Frame, V1_START, V2_START};

const SIGNED: u8 = 0x01;
const WIDE_SYSTEM_ID: u8 = 0x02;
const CRC_BYTES: usize = 2;
const SIGNATURE_BYTES: usize = 13;
/// Bounds memory on a link that carries an endless variety of senders.
const MAX_SENDERS: usize = 256;

#[derive(Debug, PartialEq, Eq)]
pub enum Framed {
    Checked(Frame),
    /// An id that our dialect lacks cannot be checksummed. It is taken on trust when its sender
    /// is known and another frame follows.
    Unknown(Frame),
    BadChecksum,
}

#[derive(Debug, Default)]
pub struct Framer {
    buffer: Vec<u8>,
    consumed: usize,
    senders: HashSet<Address>,
}

enum Scan {
    Found(Framed),
    Noise,
    Incomplete,
}

impl Framer {
    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.drain(..std::mem::take(&mut self.consumed));
        self.buffer.extend_from_slice(bytes);
    }

    pub fn next_frame(&mut self) -> Option<Framed> {
        loop {
            match self.scan(self.buffer.get(self.consumed..)?) {
                Scan::Incomplete => return None,
                Scan::Noise => self.consumed += 1,
                Scan::Found(found) => {
                    self.consumed += match &found {
                        Framed::Checked(frame) | Framed::Unknown(frame) => frame.bytes.len(),
                        // A real frame may start inside the damaged one.
                        Framed::BadChecksum => 1,
                    };
                    if let Framed::Checked(frame) = &found
                        && self.senders.len() < MAX_SENDERS
                    {
                        self.senders.insert(frame.sender);
                    }
                    return Some(found);
                }
            }
        }
    }

    fn scan(&self, bytes: &[u8]) -> Scan {
        let mut frame = match header(bytes) {
            Ok(frame) => frame,
            Err(scan) => return scan,
        };
        let known_id = MavMessage::all_ids().binary_search(&frame.id).is_ok();
        let known_sender = self.senders.contains(&frame.sender);
        if !known_id && !known_sender {
            return Scan::Noise;
        }
        let crc_at = frame.payload.end;
        let size = crc_at + CRC_BYTES + if frame.signed { SIGNATURE_BYTES } else { 0 };
        let (Some(whole), Some(checked), Some(crc)) =
            (bytes.get(..size), bytes.get(1..crc_at), bytes.get(crc_at..crc_at + CRC_BYTES))
        else {
            return Scan::Incomplete;
        };
        frame.bytes = whole.to_vec();
        if !known_id {
            return match bytes.get(size) {
                None => Scan::Incomplete,
                Some(&(V1_START | V2_START)) => Scan::Found(Framed::Unknown(frame)),
                Some(_) => Scan::Noise,
            };
        }
        if calculate_crc(checked, MavMessage::extra_crc(frame.id)).to_le_bytes() == crc {
            Scan::Found(Framed::Checked(frame))
        } else if known_sender {
            Scan::Found(Framed::BadChecksum)
        } else {
            Scan::Noise
        }
    }
}

/// The frame that `bytes` announce, as yet without its bytes.
fn header(bytes: &[u8]) -> Result<Frame, Scan> {
    let (size, length, flags, sequence, system, component, id) = match *bytes {
        [V1_START, length, sequence, system, component, id, ..] => {
            (6, length, 0, sequence, [system, 0, 0, 0], component, [id, 0, 0, 0])
        }
        [V2_START, _, flags, ..] if flags & !(SIGNED | WIDE_SYSTEM_ID) != 0 => {
            return Err(Scan::Noise);
        }
        [V2_START, length, flags, _, sequence, system, component, i0, i1, i2, ..]
            if flags & WIDE_SYSTEM_ID == 0 =>
        {
            (10, length, flags, sequence, [system, 0, 0, 0], component, [i0, i1, i2, 0])
        }
        [V2_START, length, flags, _, sequence, s0, s1, s2, s3, component, i0, i1, i2, ..] => {
            (13, length, flags, sequence, [s0, s1, s2, s3], component, [i0, i1, i2, 0])
        }
        [] | [V1_START | V2_START, ..] => return Err(Scan::Incomplete),
        _ => return Err(Scan::Noise),
    };
    Ok(Frame {
        sender: Address { system: u32::from_le_bytes(system), component },
        sequence,
        id: u32::from_le_bytes(id),
        signed: flags & SIGNED != 0,
        payload: size..size + usize::from(length),
        bytes: Vec::new(),
    })
}

#[cfg(test)]
mod tests {
    use mavlink::dialects::common::{HEARTBEAT_DATA, TIMESYNC_DATA};
    use mavlink::{MAVLinkV1MessageRaw, MAVLinkV2MessageRaw, MavHeader};
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    const BOARD: Address = Address { system: 1, component: 1 };

    fn timesync(sequence: u8) -> Frame {
        Frame::of(BOARD, sequence, &TIMESYNC_DATA { tc1: 5, ts1: 9, ..TIMESYNC_DATA::DEFAULT })
    }

    fn all(bytes: &[u8]) -> Vec<Framed> {
        let mut framer = Framer::default();
        framer.push(bytes);
        std::iter::from_fn(|| framer.next_frame()).collect()
    }

    #[test]
    fn reads_what_the_mavlink_crate_writes() {
        let message = MavMessage::HEARTBEAT(HEARTBEAT_DATA::DEFAULT);
        let header = |system_id| MavHeader { system_id, component_id: 1, sequence: 7 };
        let mut v1 = MAVLinkV1MessageRaw::new();
        v1.serialize_message(header(3), &message);
        let mut v2 = MAVLinkV2MessageRaw::new();
        let mut wide = MAVLinkV2MessageRaw::new();
        v2.serialize_message(header(4), &message);
        wide.serialize_message(header(70_000), &message);
        let systems: Vec<_> = all(&[v1.raw_bytes(), v2.raw_bytes(), wide.raw_bytes()].concat())
            .into_iter()
            .map(|found| match found {
                Framed::Checked(frame) => frame.sender.system,
                other => panic!("{other:?}"),
            })
            .collect();
        assert_eq!(systems, [3, 4, 70_000]);
    }

    #[test]
    fn a_signature_belongs_to_its_frame() {
        let mut signed = timesync(0).bytes;
        signed.truncate(signed.len() - CRC_BYTES);
        signed[2] = SIGNED;
        signed.extend(calculate_crc(&signed[1..], MavMessage::extra_crc(111)).to_le_bytes());
        signed.extend([V2_START; SIGNATURE_BYTES]);
        let found = all(&[&signed, timesync(1).bytes()].concat());
        assert!(matches!(&found[..], [Framed::Checked(a), Framed::Checked(_)] if a.signed));
    }

    #[test]
    fn damage_and_unknown_messages_are_told_apart() {
        let mut damaged = timesync(1).bytes;
        damaged[10] ^= 1;
        let unknown = Frame::encode(BOARD, 2, 514, &[1, 2, 3]);
        let stream = [timesync(0).bytes(), &damaged, unknown.bytes(), timesync(3).bytes()].concat();
        assert_eq!(
            all(&stream),
            [
                Framed::Checked(timesync(0)),
                Framed::BadChecksum,
                Framed::Unknown(unknown),
                Framed::Checked(timesync(3))
            ]
        );
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn frames_survive_any_noise_and_any_cuts(noise: Vec<u8>, cut in 1usize..40) {
            let frames: Vec<_> = (0..30).map(timesync).collect();
            let stream: Vec<u8> =
                noise.into_iter().chain(frames.iter().flat_map(|f| f.bytes.clone())).collect();
            let mut framer = Framer::default();
            let mut found = Vec::new();
            for piece in stream.chunks(cut) {
                framer.push(piece);
                found.extend(std::iter::from_fn(|| framer.next_frame()));
            }
            prop_assert_eq!(found, frames.into_iter().map(Framed::Checked).collect::<Vec<_>>());
        }
    }
}
