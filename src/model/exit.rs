//! Exit codes. They are stable across releases.

use serde::{Deserialize, Serialize};

/// How a run, or any other job of the program, ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    Passed = 0,
    /// A check failed.
    Failed = 1,
    /// Usage or set-up: nothing was tested.
    Setup = 2,
    /// The tool or the host broke in mid-run, so there is no verdict.
    Error = 3,
    /// Nothing failed, but the board is not as it was found.
    Unrestored = 4,
    /// Nothing but skips.
    Skipped = 75,
    Interrupted = 130,
}

impl From<Exit> for std::process::ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}
