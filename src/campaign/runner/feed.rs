//! What a front end hears of a campaign while it runs.

use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;

use crate::campaign::assess::{Assessment, Scoring};
use crate::campaign::flight::{Pose, Recording, SAMPLE_RATE_HZ, TimelineEntry};
use crate::campaign::safety::Safety;
use crate::campaign::vision::broadcast::OnAir;
use crate::campaign::{CaseResult, FlightId};
use crate::model::Prompt;

/// Five poses for each simulated second.
const SAMPLES_PER_POSE: usize = 25;
/// Scoring takes the whole flight so far, so a long one is scored after each such share of it.
const PROGRESS_SHARE: usize = 100;

#[derive(Debug)]
pub enum CampaignEvent {
    Began(FlightId),
    Timeline(FlightId, TimelineEntry),
    Pose(FlightId, Pose),
    Progress(FlightId, Box<Progress>),
    /// From the work on a board around the flight.
    Note(FlightId, String),
    /// Dropping the reply declines.
    Asked(Prompt, oneshot::Sender<Option<String>>),
    Ended(Box<CaseResult>),
    /// Something that went wrong and changes no result.
    Warning(String),
}

/// How a flight would be judged if it ended now.
#[derive(Clone, Debug)]
pub struct Progress {
    pub seconds: f64,
    pub safety: Safety,
    pub assessment: Option<Assessment>,
}

/// Passes on what is new in one flight's recording.
pub struct FlightFeed {
    flight: FlightId,
    events: UnboundedSender<CampaignEvent>,
    scoring: Scoring,
    cameras: Vec<OnAir>,
    entries: usize,
    next_pose: usize,
    next_progress: usize,
}

impl FlightFeed {
    pub fn new(
        flight: FlightId,
        events: UnboundedSender<CampaignEvent>,
        scoring: Scoring,
        cameras: Vec<OnAir>,
    ) -> Self {
        Self { flight, events, scoring, cameras, entries: 0, next_pose: 0, next_progress: 0 }
    }

    /// A front end that has gone away stops nothing.
    pub fn follow(&mut self, recording: &Recording) {
        while let Some(entry) = recording.timeline.get(self.entries) {
            self.entries += 1;
            self.events.send(CampaignEvent::Timeline(self.flight, entry.clone())).ok();
        }
        while let Some(pose) = recording.pose(self.next_pose) {
            self.next_pose += SAMPLES_PER_POSE;
            self.events.send(CampaignEvent::Pose(self.flight, pose)).ok();
        }
        let samples = recording.samples.len();
        if let Some(safety) = recording.safety.as_ref().filter(|_| samples > self.next_progress) {
            self.next_progress =
                samples + (SAMPLE_RATE_HZ as usize).max(samples / PROGRESS_SHARE) - 1;
            let assessment = Assessment::of(recording, &self.scoring);
            let progress =
                Progress { seconds: recording.seconds(), safety: safety.clone(), assessment };
            self.events.send(CampaignEvent::Progress(self.flight, Box::new(progress))).ok();
        }
        for camera in &mut self.cameras {
            camera.follow(recording);
        }
    }
}
