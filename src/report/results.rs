//! What `results.json` holds. Every other report is made from it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::bounded::Capped;
use super::caveats::{Caveat, Caveats};
use crate::model::Series;
use crate::model::{
    Capabilities, Check, Exit, Firmware, GATE, Identity, LinkId, LogReport, Measurement, Outcome,
    Override, Planned, Production, Tolerated,
};
use crate::text;

pub const RESULTS: &str = "results.json";
pub const FORMAT: &str = "fmubench-results";
pub const VERSION: u32 = 1;
const LARGEST_FILE: u64 = 64 << 20;

/// Times are seconds from the start of the run, and paths are relative to its folder.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Results {
    pub format: String,
    pub version: u32,
    pub tool_version: String,
    /// RFC 3339, in UTC.
    pub started: String,
    pub seconds: f64,
    /// `None` while the run is under way, and for ever if it was killed.
    pub exit: Option<Exit>,
    pub connections: Vec<String>,
    pub profile: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile_sha256: Option<String>,
    #[serde(default, skip_serializing_if = "Production::is_unknown")]
    pub production: Production,
    #[serde(default)]
    pub overrides: Vec<Override>,
    /// The tests that the profile requires, whether or not they are queued.
    #[serde(default)]
    pub required: Vec<String>,
    #[serde(default)]
    pub serial: Option<String>,
    pub identity: Option<Identity>,
    pub firmware: Option<Firmware>,
    #[serde(default)]
    pub capabilities: Option<Capabilities>,
    pub queue: Vec<Planned>,
    pub tests: Vec<TestRecord>,
    /// Early passes and skips of a queue that was repeated many times.
    pub omitted_tests: usize,
    /// What was still to be put back on the board.
    pub unrestored: Vec<String>,
    /// Those that came between tests.
    #[serde(default)]
    pub warnings: Warnings,
    pub links: BTreeMap<LinkId, LinkRecord>,
    pub messages: Capped<Message, 1000>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TestRecord {
    pub test: String,
    pub arguments: Vec<String>,
    pub started: f64,
    pub seconds: f64,
    /// `None` until it ends.
    pub outcome: Option<Outcome>,
    pub reason: String,
    pub checks: Capped<Check, 1000>,
    #[serde(default)]
    pub tolerated: Capped<Tolerated, 1000>,
    #[serde(default)]
    pub untested: Capped<String, 200>,
    #[serde(default)]
    pub warnings: Warnings,
    pub measurements: Capped<Measurement, 10_000>,
    pub series: BTreeMap<String, Series>,
    pub artifacts: Capped<PathBuf, 200>,
    /// What its flight's log holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log: Option<LogReport>,
}

