//! Profiles: which tests run, in what order, with which options, and which may not skip.
//!
//! Consent to arm, to delete old logs or to run programs on the host is given on the command line,
//! and has no place in a profile.

mod checks;
mod file;
pub mod overrides;
mod patterns;
mod serial_pattern;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use self::serial_pattern::SerialPattern;
use crate::harness::{Needs, PlannedTest};
use crate::text::{self, Document, InputError};

/// Each one's name and text.
pub const BUILT_IN: [(&str, &str); 5] = [
    ("quick", include_str!("../../profiles/quick.ron")),
    ("release", include_str!("../../profiles/release.ron")),
    ("end-of-line", include_str!("../../profiles/end-of-line.ron")),
    ("soak", include_str!("../../profiles/soak.ron")),
    ("bring-up", include_str!("../../profiles/bring-up.ron")),
];

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "PathBuf", into = "PathBuf")]
pub struct Profile {
    /// Of a built-in profile, or the path of a file.
    pub name: String,
    /// Of its text, with LF for its line ends.
    pub sha256: String,
    pub tests: Vec<PlannedTest>,
    pub stop_on_fail: bool,
    pub serial_pattern: Option<SerialPattern>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadProfile {
    #[error("`{typed}` is neither a file nor a built-in profile; the nearest is `{nearest}`")]
    Unknown { typed: String, nearest: &'static str },
    #[error(transparent)]
    InputError(#[from] InputError),
}

impl TryFrom<PathBuf> for Profile {
    type Error = BadProfile;

    fn try_from(name_or_file: PathBuf) -> Result<Self, BadProfile> {
        Self::load(&name_or_file)
    }
}

impl From<Profile> for PathBuf {
    fn from(profile: Profile) -> Self {
        profile.name.into()
    }
}

impl Profile {
    /// A built-in name comes first, so it means the same in every folder.
    pub fn load(name_or_file: &Path) -> Result<Self, BadProfile> {
        let typed = name_or_file.to_string_lossy();
        if let Some(profile) = Self::built_in(&typed) {
            return Ok(profile?);
        }
        let is_bare_name = !typed.contains(['.', '/', '\\']);
        if is_bare_name && !name_or_file.exists() {
            let nearest = text::nearest(&typed, BUILT_IN.map(|(name, _)| name)).unwrap_or_default();
            return Err(BadProfile::Unknown { typed: text::one_line(&typed), nearest });
        }
        Ok(file::parse(&typed, &Document::read(name_or_file)?)?)
    }

    pub fn built_in(name: &str) -> Option<Result<Self, InputError>> {
        let wanted = name.trim().to_lowercase().replace('_', "-");
        let (name, text) = BUILT_IN.into_iter().find(|(name, _)| *name == wanted)?;
        Some(file::parse(name, &Document::new(name, text)))
    }

    /// A test that needs a second link drops out when there is none, unless it is required.
    pub fn queue(&self, has_second_link: bool) -> Vec<PlannedTest> {
        let stays = |test: &&PlannedTest| {
            has_second_link || test.required || !test.kind.needs.contains(Needs::SECOND_LINK)
        };
        self.tests.iter().filter(stays).cloned().collect()
    }
}
