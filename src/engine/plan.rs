//! What a run is to do.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_with::{DurationSecondsWithFrac, TryFromInto, serde_as};

use super::command::TestRequest;
use crate::harness::{Permissions, PlannedTest};
use crate::jobs::preflight::Gate;
use crate::model::Production;
use crate::profile::{Profile, SerialPattern};

#[serde_as]
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    pub kind: RunKind,
    #[serde_as(as = "Vec<TryFromInto<TestRequest>>")]
    pub tests: Vec<PlannedTest>,
    pub report_dir: PathBuf,
    /// The reports list each way in which `tests` differ from it.
    pub profile: Option<Profile>,
    /// The board's serial number, for the reports.
    pub serial: Option<String>,
    /// The board's place on a line, or its name in a bench file.
    pub slot: Option<String>,
    #[serde(default)]
    pub production: Production,
    /// A run, or a folder of runs. Anything that has got worse since then fails this one.
    pub baseline: Option<PathBuf>,
    #[serde(default)]
    pub permissions: Permissions,
    /// Without one, a test is stopped only when it makes no progress.
    #[serde_as(as = "Option<DurationSecondsWithFrac<f64>>")]
    pub per_test_timeout: Option<Duration>,
    #[serde(default)]
    pub stop_on_fail: bool,
    /// Starts the queue again each time that it ends without a failure.
    #[serde(default)]
    pub repeat_until_failure: bool,
    /// Nobody chose the order, so a later test may use the time that the first would wait.
    #[serde(default)]
    pub may_reorder: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunKind {
    /// The firmware gate, then the queue.
    Suite(Gate),
    /// One test, as px4bench's script of that name runs it: no gate, and one folder.
    Single,
}

impl Plan {
    pub fn new(kind: RunKind, tests: Vec<PlannedTest>, report_dir: PathBuf) -> Self {
        Self {
            kind,
            tests,
            report_dir,
            profile: None,
            serial: None,
            slot: None,
            production: Production::default(),
            baseline: None,
            permissions: Permissions::default(),
            per_test_timeout: None,
            stop_on_fail: false,
            repeat_until_failure: false,
            may_reorder: false,
        }
    }

    pub fn profile_name(&self) -> Option<&str> {
        self.profile.as_ref().map(|profile| profile.name.as_str())
    }

    pub fn serial_pattern(&self) -> Option<&SerialPattern> {
        self.profile.as_ref()?.serial_pattern.as_ref()
    }
}
