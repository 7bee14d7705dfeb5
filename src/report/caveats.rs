//! What stands beside a run's verdict: what was changed or not tested, and what only warns.

use std::collections::BTreeMap;
use std::fmt::Display;

use crate::model::{EventKind, Override};
use crate::text;

/// Of each kind. `events.jsonl` has the rest.
const MOST_LINES: usize = 40;
pub const MAV_SEVERITY_WARNING: u8 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Caveat {
    Override,
    Untested,
    Tolerated,
    Warning,
    BoardWarning,
}

impl Caveat {
    /// The one that an event gives to the running test, with its words.
    pub fn in_event(event: &EventKind) -> Option<(Self, String)> {
        match event {
            EventKind::Untested { text } => Some((Self::Untested, text.clone())),
            EventKind::Tolerated(check) => Some((Self::Tolerated, check.to_string())),
            EventKind::Warning { text } => Some((Self::Warning, text.clone())),
            EventKind::StatusText { severity: ..=MAV_SEVERITY_WARNING, text, .. } => {
                Some((Self::BoardWarning, text.clone()))
            }
            _ => None,
        }
    }

    pub fn heading(self) -> &'static str {
        match self {
            Self::Override => "Changed from the profile",
            Self::Untested => "Not tested on this board",
            Self::Tolerated => "Failed, but only a warning",
            Self::Warning => "Warnings",
            Self::BoardWarning => "Warnings from the board",
        }
    }

    /// What marks one in a test's own part of a report.
    pub fn tag(self) -> &'static str {
        match self {
            Self::Override => "OVERRIDE",
            Self::Untested => "NOT TESTED",
            Self::Tolerated | Self::Warning => "WARNING",
            Self::BoardWarning => "BOARD WARNING",
        }
    }
}

#[derive(Debug, Default)]
pub struct Caveats(BTreeMap<Caveat, Vec<String>>);

impl Caveats {
    pub fn of_overrides(overrides: &[Override]) -> Self {
        let mut caveats = Self::default();
        for change in overrides {
            caveats.add(Caveat::Override, None, change);
        }
        caveats
    }

    /// A test that is repeated says the same again, which is left out.
    pub fn add(&mut self, caveat: Caveat, test: Option<&str>, what: impl Display) {
        let line = text::one_line(&match test {
            Some(test) => format!("{test}: {what}"),
            None => what.to_string(),
        });
        let lines = self.0.entry(caveat).or_default();
        if lines.len() <= MOST_LINES && !lines.contains(&line) {
            lines.push(if lines.len() < MOST_LINES { line } else { "and more".to_owned() });
        }
    }

    pub fn of(&self, caveat: Caveat) -> &[String] {
        self.0.get(&caveat).map_or(&[], Vec::as_slice)
    }

    /// Each kind that there is any of, with its lines.
    pub fn sections(&self) -> impl Iterator<Item = (Caveat, &[String])> {
        self.0.iter().map(|(caveat, lines)| (*caveat, lines.as_slice()))
    }
}
