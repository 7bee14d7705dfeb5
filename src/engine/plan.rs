//! What a run is to do.

use std::path::PathBuf;
use std::time::Duration;

use crate::harness::{Permissions, PlannedTest};
use crate::jobs::preflight::Gate;
use crate::profile::SerialPattern;

#[derive(Clone, Debug)]
pub struct Plan {
    pub kind: RunKind,
    pub tests: Vec<PlannedTest>,
    pub profile: Option<String>,
    /// The profile's.
    pub serial_pattern: Option<SerialPattern>,
    /// The profile's queue, before flags or the console changed it.
    pub prescribed: Vec<PlannedTest>,
    /// The board's serial number, for the reports.
    pub serial: Option<String>,
    pub permissions: Permissions,
    pub report_dir: PathBuf,
    /// Without one, a test is stopped only when it makes no progress.
    pub per_test_timeout: Option<Duration>,
    pub stop_on_fail: bool,
    /// Starts the queue again each time that it ends without a failure.
    pub repeat_until_failure: bool,
}

#[derive(Clone, Debug)]
pub enum RunKind {
    /// The firmware gate, then the queue.
    Suite(Gate),
    /// One test, as px4bench's script of that name runs it: no gate, and one folder.
    Single,
}
