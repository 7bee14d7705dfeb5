//! What the slots write down together: the ledger, the verdicts and the news.

use std::collections::BTreeSet;
use std::fmt::Display;

use super::ledger::{Attempt, Ledger, LedgerError, Verdict};
use crate::model::Exit;
use crate::text;

#[derive(Debug)]
pub(super) struct Records {
    pub ledger: Ledger,
    pub judged: Vec<Attempt>,
    pub messages: Vec<String>,
    /// Each serial number in the ledger, with each GUID that it has been given to.
    labels: BTreeSet<(String, String)>,
}

impl Records {
    pub fn open(ledger: Ledger) -> Result<Self, LedgerError> {
        let attempts = ledger.prepare()?.attempts.into_iter();
        let labels = attempts.filter_map(|attempt| attempt.serial.zip(attempt.guid)).collect();
        Ok(Self { ledger, judged: Vec::new(), messages: Vec::new(), labels })
    }

    pub fn say(&mut self, slot: &str, messages: impl Display) {
        self.messages.push(text::one_line(&format!("{slot}: {messages}")));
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

    /// Gives the attempt as it is to be shown: a pass that is not on record is no pass.
    pub fn conclude(&mut self, mut attempt: Attempt) -> Attempt {
        if let Err(unwritable) = self.ledger.append(&attempt) {
            self.say(&attempt.slot, format_args!("error: {unwritable}"));
            if attempt.verdict != Verdict::Fail {
                (attempt.verdict, attempt.reason) = (Verdict::Error, unwritable.to_string());
            }
        }
        self.say(&attempt.slot, &attempt);
        self.judged.push(attempt.clone());
        attempt
    }

    /// The verdicts rank as the outcomes of one run's tests do.
    pub fn exit(&self, was_cut_short: bool) -> Exit {
        let any = |verdict| self.judged.iter().any(|attempt| attempt.verdict == verdict);
        if any(Verdict::Unrestored) && !any(Verdict::Fail) {
            Exit::Unrestored
        } else if was_cut_short || self.judged.is_empty() {
            Exit::Interrupted
        } else if any(Verdict::Fail) {
            Exit::Failed
        } else if any(Verdict::Error) {
            Exit::Error
        } else if any(Verdict::Skip) {
            Exit::Skipped
        } else {
            Exit::Passed
        }
    }
}
