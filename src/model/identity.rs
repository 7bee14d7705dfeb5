//! Which board was tested, on which firmware.

use serde::{Deserialize, Serialize};

/// What a board says about itself. Without a shell, only the first three fields are known.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Identity {
    /// 36 hex digits, as `ver all` prints them.
    pub guid: String,
    pub git_hash: String,
    pub version: Option<String>,
    pub hw_arch: Option<String>,
    pub os_version: Option<String>,
    pub variant: Option<String>,
    pub build_time: Option<String>,
    /// Our own virtual board, whose results say nothing about any hardware.
    #[serde(rename = "virtual")]
    pub is_virtual: bool,
}

/// How the firmware under test came to be on the board.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Firmware {
    /// In px4bench's words, as `firmware.json` has it.
    pub source: String,
    /// Of the image, if this run flashed one.
    pub image_sha256: Option<String>,
}
