//! What the campaign's console knows, and what keys and events do to it.

use crossterm::event::KeyEvent;
use tokio::sync::oneshot;

use crate::campaign::flight::{Pose, TimelineEntry};
use crate::campaign::report::tally;
use crate::campaign::runner::feed::Progress;
use crate::campaign::runner::{CampaignEvent, CampaignResults, Header};
use crate::campaign::{CampaignPlan, CaseResult, FlightId};
use crate::tui::keys::{self, Binding};
use crate::tui::widgets::Dialog;

/// Past this, every other pose of a flight is dropped.
const MAX_POSES: usize = 2000;
/// Of a flight that has ended. A chart is no wider.
const KEPT_POSES: usize = 100;

/// What the operator wants of the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    Stop,
    /// Stop; and if it is stopping already, do not wait.
    Leave,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Action {
    Follow,
    Request(Request),
}

pub(super) const KEYS: &[Binding<Action>] = &[
    ("f", Action::Follow, "follow the flight", ""),
    ("q", Action::Request(Request::Stop), "quit", ""),
    ("Ctrl-C", Action::Request(Request::Leave), "", ""),
];

#[derive(Debug)]
pub struct Console {
    pub(super) header: Header,
    pub(super) cases: Vec<Case>,
    /// Without one, the cursor follows the first case in the air.
    chosen: Option<usize>,
    latest: usize,
    pub(super) question: Option<(Dialog, oneshot::Sender<Option<String>>)>,
    /// Where the cameras are published.
    pub(super) cameras: Vec<String>,
    pub(super) warning: Option<String>,
    pub(super) is_stopping: bool,
    /// The run's last word, once it has ended.
    pub(super) ending: Option<String>,
}

#[derive(Debug)]
pub(super) struct Case {
    id: FlightId,
    pub name: String,
    pub steps: Vec<String>,
    pub has_begun: bool,
    pub timeline: Vec<TimelineEntry>,
    pub poses: Vec<Pose>,
    /// The last word from the board or about the case.
    pub note: String,
    pub progress: Option<Box<Progress>>,
    pub result: Option<CaseResult>,
}

impl Console {
    pub fn new(plan: &CampaignPlan, run: &CampaignResults, cameras: Vec<String>) -> Self {
        let cases = plan.flights().map(|flight| Case {
            id: flight.id,
            name: flight.name.clone(),
            steps: flight.script.steps.iter().map(ToString::to_string).collect(),
            has_begun: false,
            timeline: Vec::new(),
            poses: Vec::new(),
            note: flight
                .script
                .warnings
                .first()
                .map(|said| format!("warning: {said}"))
                .unwrap_or_default(),
            progress: None,
            result: None,
        });
        let mut console = Self {
            header: run.header.clone(),
            cases: cases.collect(),
            chosen: None,
            latest: 0,
            question: None,
            cameras,
            warning: None,
            is_stopping: false,
            ending: None,
        };
        for result in &run.results {
            let whole = run.whole(result).unwrap_or_else(|_| result.clone());
            console.receive(CampaignEvent::Ended(Box::new(whole)));
        }
        console
    }

    pub(super) fn cursor(&self) -> usize {
        self.chosen.or_else(|| self.cases.iter().position(Case::is_flying)).unwrap_or(self.latest)
    }

    pub(super) fn receive(&mut self, event: CampaignEvent) {
        match event {
            CampaignEvent::Began(id) => self.change(id, |case| case.has_begun = true),
            CampaignEvent::Timeline(id, entry) => self.change(id, |case| case.timeline.push(entry)),
            CampaignEvent::Note(id, note) => self.change(id, |case| case.note = note),
            CampaignEvent::Progress(id, progress) => {
                self.change(id, |case| case.progress = Some(progress));
            }
            CampaignEvent::Pose(id, pose) => self.change(id, |case| {
                if case.poses.len() >= MAX_POSES {
                    case.poses = case.poses.iter().step_by(2).copied().collect();
                }
                case.poses.push(pose);
            }),
            CampaignEvent::Ended(mut result) => self.change(result.id, |case| {
                case.timeline = std::mem::take(&mut result.timeline);
                let trace = std::mem::take(&mut result.trace);
                let kept = trace.iter().rev().step_by(trace.len() / KEPT_POSES + 1).rev();
                (case.poses, case.progress) = (kept.copied().collect(), None);
                case.result = Some(*result);
            }),
            CampaignEvent::Asked(prompt, reply) => {
                self.question = Some((Dialog::new(prompt), reply));
            }
            CampaignEvent::Warning(warning) => self.warning = Some(warning),
        }
    }

    pub(super) fn finish(&mut self, run: &CampaignResults) {
        self.question = None;
        self.warning = run.halted.as_ref().map(|(_, why)| why.clone()).or(self.warning.take());
        self.ending = Some(tally(run));
    }

    pub(super) fn press(&mut self, key: KeyEvent) -> Option<Request> {
        if let Some((dialog, _)) = self.question.as_mut().filter(|_| keys::name(key) != "Ctrl-C") {
            let typed = dialog.press(key)?.typed();
            self.question.take()?.1.send(typed).ok();
            return None;
        }
        if let Some(step) = keys::action(keys::STEPS, key) {
            self.chosen = Some(step.from(self.cursor(), self.cases.len()));
        }
        match keys::action(KEYS, key)? {
            Action::Follow => self.chosen = None,
            Action::Request(wants_armed) => {
                self.question = None;
                return Some(wants_armed);
            }
        }
        None
    }

    fn change(&mut self, id: FlightId, change: impl FnOnce(&mut Case)) {
        if let Ok(index) = self.cases.binary_search_by_key(&id, |case| case.id) {
            self.latest = index;
            self.cases.get_mut(index).map(change);
        }
    }
}

impl Case {
    pub fn is_flying(&self) -> bool {
        self.has_begun && self.result.is_none()
    }
}
