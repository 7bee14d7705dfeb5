//! What a ULog holds, as people read it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LogReport {
    /// Labels and values.
    pub facts: Vec<(String, String)>,
    pub charts: Vec<Chart>,
    /// Changes of mode, of arming and of failsafe.
    pub modes: Vec<LogLine>,
    pub messages: Vec<LogLine>,
}

impl LogReport {
    /// Each under its heading.
    pub fn timelines(&self) -> [(&'static str, &[LogLine]); 2] {
        [("Mode changes", &self.modes), ("Messages", &self.messages)]
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Chart {
    pub title: String,
    pub unit: String,
    /// Its points are east and north, and not seconds and a value.
    pub is_map: bool,
    pub lines: Vec<(String, Vec<[f64; 2]>)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogLine {
    /// From the start of the log.
    pub seconds: f64,
    pub severity: Severity,
    pub text: String,
}

/// As MAVLink and ULog count it: 0 is an emergency, and 7 is debugging.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Severity(pub u8);

impl Severity {
    pub const WARNING: Self = Self(4);
    pub const INFO: Self = Self(6);
    pub const DEBUG: Self = Self(7);

    pub fn is_warning_or_worse(self) -> bool {
        self <= Self::WARNING
    }

    pub fn word(self) -> &'static str {
        match self.0 {
            0..=3 => "ERROR",
            4 => "WARN",
            5 | 6 => "INFO",
            _ => "DEBUG",
        }
    }
}
