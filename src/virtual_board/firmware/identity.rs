//! Who the board says it is, in the shell and over MAVLink alike.

use mavlink::dialects::common::{AUTOPILOT_VERSION_DATA, MavProtocolCapability};

use super::System;
use crate::virtual_board::Release;
use crate::virtual_board::wire::padded;

pub const HW_ARCH: &str = "FMUBENCH_VIRTUAL";
const NUTTX_VERSION: u32 = 0x0b00_00ff;

pub struct Flash {
    pub git_hash: [u8; 20],
    /// Whether there is no image to boot.
    pub erased: bool,
    pub erases: u32,
}

impl Flash {
    pub fn new() -> Self {
        // Reads 0123456789abcdef0123456789abcdef01234567.
        let git_hash = padded(0x0123_4567_89ab_cdef_u64.to_be_bytes().into_iter().cycle());
        Self { git_hash, erased: false, erases: 0 }
    }

    pub fn erase(&mut self) {
        self.erased = true;
        self.erases += 1;
    }
}

pub fn guid(instance: u8) -> [u8; 18] {
    padded([0, 6, 0, 0, 0, 0].into_iter().chain(*b"fmubench-vb").chain([instance]))
}

impl System {
    fn version(&self) -> (&'static str, u32) {
        match self.config.release {
            Release::V1_14 => ("Release 1.14.3", 0x010e_03ff),
            Release::V1_15 => ("Release 1.15.4", 0x010f_04ff),
            Release::V1_16 => ("Release 1.16.0", 0x0110_00ff),
            Release::V1_18 => ("1.18.0 40", 0x0112_0040),
        }
    }

    /// The text of `ver all`, which also opens the boot log.
    pub fn ver_all(&self) -> String {
        let (version, number) = self.version();
        format!(
            "HW arch: {HW_ARCH}\n\
             PX4 git-hash: {}\n\
             PX4 version: {version} ({number})\n\
             PX4 git-branch: virtual\n\
             OS: NuttX\n\
             OS version: Release 11.0.0 ({NUTTX_VERSION})\n\
             OS git-hash: 89abcdef0123456789abcdef0123456789abcdef\n\
             Build datetime: Aug  6 2026 10:11:12\n\
             Build uri: localhost\n\
             Build variant: default\n\
             Toolchain: GNU GCC, 13.2.1 20231009\n\
             PX4GUID: {}\n\
             MCU: STM32H7[4|5]xxx, rev. V\n",
            hex::encode(self.flash.git_hash),
            hex::encode(self.guid),
        )
    }

    pub fn autopilot_version(&self) -> AUTOPILOT_VERSION_DATA {
        // The hash's first five bytes go out backwards, after three of vendor version.
        let hash = self.flash.git_hash.into_iter().take(5).rev();
        AUTOPILOT_VERSION_DATA {
            capabilities: MavProtocolCapability::MAV_PROTOCOL_CAPABILITY_MISSION_INT
                | MavProtocolCapability::MAV_PROTOCOL_CAPABILITY_FTP
                | MavProtocolCapability::MAV_PROTOCOL_CAPABILITY_PARAM_ENCODE_BYTEWISE
                | MavProtocolCapability::MAV_PROTOCOL_CAPABILITY_MAVLINK2,
            flight_sw_version: self.version().1,
            middleware_sw_version: self.version().1,
            os_sw_version: NUTTX_VERSION,
            flight_custom_version: padded([0; 3].into_iter().chain(hash)),
            uid: u64::from_be_bytes(padded(self.guid.into_iter().skip(10))),
            uid2: self.guid,
            ..Default::default()
        }
    }
}
