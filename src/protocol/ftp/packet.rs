//! The payload of FILE_TRANSFER_PROTOCOL (`src/modules/mavlink/mavlink_ftp.h`).

use std::fmt::{self, Display};

pub const PAYLOAD_BYTES: usize = 251;
pub const DATA_BYTES: usize = 239;
const ACK: u8 = 128;
const NAK: u8 = 129;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opcode {
    KeepAlive = 0,
    Reset = 2,
    List = 3,
    Open = 4,
    Read = 5,
    Create = 6,
    Write = 7,
    Remove = 8,
    MakeFolder = 9,
    RemoveFolder = 10,
    Rename = 13,
    Crc = 14,
    Burst = 15,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Nak {
    pub code: u8,
    pub errno: u8,
}

impl Nak {
    pub const BAD_SESSION: u8 = 4;
    pub const NO_SESSION_FREE: u8 = 5;
    pub const END_OF_FILE: u8 = 6;
    pub const PROTECTED: u8 = 9;
    pub const NOT_FOUND: u8 = 10;
    pub const NOT_A_FOLDER: Self = Self { code: 2, errno: 20 };

    pub fn is_not_found(self) -> bool {
        const ENOENT: u8 = 2;
        self.code == Self::NOT_FOUND || (self.code == 2 && self.errno == ENOENT)
    }
}

impl Display for Nak {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.code {
            // FAT says "not a folder" of a folder on the way that is missing.
            _ if self.is_not_found() || *self == Self::NOT_A_FOLDER => f.write_str("not found"),
            2 => write!(f, "errno {}", self.errno),
            Self::BAD_SESSION => f.write_str("no file is open"),
            Self::NO_SESSION_FREE => f.write_str("another file is open"),
            Self::END_OF_FILE => f.write_str("end of file"),
            Self::PROTECTED => f.write_str("protected"),
            code => write!(f, "error {code}"),
        }
    }
}

/// `size` is that of `data`, or how much to read. PX4 has only session 0.
pub fn request(
    seq: u16,
    opcode: Opcode,
    offset: u32,
    size: u8,
    data: &[u8],
) -> [u8; PAYLOAD_BYTES] {
    let header = [&seq.to_le_bytes()[..], &[0, opcode as u8, size, 0, 0, 0], &offset.to_le_bytes()];
    let mut bytes = header.into_iter().flatten().chain(data).copied();
    std::array::from_fn(|_| bytes.next().unwrap_or(0))
}

#[derive(Debug, PartialEq, Eq)]
pub struct Reply {
    pub seq: u16,
    request: u8,
    pub ends_burst: bool,
    pub offset: u32,
    pub data: Result<Vec<u8>, Nak>,
}

impl Reply {
    pub fn read(payload: &[u8; PAYLOAD_BYTES]) -> Option<Self> {
        let [s0, s1, _, opcode, size, request, complete, _, o0, o1, o2, o3, data @ ..] = *payload;
        let [code, errno, ..] = data;
        Some(Self {
            seq: u16::from_le_bytes([s0, s1]),
            request,
            ends_burst: complete != 0,
            offset: u32::from_le_bytes([o0, o1, o2, o3]),
            data: match opcode {
                ACK => Ok(data.get(..size.into())?.to_vec()),
                NAK => Err(Nak { code, errno }),
                _ => return None,
            },
        })
    }

    pub fn answers(&self, opcode: Opcode) -> bool {
        self.request == opcode as u8
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_reply_holds_its_stated_size_or_is_dropped(mut payload: [u8; PAYLOAD_BYTES]) {
            payload[3] = ACK;
            let size = usize::from(payload[4]);
            let data = Reply::read(&payload).map(|reply| reply.data.unwrap().len());
            prop_assert_eq!(data, (size <= DATA_BYTES).then_some(size));
        }
    }
}
