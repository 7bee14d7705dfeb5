//! What tests find out.

use std::fmt::{self, Display};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Severity;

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
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub passed: bool,
    pub detail: String,
    /// The saved output that the judgement rests on.
    pub evidence: Option<PathBuf>,
    /// For one that failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub explanation: Option<Box<Explanation>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Explanation {
    /// The few lines that matter, of what the board printed or sent.
    pub evidence: Vec<String>,
    /// The likeliest first.
    pub causes: Vec<String>,
    /// A line for the board's shell, which only reads.
    pub next_command: String,
}

impl Explanation {
    /// As the console, the output and the reports all show it.
    pub fn labelled(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let evidence = self.evidence.iter().map(|line| ("evidence", line.as_str()));
        let causes = self.causes.iter().map(|cause| ("likely cause", cause.as_str()));
        evidence.chain(causes).chain([("try next", self.next_command.as_str())])
    }
}

/// Commander's latest word on arming in the present flight mode.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ArmingReport {
    pub can_arm: bool,
    /// The gravest first. Some are only warnings.
    pub problems: Vec<BoardEvent>,
}

/// One of PX4's events, in the words of the firmware's own metadata.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BoardEvent {
    pub severity: Severity,
    pub text: String,
    pub description: String,
}

impl Display for BoardEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.description.as_str() {
            "" => f.write_str(&self.text),
            description => write!(f, "{} ({description})", self.text),
        }
    }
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
