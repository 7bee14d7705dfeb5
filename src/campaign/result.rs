//! What became of one case.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Flight;
use super::assess::{Assessment, Level, Scoring};
use super::cases::{CaseId, Labels};
use super::flight::{Pose, Recording, TimelineEntry};
use super::script::VehicleType;
use crate::host::clock;
use crate::model::{BenchError, Outcome};

/// A place in the plan. Both count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FlightId {
    pub round: usize,
    pub vehicle: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CaseResult {
    #[serde(flatten)]
    pub id: FlightId,
    pub name: String,
    pub case: CaseId,
    pub frame: VehicleType,
    pub labels: Labels,
    pub sequence: String,
    /// The fault IDs that the sequence injects.
    pub faults: Vec<u32>,
    pub finished: String,
    /// A pass means that the case was flown to its end or to a crash, in the air if it was to fly.
    pub outcome: Outcome,
    /// Why it did not pass; empty if it did.
    pub reason: String,
    pub assessment: Option<Assessment>,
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
        let mut assessment = Assessment::of(recording, scoring);
        // Standing still would score as perfect health.
        if flight.is_told_to_fly() && recording.stayed_on_the_ground() {
            warnings.push("it never left the ground, so it has no score".to_owned());
            assessment = None;
        }
        Self {
            id: flight.id,
            name: flight.name.clone(),
            case: flight.case.id,
            frame: flight.frame,
            labels: flight.case.labels.clone(),
            sequence: flight.case.sequence.clone(),
            faults: flight.script.injections().iter().map(|injection| injection.id).collect(),
            finished: clock::timestamp(),
            outcome: Outcome::Pass,
            reason: String::new(),
            assessment,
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

    /// Keeps the first fault, which the others tend to follow from.
    pub fn blame(&mut self, error: &BenchError) {
        if self.outcome == Outcome::Pass {
            let host = matches!(error, BenchError::Host(_));
            self.outcome = if host { Outcome::Error } else { Outcome::Fail };
            self.reason = error.to_string();
        }
    }

    /// The result as `--fail-at` has it. Without a level it cannot be shown to be under the limit.
    #[must_use]
    pub fn held_to(mut self, limit: Option<Level>) -> Self {
        let level = self.assessment.as_ref().map(|assessment| assessment.level);
        if let Some(limit) = limit.filter(|&limit| level.is_none_or(|level| level >= limit)) {
            let level = level.map_or("unknown".to_owned(), |level| level.to_string());
            self.blame(&BenchError::board(format_args!(
                "its level is {level}, and --fail-at is {limit}"
            )));
        }
        self
    }

    /// The assessment in a line.
    pub fn summary(&self) -> String {
        self.assessment.as_ref().map_or("too little flight to score".to_owned(), |assessment| {
            let Assessment { level, score, .. } = assessment;
            format!("{level}, score {score:.3}, {}", assessment.in_words())
        })
    }
}
