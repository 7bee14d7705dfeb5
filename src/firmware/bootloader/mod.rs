//! Flashes an image through PX4's bootloader or ArduPilot's, which speak one protocol.

mod exchange;
#[cfg(test)]
mod tests;

use std::fmt::{self, Display};

use exchange::{BLOCK_BYTES, Exchange, Failure, Property, Request};
use tokio::io::{AsyncRead, AsyncWrite};

use super::Image;
use crate::model::BenchError;
use crate::protocol::PX4_CRC32;

/// The first that can report a CRC.
const OLDEST_PROTOCOL: u32 = 3;
/// A larger figure is a garbled reply.
const MAX_FLASH_BYTES: usize = 64 << 20;
/// Early fmu-v2 chips corrupt their second megabyte, and bootloaders before protocol 5 cannot
/// tell which chip they run on (`Tools/px4_uploader.py`).
const FMU_V2: u32 = 9;
const FMU_V2_SAFE_BYTES: usize = 1_032_192;
/// The low 12 bits of an STM32H74x's or H75x's id code.
const STM32H7: u32 = 0x450;
const BOOT_ATTEMPTS: usize = 3;

/// What a flash is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Erasing,
    Programming { done: usize, total: usize },
    Verifying,
}

/// A bootloader that has answered, and now waits until it is told to boot.
pub struct Bootloader<W> {
    exchange: Exchange<W>,
    protocol: u32,
    board_id: u32,
    flash_bytes: usize,
    /// How many blocks may await their reply at once.
    window: usize,
}

impl<W: AsyncRead + AsyncWrite + Unpin> Bootloader<W> {
    /// Fails in about a second if there is no bootloader on `wire`. Running firmware takes no harm.
    pub async fn greet(wire: W) -> Result<Self, BenchError> {
        let mut exchange = Exchange(wire);
        exchange.resync().await?;
        exchange.command(Request::Sync).await?;
        let protocol = exchange.word(Request::Device(Property::Protocol)).await?;
        let chip = if protocol >= 5 { exchange.word(Request::Chip).await.ok() } else { None };
        // On USB, H7 bootloaders buffer two whole requests (each board's
        // `nuttx-config/bootloader/defconfig`). Others may buffer one, and drop the rest.
        let window = if chip.is_some_and(|id| id & 0xfff == STM32H7) { 2 } else { 1 };
        // A refusal of that question would have undone the first sync.
        exchange.command(Request::Sync).await?;
        let board_id = exchange.word(Request::Device(Property::BoardId)).await?;
        let flash_bytes = exchange.word(Request::Device(Property::FlashSize)).await? as usize;
        if flash_bytes > MAX_FLASH_BYTES {
            return Err(BenchError::Board(format!(
                "the bootloader claims {flash_bytes} bytes of flash"
            )));
        }
        Ok(Self { exchange, protocol, board_id, flash_bytes, window })
    }

    /// Whether there is a bootloader on `wire`. Unlike a greeting, this does not keep it from
    /// starting its firmware when its time is up.
    pub async fn is_on(wire: W) -> bool {
        let mut exchange = Exchange(wire);
        exchange.resync().await.is_ok() && exchange.command(Request::Sync).await.is_ok()
    }

    pub fn board_id(&self) -> u32 {
        self.board_id
    }

    /// Why this board cannot take `image`, if it cannot.
    pub fn objection(&self, image: &Image) -> Option<String> {
        let Self { protocol, board_id, .. } = *self;
        let size = image.flash.len();
        let room = self.flash_bytes;
        Some(if image.board_id != board_id {
            format!(
                "firmware board_id {} does not match the bootloader's {board_id}",
                image.board_id
            )
        } else if protocol < OLDEST_PROTOCOL {
            format!("bootloader protocol {protocol} is too old to verify a flash; update it")
        } else if size > room {
            format!("the image has {size} bytes and the board has room for {room}")
        } else if board_id == FMU_V2 && protocol < 5 && size > FMU_V2_SAFE_BYTES {
            format!(
                "the image has {size} bytes, and with this old bootloader only \
                 {FMU_V2_SAFE_BYTES} are safe; update the bootloader or use px4_fmu-v2"
            )
        } else {
            return None;
        })
    }

