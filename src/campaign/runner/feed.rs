//! What a front end hears of a campaign while it runs.

use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;

use crate::campaign::flight::{Moment, Pose, Recording};
use crate::campaign::{CaseResult, FlightId};
use crate::model::Prompt;

/// Five poses for each simulated second.
const SAMPLES_PER_POSE: usize = 25;

#[derive(Debug)]
pub enum News {
    Began(FlightId),
    Moment(FlightId, Moment),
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
pub struct Feed {
    flight: FlightId,
    news: UnboundedSender<News>,
    moments: usize,
    next_sample: usize,
}

impl Feed {
    pub fn new(flight: FlightId, news: UnboundedSender<News>) -> Self {
        Self { flight, news, moments: 0, next_sample: 0 }
    }

    /// A front end that has gone away stops nothing.
    pub fn follow(&mut self, recording: &Recording) {
        while let Some(moment) = recording.timeline.get(self.moments) {
            self.moments += 1;
            self.news.send(News::Moment(self.flight, moment.clone())).ok();
        }
        while let Some(pose) = recording.pose(self.next_sample) {
            self.next_sample += SAMPLES_PER_POSE;
            self.news.send(News::Pose(self.flight, pose)).ok();
        }
    }
}
