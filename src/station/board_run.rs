//! Follows one board's run into its record.

use super::Testing;
use super::ledger::{Attempt, Verdict};
use super::records::{AttemptStage, Records};
use crate::engine::Plan;
use crate::model::{Event, EventKind, Exit, TestResult};
use crate::report::Fold;

#[derive(Debug)]
pub(super) struct BoardRun {
    pub attempt: Attempt,
    pub testing: Testing,
    slot: usize,
    /// `None` until the run has started.
    fold: Option<Fold>,
    /// The latest thing to go wrong on the host, outside any test.
    last_error: String,
}

impl BoardRun {
    pub fn new(slot: usize, attempt: Attempt, plan: &Plan) -> Self {
        let testing = Testing { tests: plan.tests.len() + 1, ..Testing::default() };
        Self { attempt, testing, slot, fold: None, last_error: String::new() }
    }

    /// Gives anything that the operator should be warned of.
    pub fn follow(&mut self, event: &Event, records: &mut Records) -> Option<String> {
        self.fold.iter_mut().for_each(|fold| fold.apply(event));
        let slot = &self.attempt.slot;
        let testing = &mut self.testing;
        match &event.kind {
            EventKind::RunStarted(run) => {
                self.attempt.report = Some(run.folder.clone());
                self.fold = Some(Fold::new(run, event.t));
            }
            EventKind::TestStarted { test, .. } => testing.test.clone_from(test),
            EventKind::TestFinished(TestResult { test, outcome, reason, seconds }) => {
                records.say(slot, format_args!("{test} {outcome} ({seconds:.1}s) {reason}"));
                (testing.tests_done, testing.instruction) = (testing.tests_done + 1, None);
            }
            EventKind::Instructed(instruction) => {
                records.say(slot, &instruction.text);
                testing.instruction = Some(instruction.clone());
            }
            EventKind::Detected { .. } => testing.instruction = None,
            EventKind::Asked { .. } => testing.is_asking = true,
            EventKind::PromptClosed { .. } => testing.is_asking = false,
            EventKind::Tolerated(check) => records.say(slot, format_args!("warning: {check}")),
            EventKind::Untested { text } => records.say(slot, format_args!("not tested: {text}")),
            EventKind::Warning { text } => records.say(slot, format_args!("warning: {text}")),
            EventKind::Error { text } => self.last_error.clone_from(text),
            EventKind::Identified(_) if self.attempt.guid.is_none() => {
                self.put_on_record(records);
                return records.label(&self.attempt);
            }
            EventKind::FirmwareSettled(firmware) if firmware.image_sha256.is_some() => {
                self.put_on_record(records);
            }
            _ => {}
        }
        None
    }

    /// After a kill, this is what says which board was left half-way, and on which image.
    fn put_on_record(&mut self, records: &mut Records) {
        if let Some(fold) = &self.fold {
            self.attempt.note(&fold.results);
            records.append(self.slot, AttemptStage::UnderWay, self.attempt.clone());
        }
    }

    pub fn end(&self, exit: Exit, is_silent: bool) -> Attempt {
        let mut attempt = self.attempt.clone();
        let results = self.fold.as_ref().map(|fold| fold.results.clone());
        attempt.judge(&results.unwrap_or_default(), exit, is_silent);
        if attempt.verdict == Verdict::Error && !self.last_error.is_empty() {
            attempt.reason.clone_from(&self.last_error);
        }
        attempt
    }
}
