//! Requests and replies of PX4's bootloader (`platforms/nuttx/src/bootloader/common/bl.c`).

use std::io;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::timeout;

use crate::model::{Deadline, Stall, within};

const END_OF_COMMAND: u8 = 0x20;
const IN_SYNC: u8 = 0x12;
const OK: u8 = 0x10;
/// The most that one request can program.
pub const BLOCK_BYTES: usize = 252;
/// Input that pauses this long has ended.
const QUIET: Duration = Duration::from_millis(40);
/// Running firmware never falls quiet.
const DRAIN_LIMIT: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, Debug)]
pub enum Request<'a> {
    Sync,
    Device(Property),
    Erase,
    Program(&'a [u8]),
    Crc,
    VerifySignature,
    Boot,
}

#[derive(Clone, Copy, Debug)]
pub enum Property {
    /// No bootloader has this one.
    Undefined = 0,
    Protocol = 1,
    BoardId = 2,
    FlashSize = 4,
}

impl Request<'_> {
    fn bytes(self) -> Vec<u8> {
        let mut bytes = match self {
            Self::Sync => vec![0x21],
            Self::Device(property) => vec![0x22, property as u8],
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
            Self::Sync | Self::Device(_) => "identifying the bootloader",
            Self::Erase => "erasing",
            Self::Program(_) => "programming",
            Self::Crc => "reading the CRC",
            Self::VerifySignature => "verifying the signature",
            Self::Boot => "booting",
        }
    }

    fn limit(self) -> Duration {
        Duration::from_millis(match self {
            // These are also how a port is probed, so silence must not cost much.
            Self::Sync | Self::Device(_) => 500,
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
    pub async fn settle(&mut self) -> Result<(), Failure> {
        let activity = Request::Sync.activity();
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
        within(DRAIN_LIMIT, activity, drain).await?.map_err(|error| Failure::Lost(activity, error))
    }

    pub async fn command(&mut self, request: Request<'_>) -> Result<(), Failure> {
        self.ask(request, &mut []).await
    }

    pub async fn word(&mut self, request: Request<'_>) -> Result<u32, Failure> {
        let mut word = [0; 4];
        self.ask(request, &mut word).await?;
        Ok(u32::from_le_bytes(word))
    }

    async fn ask(&mut self, request: Request<'_>, data: &mut [u8]) -> Result<(), Failure> {
        let (activity, deadline) = (request.activity(), Deadline::after(request.limit()));
        let mut status = [0; 2];
        let exchange = async {
            // In one write: the terminator has only 2 ms to follow.
            self.0.write_all(&request.bytes()).await?;
            self.0.read_exact(data).await?;
            self.0.read_exact(&mut status).await
        };
        let answered = deadline.wait(exchange).await.ok_or_else(|| deadline.stall(activity))?;
        answered.map_err(|error| Failure::Lost(activity, error))?;
        let objection = match status {
            [IN_SYNC, OK] => return Ok(()),
            [IN_SYNC, 0x11] => "reports that it did not work",
            [IN_SYNC, 0x13] => "calls the request invalid",
            [IN_SYNC, 0x14] => "does not support this revision of the chip",
            _ => "is out of sync",
        };
        Err(Failure::Refused(activity, objection))
    }
}
