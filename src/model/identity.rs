//! Which board was tested, on which firmware.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use super::Release;
use crate::text;

/// What a board says about itself. Without a shell, only the first three fields are known.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Identity {
    pub guid: Guid,
    pub git_hash: String,
    pub version: Option<FirmwareVersion>,
    pub hw_arch: Option<String>,
    pub os_version: Option<String>,
    pub variant: Option<String>,
    pub build_time: Option<String>,
    /// Our own virtual board, whose results say nothing about any hardware.
    #[serde(rename = "virtual")]
    pub is_virtual: bool,
}

/// A processor's id: 36 hex digits, as `ver all` prints them.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Guid(String);

impl Guid {
    pub fn from_bytes(bytes: [u8; 18]) -> Self {
        Self(hex::encode(bytes))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

#[cfg(test)]
impl From<&str> for Guid {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl Display for Guid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// PX4's version in its own words, such as `Release 1.15.4 (17761535)`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FirmwareVersion(String);

impl FirmwareVersion {
    pub fn new(printed: &str) -> Self {
        Self(text::one_line(printed))
    }

    /// A build from an untagged fork says 0.0.0, which is no release.
    pub fn release(&self) -> Option<Release> {
        self.0.split_whitespace().find_map(|word| {
            let mut numbers = word.split('.').map(|number| number.parse().ok());
            let major = numbers.next()??;
            let minor = numbers.next()??;
            let patch = numbers.next()??;
            (major > 0).then_some(Release { major, minor, patch })
        })
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// How the firmware under test came to be on the board.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Firmware {
    /// In px4bench's words, as `firmware.json` has it.
    pub source: String,
    /// Of the image, if this run flashed one.
    pub image_sha256: Option<String>,
}
