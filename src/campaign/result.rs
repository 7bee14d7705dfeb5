//! What became of one case.

use std::fmt::Display;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Flight;
use super::assess::{Assessment, Level, Scoring};
use super::cases::{CaseId, Labels};
use super::flight::parameters::Parameters;
use super::flight::{Injected, Pose, Recording, TimelineEntry};
use super::safety::{FlightOutcome, Judged, Safety};
use super::scenario::Variables;
use super::script::VehicleType;
use crate::host::clock;
use crate::model::{BenchError, Outcome};

/// A place in the plan. Both count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FlightId {
    pub round: usize,
    pub vehicle: usize,
}

/// What fails a flight that has passed its own case.
#[derive(Clone, Copy, Debug, Default)]
pub struct Gates {
    pub fail_at: Option<Level>,
    pub fail_on: Option<FlightOutcome>,
}

/// A field with a default is missing from the records of earlier releases.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CaseResult {
    #[serde(flatten)]
    pub id: FlightId,
    pub name: String,
    pub case: CaseId,
    /// Its case's ID or name.
    #[serde(default)]
    pub key: String,
    #[serde(default)]
    pub seed: u64,
    #[serde(default)]
    pub variables: Variables,
    pub frame: VehicleType,
    pub labels: Labels,
    pub sequence: String,
    /// The fault IDs that the flight got as far as.
    pub faults: Vec<u32>,
    pub finished: String,
    /// A pass means that the case was flown to its end or to a crash, in the air if it was to fly,
    /// and that its expectations held.
    #[serde(rename = "outcome")]
    pub verdict: Outcome,
    /// Why it did not pass; empty if it did.
    pub reason: String,
    #[serde(default)]
    pub safety: Option<Safety>,
    #[serde(default)]
    pub expectations: Vec<Judged>,
    #[serde(default)]
    pub injections: Vec<Injected>,
    /// RflySim's.
    pub assessment: Option<Assessment>,
    /// PX4's git hash.
    #[serde(default)]
    pub firmware: Option<String>,
    /// The run's header describes it.
    #[serde(default)]
    pub vehicle_name: String,
    /// Those that were set for the flight, as PX4 gave them back.
    #[serde(default)]
    pub parameters: Parameters,
    pub flight_seconds: f64,
    pub wall_seconds: f64,
    /// The plant's clock when the timeline starts. On SITL it is the ULog's clock too.
    pub start_seconds: f64,
    /// These paths are within the run's folder.
    pub folder: PathBuf,
    pub ulog: Option<PathBuf>,
    pub camera_frames: usize,
    pub warnings: Vec<String>,
    pub timeline: Vec<TimelineEntry>,
    pub trace: Vec<Pose>,
}

impl CaseResult {
    pub fn new(flight: &Flight, recording: &Recording, scoring: &Scoring) -> Self {
        let mut warnings = flight.script.warnings.clone();
        warnings.extend(recording.warnings.clone());
        if recording.safety.is_some() {
            warnings.extend(recording.injections.iter().filter_map(Injected::warning));
        }
        let reached = recording.injections.iter().filter(|it| it.seconds.is_some());
        let mut assessment = Assessment::of(recording, scoring);
        // Standing still would score as perfect health.
        if flight.script.is_told_to_fly() && recording.stayed_on_the_ground() {
            let warning = "it never left the ground, so it has no score".to_owned();
            warnings.extend(recording.safety.is_some().then_some(warning));
            assessment = None;
        }
        Self {
            id: flight.id,
            name: flight.name.clone(),
            case: flight.case.id,
            key: flight.key.clone(),
            seed: flight.seed,
            variables: flight.variables.clone(),
            frame: flight.frame,
            labels: flight.case.labels.clone(),
            sequence: flight.case.sequence.clone(),
            faults: reached.filter_map(|injected| injected.id).collect(),
            finished: clock::timestamp(),
            verdict: Outcome::Pass,
            reason: String::new(),
            safety: recording.safety.clone(),
            expectations: recording.expectations.clone(),
            injections: recording.injections.clone(),
            assessment,
            firmware: None,
            vehicle_name: flight.vehicle.name.clone(),
            parameters: recording.parameters.clone(),
            flight_seconds: recording.seconds(),
            wall_seconds: 0.0,
            start_seconds: recording.start_seconds,
            folder: flight.folder.clone(),
            ulog: None,
            camera_frames: 0,
            warnings,
            timeline: recording.timeline.clone(),
            trace: recording.trace(),
        }
    }

    /// Without its long lists, which a run of many flights keeps on disk.
    #[must_use]
    pub fn brief(self) -> Self {
        Self {
            expectations: Vec::new(),
            parameters: Parameters::new(),
            timeline: Vec::new(),
            trace: Vec::new(),
            ..self
        }
    }

    pub fn outcome(&self) -> Option<FlightOutcome> {
        let has_crashed = self.assessment.as_ref().is_some_and(|it| it.crash.is_some());
        // An earlier release recorded only a crash.
        self.safety.as_ref().map(|it| it.outcome).or(has_crashed.then_some(FlightOutcome::Crashed))
    }

    /// Keeps the first fault, which the others tend to follow from.
    pub fn blame(&mut self, error: &BenchError) {
        if self.verdict == Outcome::Pass {
            let host = matches!(error, BenchError::Host(_));
            self.verdict = if host { Outcome::Error } else { Outcome::Fail };
            self.reason = error.to_string();
        }
    }

    /// Fails a flight that broke an expectation. After an error, that says nothing about PX4.
    pub fn hold_to_its_expectations(&mut self) {
        let broken = self.expectations.iter().filter(|judged| !judged.held);
        let earlier = Some(self.reason.clone()).filter(|reason| !reason.is_empty());
        let reasons: Vec<_> = earlier.into_iter().chain(broken.map(ToString::to_string)).collect();
        if self.verdict != Outcome::Error && !reasons.is_empty() {
            (self.verdict, self.reason) = (Outcome::Fail, reasons.join("; "));
        }
    }

    /// Without a level or an outcome, it cannot be shown to be under the limit.
    #[must_use]
    pub fn held_to(mut self, Gates { fail_at, fail_on }: Gates) -> Self {
        let level = self.assessment.as_ref().map(|assessment| assessment.level);
        let complaints = [
            complaint("outcome", self.outcome(), "--fail-on", fail_on),
            complaint("level", level, "--fail-at", fail_at),
        ];
        for complaint in complaints.into_iter().flatten() {
            self.blame(&BenchError::board(complaint));
        }
        self
    }

    /// RflySim's assessment in a line.
    pub fn summary(&self) -> String {
        self.assessment.as_ref().map_or("too little flight to score".to_owned(), |assessment| {
            let Assessment { level, score, .. } = assessment;
            format!("{level}, score {score:.3}, {}", assessment.in_words())
        })
    }
}

fn complaint<T: Ord + Display>(
    noun: &str,
    found: Option<T>,
    flag: &str,
    limit: Option<T>,
) -> Option<String> {
    let limit = limit.filter(|limit| found.as_ref().is_none_or(|found| found >= limit))?;
    let found = found.map_or("unknown".to_owned(), |found| found.to_string());
    Some(format!("its {noun} is {found}, and {flag} is {limit}"))
}
