//! The serial bootloader, protocol revision 5 (`platforms/nuttx/src/bootloader/common/bl.c`).
//! ArduPilot's (`Tools/AP_Bootloader/bl_protocol.cpp` in its source) differs where noted.

use std::time::Duration;

use super::firmware::System;
use super::{CRC32, Defect, Quirk};

const REVISION: u32 = 5;
pub const BOARD_ID: u32 = 53;
const FLASH_BYTES: usize = 1_966_080;
const STALL_AT_BYTES: usize = 64 * 1024;
/// A request whose rest takes longer than this is forgotten.
const REQUEST_TIMEOUT: Duration = Duration::from_millis(100);
/// Lets the reply to BOOT out before USB goes away.
const BOOT_DELAY: Duration = Duration::from_millis(100);

const GET_SYNC: u8 = 0x21;
const GET_DEVICE: u8 = 0x22;
const CHIP_ERASE: u8 = 0x23;
const PROG_MULTI: u8 = 0x27;
const GET_CRC: u8 = 0x29;
const GET_OTP: u8 = 0x2a;
const GET_SN: u8 = 0x2b;
const GET_CHIP: u8 = 0x2c;
const GET_CHIP_DES: u8 = 0x2e;
const GET_VERSION: u8 = 0x2f;
const BOOT: u8 = 0x30;
const END: u8 = 0x20;
const OK: [u8; 2] = [0x12, 0x10];
const INVALID: [u8; 2] = [0x12, 0x13];
/// ArduPilot's wants to have been asked for its revision, the board id and the flash size.
const ARDUPILOT_ITEMS: u8 = 0b1011;

pub fn is_ardupilots(system: &System) -> bool {
    system.is(Quirk::ArdupilotBootloader) || system.has(Defect::RunsArdupilot)
}

pub struct Bootloader {
    leave_at: Option<Duration>,
    unread: Vec<u8>,
    heard_at: Duration,
    handshake: Handshake,
    /// What has been programmed since the erase.
    image: Option<Vec<u8>>,
}

/// The requests that an erase and a boot must follow. In PX4's, an invalid request wipes it.
#[derive(Default)]
struct Handshake {
    synced: bool,
    /// A bit for each item of GET_DEVICE.
    items: u8,
    checked: bool,
}

impl Handshake {
    fn is_complete(&self, system: &System) -> bool {
        let is_enough = if is_ardupilots(system) {
            self.items & ARDUPILOT_ITEMS == ARDUPILOT_ITEMS
        } else {
            self.items != 0
        };
        self.synced && is_enough
    }
}

impl Bootloader {
    pub fn new(leave_at: Option<Duration>) -> Self {
        let handshake = Handshake::default();
        Self { leave_at, unread: Vec::new(), heard_at: Duration::ZERO, handshake, image: None }
    }

    pub fn is_leaving(&self, now: Duration) -> bool {
        self.leave_at.is_some_and(|at| now >= at)
    }

    /// The replies to the requests that `bytes` complete.
    pub fn receive(&mut self, bytes: &[u8], now: Duration, system: &mut System) -> Vec<u8> {
        if now > std::mem::replace(&mut self.heard_at, now) + REQUEST_TIMEOUT {
            self.unread.clear();
        }
        self.unread.extend_from_slice(bytes);
        let mut replies = Vec::new();
        while let Some(request) = self.next_request() {
            let programmed = self.image.as_ref().map_or(0, Vec::len);
            if system.has(Defect::BootloaderStalls) && programmed >= STALL_AT_BYTES {
                continue;
            }
            if let Some(data) = self.answer(&request, now, system) {
                replies.extend(data.into_iter().chain(OK));
            } else {
                if !is_ardupilots(system) {
                    self.handshake = Handshake::default();
                }
                replies.extend(INVALID);
            }
        }
        replies
    }

