//! What a front end hears of a campaign while it runs.

use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;

use crate::campaign::flight::{Pose, Recording, TimelineEntry};
use crate::campaign::{CaseResult, FlightId};
use crate::model::Prompt;

/// Five poses for each simulated second.
const SAMPLES_PER_POSE: usize = 25;

#[derive(Debug)]
pub enum CampaignEvent {
    Began(FlightId),
    Timeline(FlightId, TimelineEntry),
    Pose(FlightId, Pose),
    /// From the work on a board around the flight.
    Note(FlightId, String),
    /// Dropping the reply declines.
    Asked(Prompt, oneshot::Sender<Option<String>>),
    Ended(Box<CaseResult>),
    /// Something that went wrong and changes no result.
    Warning(String),
}

/// Passes on what is new in one flight's recording.
pub struct FlightFeed {
    flight: FlightId,
    events: UnboundedSender<CampaignEvent>,
    entries: usize,
    next_sample: usize,
}

impl FlightFeed {
    pub fn new(flight: FlightId, events: UnboundedSender<CampaignEvent>) -> Self {
        Self { flight, events, entries: 0, next_sample: 0 }
    }

    /// A front end that has gone away stops nothing.
    pub fn follow(&mut self, recording: &Recording) {
        while let Some(entry) = recording.timeline.get(self.entries) {
            self.entries += 1;
            self.events.send(CampaignEvent::Timeline(self.flight, entry.clone())).ok();
        }
        while let Some(pose) = recording.pose(self.next_sample) {
            self.next_sample += SAMPLES_PER_POSE;
            self.events.send(CampaignEvent::Pose(self.flight, pose)).ok();
        }
    }
}
