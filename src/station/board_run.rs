//! Follows one board's run into its reports and its record.

use super::Testing;
use super::ledger::{Attempt, Verdict};
use super::records::Records;
use crate::engine::Plan;
use crate::model::{Event, EventKind, Exit, TestResult};
use crate::report::Recorder;

#[derive(Debug)]
pub(super) struct BoardRun {
    pub attempt: Attempt,
    pub testing: Testing,
    recorder: Recorder,
    /// The latest thing to go wrong on the host, outside any test.
    trouble: String,
}

impl BoardRun {
    pub fn new(attempt: Attempt, plan: &Plan) -> Self {
        let testing = Testing { tests: plan.tests.len() + 1, ..Testing::default() };
        Self { attempt, testing, recorder: Recorder::default(), trouble: String::new() }
    }

    /// Gives anything that the operator should be warned of.
    pub fn follow(&mut self, event: &Event, records: &mut Records) -> Option<String> {
        if let Err(unwritable) = self.recorder.record(event) {
            self.trouble = unwritable.to_string();
        }
        let slot = &self.attempt.slot;
        let testing = &mut self.testing;
        match &event.kind {
            EventKind::RunStarted(run) => self.attempt.report = Some(run.folder.clone()),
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
            EventKind::Disconnected { reason } => self.trouble.clone_from(reason),
            EventKind::Identified(_) if self.attempt.guid.is_none() => {
                return self.put_on_record(records).or_else(|| records.label(&self.attempt));
            }
            EventKind::FirmwareSettled(firmware) if firmware.image_sha256.is_some() => {
                return self.put_on_record(records);
            }
            _ => {}
        }
        None
    }

    /// After a kill, this is what says which board was left half-way, and on which image.
    fn put_on_record(&mut self, records: &Records) -> Option<String> {
        self.attempt.note(self.recorder.results()?);
        records.ledger.append(&self.attempt).err().map(|unwritable| unwritable.to_string())
    }

    pub fn end(&self, exit: Exit, is_silent: bool) -> Attempt {
        let mut attempt = self.attempt.clone();
        let results = self.recorder.results();
        attempt.judge(&results.cloned().unwrap_or_default(), self.recorder.settle(exit), is_silent);
        if attempt.verdict == Verdict::Error && !self.trouble.is_empty() {
            attempt.reason.clone_from(&self.trouble);
        }
        attempt
    }
}