/// Each different one once. They are kept apart so that a talkative board crowds out none of ours.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Warnings {
    pub tool: Capped<String, 200>,
    pub board: Capped<String, 200>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LinkRecord {
    /// Seconds between heartbeats, without those during which the host stood still.
    pub heartbeat_gaps: Series,
    pub reboots: Capped<f64, 1000>,
    pub drops: Capped<f64, 1000>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub t: f64,
    /// `tool`, `event` for one of PX4's, or the link on which the board said it.
    pub source: String,
    pub warning: bool,
    pub text: String,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot read {}: {cause}", path.display())]
pub struct Unreadable {
    path: PathBuf,
    cause: String,
}

impl Results {
    /// `path` is a run's folder, or the `results.json` in it.
    pub fn load(path: &Path) -> Result<Self, Unreadable> {
        #[derive(Deserialize)]
        struct Header {
            format: String,
            version: u32,
        }
        let file = if path.is_dir() { path.join(RESULTS) } else { path.to_owned() };
        let unreadable = |cause: String| Unreadable { path: file.clone(), cause };
        if path.is_dir() && !file.exists() {
            return Err(unreadable("there is none; name a run's `_suite` folder".to_owned()));
        }
        let json = text::read(&file, LARGEST_FILE).map_err(|e| unreadable(e.to_string()))?;
        let malformed = |error| unreadable(format!("it is not a run's {RESULTS}: {error}"));
        let Header { format, version } = serde_json::from_str(&json).map_err(malformed)?;
        if (format.as_str(), version) != (FORMAT, VERSION) {
            return Err(unreadable(format!(
                "it is {format} version {version}, and this fmubench reads {FORMAT} version {VERSION}"
            )));
        }
        serde_json::from_str(&json).map_err(malformed)
    }

    /// The overrides that make this run a lesser test than its profile.
    pub fn loosenings(&self) -> impl Iterator<Item = &Override> {
        self.overrides.iter().filter(|it| it.loosens)
    }

    pub fn is_virtual(&self) -> bool {
        self.identity.as_ref().is_some_and(|identity| identity.is_virtual)
    }

    /// The run in one word, and what that word means.
    pub fn verdict(&self) -> (&'static str, &'static str) {
        match self.exit {
            Some(Exit::Passed) if self.loosenings().next().is_some() => {
                ("PARTIAL", "Every test that ran passed, but the profile asks for more.")
            }
            Some(Exit::Passed) => ("PASS", "Every test that ran passed."),
            Some(Exit::Failed) => ("FAIL", "A check failed."),
            Some(Exit::Setup) => ("NOT RUN", "The run could not start, so nothing was tested."),
            Some(Exit::Error) => ("ERROR", "The tool or the host broke, so there is no verdict."),
            Some(Exit::Unrestored) => ("UNRESTORED", "The board is not as it was found."),
            Some(Exit::Skipped) => ("SKIP", "Every test was skipped."),
            Some(Exit::Interrupted) => ("INTERRUPTED", "The run was stopped before its end."),
            None => ("UNFINISHED", "The run was killed, or is still under way."),
        }
    }

    /// The tests proper, without the firmware gate.
    pub fn suite(&self) -> impl Iterator<Item = &TestRecord> {
        self.tests.iter().filter(|record| record.test != GATE)
    }

    pub fn caveats(&self) -> Caveats {
        let mut caveats = Caveats::of_overrides(&self.overrides);
        for record in &self.tests {
            for (caveat, what) in record.caveats() {
                caveats.add(caveat, Some(&record.test), what);
            }
        }
        self.warnings.caveats().for_each(|(caveat, what)| caveats.add(caveat, None, what));
        caveats
    }

    /// The queued tests that the run never came to.
    pub fn unreached(&self) -> impl Iterator<Item = &str> {
        let names = self.queue.iter().map(|planned| planned.test.as_str());
        names.filter(|name| !self.tests.iter().any(|record| record.test == *name))
    }

    /// What is known of the board, its firmware and the run, as labels and values.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let identity = self.identity.clone().unwrap_or_default();
        let firmware = &self.firmware;
        let facts = [
            ("Serial number", self.serial.clone()),
            ("Board", identity.hw_arch),
            ("GUID", Some(identity.guid.to_string())),
            ("PX4 version", identity.version.map(|it| it.as_str().to_owned())),
            ("Git hash", Some(identity.git_hash)),
            ("Variant", identity.variant),
            ("Built", identity.build_time),
            ("OS version", identity.os_version),
            ("Firmware source", firmware.as_ref().map(|firmware| firmware.source.clone())),
            ("Image SHA-256", firmware.as_ref().and_then(|f| f.image_sha256.clone())),
            ("Connections", Some(self.connections.join(", "))),
            ("Profile", self.profile.clone()),
            ("Profile SHA-256", self.profile_sha256.clone()),
            ("Started", Some(self.started.clone())),
            ("fmubench", Some(self.tool_version.clone())),
        ];
        let known = facts
            .into_iter()
            .chain(self.production.facts())
            .filter_map(|(label, value)| Some((label, value?)));
        let known = known.chain(self.capabilities.iter().flat_map(Capabilities::facts));
        let known = known.map(|(label, value)| (label, text::one_line(&value)));
        known.filter(|(_, value)| !value.is_empty()).collect()
    }
}

impl Warnings {
    pub fn caveats(&self) -> impl Iterator<Item = (Caveat, String)> {
        let tool = self.tool.items.iter().map(|text| (Caveat::Warning, text.clone()));
        tool.chain(self.board.items.iter().map(|text| (Caveat::BoardWarning, text.clone())))
    }
}

impl TestRecord {
    pub fn caveats(&self) -> Vec<(Caveat, String)> {
        let untested = self.untested.items.iter().map(|what| (Caveat::Untested, what.clone()));
        let tolerated = self.tolerated.items.iter().map(|it| (Caveat::Tolerated, it.to_string()));
        untested.chain(tolerated).chain(self.warnings.caveats()).collect()
    }

    /// The checks, with those that failed first.
    pub fn ranked_checks(&self) -> impl Iterator<Item = &Check> {
        self.failures().chain(self.checks.items.iter().filter(|check| check.passed))
    }

    pub fn status(&self) -> String {
        self.outcome.map_or_else(|| "UNFINISHED".to_owned(), |outcome| outcome.to_string())
    }

    pub fn has_passed(&self) -> bool {
        self.outcome == Some(Outcome::Pass)
    }

    /// A failed check counts even if the test never ended.
    pub fn has_failed(&self) -> bool {
        self.outcome == Some(Outcome::Fail) || self.failures().next().is_some()
    }

    pub fn failures(&self) -> impl Iterator<Item = &Check> {
        self.checks.items.iter().filter(|check| !check.passed)
    }
}
