//! What the slots write down together: the ledger, the verdicts and the messages.

use std::collections::{BTreeSet, VecDeque};
use std::fmt::Display;

use tokio::task::{JoinHandle, spawn_blocking};

use super::ledger::{self, Attempt, Ledger, LedgerError, Verdict};
use crate::model::{Exit, Guid};
use crate::text;

#[derive(Debug)]
pub(super) struct Records {
    ledger: Ledger,
    /// They reach the ledger in this order, one at a time, on another thread.
    unwritten: VecDeque<Entry>,
    writing: Option<JoinHandle<Result<(), LedgerError>>>,
    pub judged: Vec<Attempt>,
    pub messages: Vec<String>,
    /// Each serial number in the ledger, with each GUID that it has been given to.
    labels: BTreeSet<(String, Guid)>,
}

/// A line of the ledger, and the slot that is to hear whether it was written.
#[derive(Debug)]
pub(super) struct Entry {
    pub slot: usize,
    pub stage: AttemptStage,
    pub attempt: Attempt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum AttemptStage {
    Begun,
    UnderWay,
    Judged,
}

impl Records {
    pub fn open(ledger: Ledger) -> Result<Self, LedgerError> {
        let attempts = ledger.prepare()?.attempts.into_iter();
        let labels = attempts.filter_map(|attempt| attempt.serial.zip(attempt.guid)).collect();
        Ok(Self {
            ledger,
            unwritten: VecDeque::new(),
            writing: None,
            judged: Vec::new(),
            messages: Vec::new(),
            labels,
        })
    }

    pub fn say(&mut self, slot: &str, message: impl Display) {
        self.messages.push(text::one_line(&format!("{slot}: {message}")));
    }

    /// Notes which board has which serial number, and says if the ledger has it otherwise.
    pub fn label(&mut self, attempt: &Attempt) -> Option<String> {
        let (serial, guid) = attempt.serial.clone().zip(attempt.guid.clone())?;
        let clash = self.labels.iter().find(|known| (known.0 == serial) != (known.1 == guid));
        let doubt = clash.map(|(serial, guid)| {
            format!("check the serial number: the ledger has {serial} for GUID {guid}")
        });
        self.labels.insert((serial, guid));
        doubt
    }

    pub fn append(&mut self, slot: usize, stage: AttemptStage, attempt: Attempt) {
        self.unwritten.push_back(Entry { slot, stage, attempt });
    }

    pub fn is_written(&self) -> bool {
        self.unwritten.is_empty()
    }

    /// Writes the oldest entry, if there is one. Nothing is lost if this is cancelled.
    pub async fn write_next(&mut self) -> Option<(Entry, Result<(), String>)> {
        let oldest = self.unwritten.front()?;
        let writing = self.writing.get_or_insert_with(|| {
            let ledger = self.ledger.clone();
            let attempt = oldest.attempt.clone();
            let is_judged = oldest.stage == AttemptStage::Judged;
            spawn_blocking(move || {
                ledger.append(&attempt)?;
                // The ledger is the record, and `fmubench ledger --html` can make the page again.
                if is_judged && let Err(error) = ledger::save_unit_page(&attempt) {
                    tracing::warn!("{error}");
                }
                Ok(())
            })
        });
        let written = match writing.await {
            Ok(written) => written.map_err(|unwritable| unwritable.to_string()),
            Err(panic) => Err(panic.to_string()),
        };
        self.writing = None;
        Some((self.unwritten.pop_front()?, written))
    }

    /// Gives the attempt as it is to be shown: a pass that is not on record is no pass.
    pub fn conclude(&mut self, mut attempt: Attempt, written: Result<(), String>) -> Attempt {
        if let Err(unwritable) = written {
            self.say(&attempt.slot, format_args!("error: {unwritable}"));
            if attempt.verdict != Verdict::Fail {
                attempt.verdict = Verdict::Error;
                attempt.reason = unwritable;
            }
        }
        self.say(&attempt.slot, &attempt);
        self.judged.push(attempt.clone());
        attempt
    }

    /// A board that skipped every test is not made good by another that passed.
    pub fn exit(&self, was_cut_short: bool) -> Exit {
        let exits = self.judged.iter().map(|attempt| match attempt.verdict {
            Verdict::Fail => Exit::Failed,
            Verdict::Unrestored => Exit::Unrestored,
            Verdict::Error => Exit::Error,
            Verdict::Stopped | Verdict::Unfinished => Exit::Interrupted,
            Verdict::Pass | Verdict::Partial | Verdict::Skip => Exit::Passed,
        });
        let is_short = was_cut_short || self.judged.is_empty();
        let exit = Exit::worst(exits.chain(is_short.then_some(Exit::Interrupted)));
        let has_skip = self.judged.iter().any(|attempt| attempt.verdict == Verdict::Skip);
        if has_skip { exit.or(Exit::Skipped) } else { exit }
    }
}
