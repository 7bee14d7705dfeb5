//! One line of the queue, and what its test has found.

use ratatui::style::Style;

use crate::harness::PlannedTest;
use crate::model::{Check, EventKind, GATE, Measurement, Outcome, TestResult};
use crate::text;
use crate::tui::theme;
use crate::tui::widgets::format;

/// The event log has them all.
const MAX_FINDINGS: usize = 2000;

#[derive(Clone, Debug, Default)]
pub struct Row {
    /// `None` for the firmware gate.
    pub test: Option<PlannedTest>,
    /// Named by the flags or the profile, so that leaving it out is reported as a skip.
    pub is_planned: bool,
    /// The last run began with it.
    pub is_in_run: bool,
    /// It is being run again, whether or not it is selected.
    pub is_forced: bool,
    pub state: State,
    pub findings: Vec<Finding>,
    /// The finding that the operator has moved to.
    pub cursor: Option<usize>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum State {
    #[default]
    Idle,
    Waiting,
    Running {
        since: f64,
    },
    Done(TestResult),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Finding {
    Check(Check),
    Line { sign: char, text: String, style: Style },
}

impl Finding {
    fn is_failure(&self) -> bool {
        matches!(self, Self::Check(Check { passed: false, .. }))
    }
}

impl Row {
    pub fn name(&self) -> &str {
        self.test.as_ref().map_or(GATE, |test| test.kind.name())
    }

    pub fn is_selected(&self) -> bool {
        self.test.as_ref().is_some_and(|test| !test.skipped)
    }

    pub fn is_running(&self) -> bool {
        matches!(self.state, State::Running { .. })
    }

    pub fn outcome(&self) -> Option<Outcome> {
        match &self.state {
            State::Done(result) => Some(result.outcome),
            _ => None,
        }
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.outcome(), Some(Outcome::Fail | Outcome::Error))
    }

    pub fn reset(&mut self, state: State) {
        (self.state, self.findings, self.cursor) = (state, Vec::new(), None);
    }

    /// Unless the operator has moved, the first failure is the one to see, or else the newest.
    pub fn finding_index(&self) -> usize {
        let failure = || self.findings.iter().position(Finding::is_failure);
        self.cursor.or_else(failure).unwrap_or(self.findings.len().saturating_sub(1))
    }

    pub fn record(&mut self, event: &EventKind) {
        let line =
            |sign, text: &str, style| Finding::Line { sign, text: text::one_line(text), style };
        let finding = match event {
            EventKind::Check(check) => Finding::Check(check.clone()),
            EventKind::LogRead(log) => {
                return log.facts.iter().for_each(|(label, value)| {
                    self.keep(line('=', &format!("{label}: {value}"), theme::FAINT));
                });
            }
            EventKind::Measured(Measurement {
                name, value, unit, min: None, max: None, ..
            }) => line('=', &format!("{name} {} {unit}", format::number(*value)), theme::FAINT),
            EventKind::Note { text } | EventKind::Detected { text } => {
                line('·', text, theme::FAINT)
            }
            EventKind::Output { text } => {
                return text.lines().for_each(|text| self.keep(line('·', text, theme::FAINT)));
            }
            EventKind::Warning { text } => line('!', text, theme::CAUTION),
            EventKind::Tolerated(check) => line('!', &check.to_string(), theme::CAUTION),
            EventKind::Untested { text } => {
                line('!', &format!("not tested: {text}"), theme::CAUTION)
            }
            EventKind::TestFinished(TestResult { outcome, reason, .. })
                if !matches!(outcome, Outcome::Pass | Outcome::Fail) =>
            {
                line('·', &format!("{outcome}: {reason}"), theme::of_outcome(*outcome))
            }
            _ => return,
        };
        self.keep(finding);
    }

    fn keep(&mut self, finding: Finding) {
        if self.findings.len() == MAX_FINDINGS {
            self.findings
                .remove(self.findings.iter().position(|old| !old.is_failure()).unwrap_or(0));
        }
        self.findings.push(finding);
    }
}