    fn next_request(&mut self) -> Option<Vec<u8>> {
        loop {
            let arguments = match *self.unread.first()? {
                GET_SYNC | CHIP_ERASE | GET_CRC | GET_CHIP | GET_CHIP_DES | GET_VERSION | BOOT => 0,
                GET_DEVICE => 1,
                GET_OTP | GET_SN => 4,
                PROG_MULTI => 1 + usize::from(*self.unread.get(1)?),
                _ => {
                    self.unread.remove(0);
                    continue;
                }
            };
            let length = arguments + 2;
            return (self.unread.len() >= length).then(|| self.unread.drain(..length).collect());
        }
    }

    /// The data of the reply, or `None` for an invalid request.
    fn answer(&mut self, request: &[u8], now: Duration, system: &mut System) -> Option<Vec<u8>> {
        let word = |value: u32| Some(value.to_le_bytes().to_vec());
        let text = |text: &str| Some([&word(text.len() as u32)?, text.as_bytes()].concat());
        match *request {
            [GET_SYNC, END] => self.handshake.synced = true,
            [GET_DEVICE, item @ 1..=4, END] => {
                self.handshake.items |= 1 << (item - 1);
                self.leave_at = self.leave_at.filter(|_| !self.handshake.is_complete(system));
                let items = [REVISION, BOARD_ID, 0, FLASH_BYTES as u32];
                return word(*items.get(usize::from(item) - 1)?);
            }
            [CHIP_ERASE, END] if self.handshake.is_complete(system) => {
                self.handshake.checked = false;
                self.image = Some(Vec::new());
                system.flash.erase();
            }
            [PROG_MULTI, _, ref block @ .., END] => self.program(block, system)?,
            [GET_CRC, END] => {
                self.handshake.checked = true;
                let mut flash = self.image.clone().unwrap_or_default();
                flash.resize(FLASH_BYTES, 0xff);
                return word(CRC32.checksum(&flash));
            }
            [GET_OTP, _, _, _, _, END] => return word(0),
            [GET_SN, offset @ 0..=8, 0, 0, 0, END] => {
                return Some(
                    system.guid.iter().skip(6 + usize::from(offset)).take(4).copied().collect(),
                );
            }
            [GET_CHIP, END] => return word(0x2003_6450),
            [GET_CHIP_DES, END] => return text("STM32H7[4|5]xxx,V"),
            [GET_VERSION, END] => return text("virtual"),
            [BOOT, END] => self.boot(now, system)?,
            _ => return None,
        }
        Some(Vec::new())
    }

    fn program(&mut self, block: &[u8], system: &System) -> Option<()> {
        let image = self.image.as_mut()?;
        if !block.len().is_multiple_of(4) || image.len() + block.len() > FLASH_BYTES {
            return None;
        }
        let is_first = image.is_empty();
        image.extend_from_slice(block);
        if is_first && system.has(Defect::BootloaderBadCrc) {
            *image.last_mut()? ^= 1;
        }
        Some(())
    }

    /// An image's first word is written only now, so until now the flash counts as erased.
    /// ArduPilot's writes it however little of the image has come.
    fn boot(&mut self, now: Duration, system: &mut System) -> Option<()> {
        if let Some(image) = self.image.as_ref().filter(|image| !image.is_empty()) {
            (self.handshake.checked || is_ardupilots(system)).then_some(())?;
            system.flash.erased = false;
            if let Some(hash) = named_hash(image).filter(|_| !system.has(Defect::BootsOldImage)) {
                system.flash.git_hash = hash;
            }
        }
        self.leave_at = (!system.flash.erased).then_some(now + BOOT_DELAY);
        Some(())
    }
}

/// No image is ever run, but one that holds `git-hash:` and 40 hex digits sets the board's hash.
fn named_hash(image: &[u8]) -> Option<[u8; 20]> {
    const LABEL: &[u8] = b"git-hash:";
    image.windows(LABEL.len() + 40).find_map(|window| {
        let mut hash = [0; 20];
        hex::decode_to_slice(window.strip_prefix(LABEL)?, &mut hash).ok().map(|()| hash)
    })
}
