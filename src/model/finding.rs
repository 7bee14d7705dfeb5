//! What tests find out.

use std::fmt::{self, Display};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// How one test ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Pass,
    /// The board is at fault.
    Fail,
    Skip,
    Cancelled,
    /// The host or the tool is at fault, so there is no verdict.
    Error,
}

impl Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "PASS",
            Self::Fail => "FAIL",
            Self::Skip => "SKIP",
            Self::Cancelled => "CANCEL",
            Self::Error => "ERROR",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestResult {
    pub test: String,
    pub outcome: Outcome,
    /// Why it did not pass; empty if it did.
    pub reason: String,
    pub seconds: f64,
}

/// One named judgement of the board.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub passed: bool,
    pub detail: String,
    /// The saved output that the judgement rests on.
    pub evidence: Option<PathBuf>,
}

/// A check that would have failed, and that the profile has made a warning.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tolerated {
    pub name: String,
    pub detail: String,
    /// In the profile's words.
    pub reason: String,
}

impl Display for Tolerated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, detail, reason } = self;
        write!(f, "{name}: {detail} (the profile makes this a warning: {reason})")
    }
}

/// One way in which a run's test differs from what its profile says.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Override {
    pub test: String,
    /// The option or the check; `None` for the test as a whole.
    pub subject: Option<String>,
    pub detail: String,
    /// A board could pass with it, and fail without.
    pub loosens: bool,
}

impl Display for Override {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { test, subject, detail, .. } = self;
        match subject {
            Some(subject) => write!(f, "{test}/{subject}: {detail}"),
            None => write!(f, "{test}: {detail}"),
        }
    }
}

/// What the running test is doing. It is sampled by the screen, not logged.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Progress {
    pub label: String,
    /// From 0 to 1, where the end is known.
    pub fraction: Option<f64>,
}
