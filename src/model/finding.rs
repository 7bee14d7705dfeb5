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

/// A figure, with the limits that it was held to, if any.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    pub name: String,
    pub value: f64,
    pub unit: String,
    pub min: Option<f64>,
    pub max: Option<f64>,
}

impl Measurement {
    pub fn new(name: impl Display, value: f64, unit: &str) -> Self {
        Self { name: name.to_string(), value, unit: unit.to_owned(), min: None, max: None }
    }

    #[must_use]
    pub fn at_least(self, min: f64) -> Self {
        Self { min: Some(min), ..self }
    }

    #[must_use]
    pub fn at_most(self, max: f64) -> Self {
        Self { max: Some(max), ..self }
    }

    pub fn is_within_limits(&self) -> bool {
        self.value.is_finite()
            && self.min.is_none_or(|min| self.value >= min)
            && self.max.is_none_or(|max| self.value <= max)
    }
}

/// The value, and what it is held to.
impl Display for Measurement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("{} {}", self.value, self.unit).trim_end())?;
        match (self.min, self.max) {
            (Some(min), Some(max)) if min < max => write!(f, ", limits {min} to {max}"),
            (Some(only), Some(_)) => write!(f, ", must be {only}"),
            (Some(min), None) => write!(f, ", limit {min} or more"),
            (None, Some(max)) => write!(f, ", limit {max} or less"),
            (None, None) => Ok(()),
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
