//! One board's turn on the line.

use std::fmt::{self, Display};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::host::clock;
use crate::model::{Exit, Guid, Measurement, Outcome, Production};
use crate::report::caveats::Caveat;
use crate::report::results::{Results, TestRecord};
use crate::text;

const MOST_FAILURES: usize = 20;
/// The gate fails these before it has touched the board.
const NOT_THE_BOARDS: [&str; 2] = ["firmware_build", "firmware_download"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Pass,
    /// Nothing failed, but a test of the profile was left out or made easier.
    Partial,
    Fail,
    /// Nothing failed, but the board is not as it was found.
    Unrestored,
    /// The host, the tool or the set-up is at fault.
    Error,
    /// Every test was skipped.
    Skip,
    Stopped,
    /// Under way, or killed.
    #[default]
    Unfinished,
}

impl Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_uppercase())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    /// Random, so that the ledgers of several lines can be joined.
    pub id: String,
    /// RFC 3339, in UTC.
    pub started: String,
    pub serial: Option<String>,
    pub guid: Option<Guid>,
    pub verdict: Verdict,
    /// Why it is not a pass.
    pub reason: String,
    pub profile: String,
    /// Of the profile's text.
    #[serde(default)]
    pub profile_sha256: Option<String>,
    #[serde(flatten)]
    pub production: Production,
    pub slot: String,
    pub seconds: f64,
    pub hardware: Option<String>,
    pub git_hash: Option<String>,
    /// Of the image, if this attempt flashed one.
    pub image_sha256: Option<String>,
    #[serde(rename = "virtual")]
    pub is_virtual: bool,
    /// The board's port was gone at the end: it was pulled out, or it dropped off USB.
    pub unplugged: bool,
    /// The run's folder.
    pub report: Option<PathBuf>,
    /// Each test that was reached, with its status.
    #[serde(default)]
    pub tests: Vec<(String, String)>,
    /// As `test/check`, in the order in which they failed.
    pub failures: Vec<String>,
    pub skipped: Vec<String>,
    pub unrestored: Vec<String>,
    /// Each way in which the run differed from its profile.
    #[serde(default)]
    pub overrides: Vec<String>,
    /// The parts of tests that did not run.
    #[serde(default)]
    pub untested: Vec<String>,
    /// The checks that failed but only warn, and then the tool's warnings.
    #[serde(default)]
    pub warnings: Vec<String>,
    /// Named `test/figure`.
    pub measurements: Vec<Measurement>,
}

impl Attempt {
    pub fn begin(slot: &str, profile: &str, serial: Option<String>) -> Self {
        let id = format!("{:016x}", rand::random::<u64>());
        let started = clock::timestamp();
        let slot = slot.to_owned();
        let profile = profile.to_owned();
        Self { id, started, serial, profile, slot, ..Self::default() }
    }

    /// Takes in all that the run has found so far.
    pub fn note(&mut self, results: &Results) {
        if let Some(identity) = &results.identity {
            self.guid = Some(identity.guid.clone());
            self.git_hash = Some(identity.git_hash.clone());
            self.hardware.clone_from(&identity.hw_arch);
        }
        self.image_sha256 = results.firmware.as_ref().and_then(|it| it.image_sha256.clone());
        (self.is_virtual, self.seconds) = (results.is_virtual(), results.seconds);
        self.unrestored.clone_from(&results.unrestored);
        self.overrides = results.overrides.iter().map(ToString::to_string).collect();
        self.tests = results.suite().map(|record| (record.test.clone(), record.status())).collect();
        let caveats = results.caveats();
        self.untested = caveats.of(Caveat::Untested).to_vec();
        self.warnings = [caveats.of(Caveat::Tolerated), caveats.of(Caveat::Warning)].concat();
        (self.failures, self.skipped, self.measurements) = Default::default();
        for record in &results.tests {
            let within = |name: &str| format!("{}/{name}", record.test);
            for failure in record.failures().map(|check| within(&check.name)) {
                if self.failures.len() < MOST_FAILURES && !self.failures.contains(&failure) {
                    self.failures.push(failure);
                }
            }
            if record.outcome == Some(Outcome::Skip) {
                self.skipped.push(record.test.clone());
            }
            let is_kept = |it: &&Measurement| !it.kind.is_listing() || it.min.or(it.max).is_some();
            let figures = record.measurements.items.iter().filter(is_kept);
            let named = |it: &Measurement| Measurement { name: within(&it.name), ..it.clone() };
            self.measurements.extend(figures.map(named));
        }
    }