    /// Erases, programs, verifies and boots.
    ///
    /// The bootloader holds back the first word until it is told to boot, so a failure or a kill
    /// at any point before that leaves the board in its bootloader, ready for another try.
    pub async fn flash(
        mut self,
        image: &Image,
        mut report: impl FnMut(Step),
    ) -> Result<(), BenchError> {
        if let Some(objection) = self.objection(image) {
            return Err(BenchError::Board(objection));
        }
        report(Step::Erasing);
        self.exchange.command(Request::Erase).await?;
        let mut done = 0;
        let total = image.flash.len();
        let programmed = self.program(&image.flash, |bytes| {
            done += bytes;
            report(Step::Programming { done, total });
        });
        programmed.await.map_err(|failure| match failure {
            Failure::Silent(stall) => stall.reached(format!("{done} of {total} bytes")).into(),
            _ => BenchError::Board(format!("{failure} after {done} of {total} bytes")),
        })?;
        report(Step::Verifying);
        self.verify(image).await?;
        self.boot().await
    }

    /// Starts the firmware that was running before we rebooted the board.
    ///
    /// Never call this on a bootloader that was found waiting: it may hold the first words of an
    /// unfinished flash. ArduPilot's commits them at any request to boot, whatever came before
    /// (`Tools/AP_Bootloader/bl_protocol.cpp` in its source), and PX4's does after a bad CRC.
    pub async fn resume_firmware(mut self) -> Result<(), BenchError> {
        self.boot().await
    }

    /// A block is never sent twice: the address moves on by itself.
    async fn program(
        &mut self,
        flash: &[u8],
        mut stored: impl FnMut(usize),
    ) -> Result<(), Failure> {
        let mut unsent = flash.chunks(BLOCK_BYTES);
        for (index, block) in flash.chunks(BLOCK_BYTES).enumerate() {
            for ahead in unsent.by_ref().take(if index == 0 { self.window } else { 1 }) {
                self.exchange.send(Request::Program(ahead)).await?;
            }
            self.exchange.reply(Request::Program(block), &mut []).await?;
            stored(block.len());
        }
        Ok(())
    }

    async fn verify(&mut self, image: &Image) -> Result<(), BenchError> {
        let mut whole_flash = image.flash.clone();
        whole_flash.resize(self.flash_bytes, 0xff);
        let expected = PX4_CRC32.checksum(&whole_flash);
        let reported = self.exchange.word(Request::Crc).await?;
        if reported != expected {
            return Err(BenchError::Board(format!(
                "CRC mismatch: the flash has {reported:#010x} and the image {expected:#010x}"
            )));
        }
        if image.is_signed {
            match self.exchange.command(Request::VerifySignature).await {
                // A bootloader without secure boot does not know the request.
                Ok(()) | Err(Failure::Silent(_)) => {}
                Err(failure) => return Err(failure.into()),
            }
        }
        Ok(())
    }

    async fn boot(&mut self) -> Result<(), BenchError> {
        let mut attempts = 1..BOOT_ATTEMPTS;
        loop {
            match self.exchange.command(Request::Boot).await {
                // The port can vanish before the reply is out.
                Ok(()) | Err(Failure::Lost(..)) => return Ok(()),
                Err(Failure::Silent(_)) if attempts.next().is_some() => {}
                Err(failure) => return Err(failure.into()),
            }
        }
    }
}

impl<W> Display for Bootloader<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { protocol, board_id, flash_bytes, .. } = self;
        write!(f, "protocol {protocol}, board_id {board_id}, {flash_bytes} bytes of flash")
    }
}

impl From<Failure> for BenchError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Silent(stall) => stall.into(),
            _ => Self::board(failure),
        }
    }
}
