//! Requests and replies of PX4's bootloader (`platforms/nuttx/src/bootloader/common/bl.c`).

use std::io;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::timeout;

use crate::model::{Stall, within};

const END_OF_COMMAND: u8 = 0x20;
const IN_SYNC: u8 = 0x12;
const OK: u8 = 0x10;
/// The most that one request can program.
pub const BLOCK_BYTES: usize = 252;
/// Input that pauses this long has ended.
const QUIET: Duration = Duration::from_millis(40);

#[derive(Clone, Copy, Debug)]
pub enum Request<'a> {
    Sync,
    Device(Property),
    Chip,
    Erase,
    Program(&'a [u8]),
    Crc,
    VerifySignature,
    Boot,
}

#[derive(Clone, Copy, Debug)]
pub enum Property {
    Protocol = 1,
    BoardId = 2,
    FlashSize = 4,
}

impl Request<'_> {
    fn bytes(self) -> Vec<u8> {
        let mut bytes = match self {
            Self::Sync => vec![0x21],
            Self::Device(property) => vec![0x22, property as u8],
            Self::Chip => vec![0x2c],
            Self::Erase => vec![0x23],
            Self::Program(block) => [&[0x27, block.len() as u8], block].concat(),
            Self::Crc => vec![0x29],
            Self::VerifySignature => vec![0x39],
            Self::Boot => vec![0x30],
        };
        bytes.push(END_OF_COMMAND);
        bytes
    }

    fn activity(self) -> &'static str {
        match self {
            Self::Sync | Self::Device(_) | Self::Chip => "identifying the bootloader",
            Self::Erase => "erasing",
            Self::Program(_) => "programming",
            Self::Crc => "reading the CRC",
            Self::VerifySignature => "verifying the signature",
            Self::Boot => "booting",
        }
    }

    async fn step<T>(self, io: impl Future<Output = io::Result<T>>) -> Result<T, Failure> {
        let done = within(self.limit(), self.activity(), io).await?;
        done.map_err(|error| Failure::Lost(self.activity(), error))
    }

    fn limit(self) -> Duration {
        Duration::from_millis(match self {
            // These are also how a port is probed, so silence must not cost much.
            Self::Sync | Self::Device(_) | Self::Chip => 500,
            Self::Boot => 1000,
            Self::VerifySignature => 3000,
            Self::Program(_) => 5000,
            // Both go over the whole flash. An erase usually takes 15 s.
            Self::Crc => 10_000,
            Self::Erase => 60_000,
        })
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Silent(#[from] Stall),
    #[error("the port was lost while {0} ({1})")]
    Lost(&'static str, io::Error),
    #[error("{0} failed: the bootloader {1}")]
    Refused(&'static str, &'static str),
}

/// The stream is never flushed: on a serial port that blocks the thread until a wedged board reads.
pub struct Exchange<W>(pub W);

impl<W: AsyncRead + AsyncWrite + Unpin> Exchange<W> {
    /// Gets both ends to the start of a command, whatever an earlier host left half done.
    pub async fn resync(&mut self) -> Result<(), Failure> {
        let drain = async {
            // Zeros fill up a block that was cut off, and are no command themselves.
            self.0.write_all(&[0; BLOCK_BYTES + 4]).await?;
            while let Ok(read) = timeout(QUIET, self.0.read(&mut [0; 512])).await {
                if read? == 0 {
                    return Err(io::ErrorKind::UnexpectedEof.into());
                }
            }
            Ok(())
        };
        // Running firmware never falls quiet, and so runs into the limit.
        Request::Sync.step(drain).await
    }

    pub async fn command(&mut self, request: Request<'_>) -> Result<(), Failure> {
        self.send(request).await?;
        self.reply(request, &mut []).await
    }

    pub async fn word(&mut self, request: Request<'_>) -> Result<u32, Failure> {
        let mut word = [0; 4];
        self.send(request).await?;
        self.reply(request, &mut word).await?;
        Ok(u32::from_le_bytes(word))
    }

    pub async fn send(&mut self, request: Request<'_>) -> Result<(), Failure> {
        // In one write: the terminator has only 2 ms to follow.
        request.step(self.0.write_all(&request.bytes())).await
    }

    pub async fn reply(&mut self, request: Request<'_>, data: &mut [u8]) -> Result<(), Failure> {
        let mut status = [0; 2];
        let read = async {
            self.0.read_exact(data).await?;
            self.0.read_exact(&mut status).await
        };
        request.step(read).await?;
        let objection = match status {
            [IN_SYNC, OK] => return Ok(()),
            [IN_SYNC, 0x11] => "reports that it did not work",
            [IN_SYNC, 0x13] => "calls the request invalid",
            [IN_SYNC, 0x14] => "does not support this revision of the chip",
            _ => "is out of sync",
        };
        Err(Failure::Refused(request.activity(), objection))
    }
}