    /// To a run, a board that `is_silent` is a mistake of the set-up. Here it was seen to be
    /// plugged in, so it has failed.
    pub fn judge(&mut self, results: &Results, exit: Exit, is_silent: bool) {
        self.note(results);
        let first = results.tests.iter().flat_map(TestRecord::failures).next();
        let first = first.map(|check| check.name.as_str());
        self.verdict = match exit {
            Exit::Passed if results.loosenings().next().is_some() => Verdict::Partial,
            Exit::Passed => Verdict::Pass,
            Exit::Failed if first.is_some_and(|it| NOT_THE_BOARDS.contains(&it)) => Verdict::Error,
            Exit::Failed => Verdict::Fail,
            Exit::Setup if is_silent && first == Some("connect") => Verdict::Fail,
            Exit::Interrupted if first.is_some() => Verdict::Fail,
            Exit::Interrupted => Verdict::Stopped,
            Exit::Setup | Exit::Error => Verdict::Error,
            Exit::Unrestored => Verdict::Unrestored,
            Exit::Skipped => Verdict::Skip,
        };
        let ended = |outcome| results.tests.iter().find(|it| it.outcome == Some(outcome));
        let outcomes = [Outcome::Fail, Outcome::Error, Outcome::Cancelled, Outcome::Skip];
        if let Some(record) = outcomes.into_iter().find_map(ended).filter(|_| exit != Exit::Passed)
        {
            self.reason = format!("{}: {}", record.test, record.reason);
        } else if self.verdict == Verdict::Partial {
            let loosenings: Vec<_> = results.loosenings().map(ToString::to_string).collect();
            self.reason = format!("less than its profile: {}", loosenings.join(", "));
        }
    }

    pub(super) fn guid(&self) -> Option<&str> {
        self.guid.as_ref().map(Guid::as_str)
    }

    /// The serial number, or else the GUID.
    pub fn board(&self) -> String {
        text::one_line(self.serial.as_deref().or(self.guid()).unwrap_or("unknown board"))
    }

    /// What it ran on and where, as labels and values.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let facts = [
            ("GUID", self.guid().map(str::to_owned)),
            ("Profile", Some(self.profile.clone())),
            ("Profile hash", self.profile_sha256.clone()),
            ("Git hash", self.git_hash.clone()),
            ("Image SHA-256", self.image_sha256.clone()),
        ];
        let place = [
            ("Slot", Some(self.slot.clone())),
            ("Report", self.report.as_ref().map(|folder| folder.display().to_string())),
        ];
        let facts = facts.into_iter().chain(self.production.facts()).chain(place);
        facts.filter_map(|(label, value)| Some((label, text::one_line(&value?)))).collect()
    }

    /// All that must be known beside the verdict, a line for each thing.
    pub fn remarks(&self) -> Vec<String> {
        let listed = |what, items: &[String]| {
            (!items.is_empty()).then(|| format!("{what}: {}", items.join(", ")))
        };
        let counted = |what, items: &[String]| {
            (!items.is_empty()).then(|| format!("{what}: {}", items.len()))
        };
        let remarks = [
            self.is_virtual.then(|| "VIRTUAL BOARD".to_owned()),
            self.unplugged.then(|| "unplugged, or dropped off USB".to_owned()),
            Some(self.reason.clone()).filter(|reason| !reason.is_empty()),
            listed("NOT RESTORED", &self.unrestored),
            listed("skipped", &self.skipped),
            counted("parts not tested", &self.untested),
            counted("warnings", &self.warnings),
        ];
        remarks.into_iter().flatten().map(|remark| text::one_line(&remark)).collect()
    }
}

impl Display for Attempt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}] {} ({:.1}s)", self.verdict, self.board(), self.seconds)?;
        self.remarks().iter().try_for_each(|remark| write!(f, "; {remark}"))
    }
}
