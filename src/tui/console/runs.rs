//! The run that is under way or has last ended, and the plan for the next.

use std::path::PathBuf;

use ratatui::style::Style;

use crate::engine::{Plan, RunKind};
use crate::harness::PlannedTest;
use crate::jobs::preflight::Gate;
use crate::model::{Exit, Identity};
use crate::tui::theme;

#[derive(Debug)]
pub struct Runs {
    /// From the command line. The bare shell has none.
    plan: Option<Plan>,
    /// The board, with its firmware, that has passed the gate.
    settled: Option<Identity>,
    state: State,
    /// The exit code outlives a change of board.
    last_exit: Option<Exit>,
    pub folder: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    NotRun,
    Running { since: f64, repeats: bool },
    Finished { exit: Exit, seconds: f64 },
}

/// A board whose shell does not answer gives only the start of its hash.
pub fn is_same(a: &Identity, b: &Identity) -> bool {
    a.guid == b.guid && (a.git_hash.starts_with(&b.git_hash) || b.git_hash.starts_with(&a.git_hash))
}

pub fn verdict(exit: Exit) -> (&'static str, Style) {
    match exit {
        Exit::Passed => ("PASS", theme::GOOD),
        Exit::Failed => ("FAIL", theme::BAD),
        Exit::Setup => ("NOT STARTED", theme::CAUTION),
        Exit::Error => ("TOOL ERROR", theme::BAD),
        Exit::Unrestored => ("NOT RESTORED", theme::BAD),
        Exit::Skipped => ("ALL SKIPPED", theme::CAUTION),
        Exit::Interrupted => ("CANCELLED", theme::CAUTION),
    }
}

impl Runs {
    pub fn new(plan: Option<Plan>) -> Self {
        Self { plan, settled: None, state: State::NotRun, last_exit: None, folder: None }
    }

    pub fn state(&self) -> State {
        self.state
    }

    pub fn is_running(&self) -> bool {
        matches!(self.state, State::Running { .. })
    }

    pub fn is_repeating(&self) -> bool {
        matches!(self.state, State::Running { repeats: true, .. })
    }

    pub fn last_exit(&self) -> Option<Exit> {
        self.last_exit
    }

    pub fn profile(&self) -> Option<&str> {
        self.plan.as_ref()?.profile_name()
    }

    /// A board that has passed the gate is neither flashed nor asked about again: its hash is
    /// checked instead. Only a run of the whole queue bears the profile's name.
    pub fn begin(
        &mut self,
        tests: Vec<PlannedTest>,
        is_whole: bool,
        repeats: bool,
        board: Option<&Identity>,
        now: f64,
    ) -> Option<Plan> {
        let mut plan = Plan { tests, repeat_until_failure: repeats, ..self.plan.clone()? };
        if !is_whole {
            plan.profile = None;
        }
        let settled = self
            .settled
            .as_ref()
            .filter(|settled| board.is_some_and(|board| is_same(settled, board)));
        if let Some(settled) = settled
            && matches!(plan.kind, RunKind::Suite(Gate::Ask(_) | Gate::Flash(..)))
        {
            plan.kind = RunKind::Suite(settled.git_hash.parse().map_or(Gate::Any, Gate::Expect));
        }
        (self.state, self.folder) = (State::Running { since: now, repeats }, None);
        Some(plan)
    }

    /// The firmware gate stays as it was.
    pub fn replan(&mut self, plan: Plan) {
        self.plan = self.plan.take().map(|old| Plan { kind: old.kind, ..plan });
        self.forget_results();
    }

    pub fn pass_gate(&mut self, board: Option<&Identity>) {
        self.settled = board.cloned();
    }

    pub fn finish(&mut self, exit: Exit, now: f64) {
        if let State::Running { since, .. } = self.state {
            (self.state, self.last_exit) =
                (State::Finished { exit, seconds: now - since }, Some(exit));
        }
    }

    pub fn forget_results(&mut self) {
        if !self.is_running() {
            (self.state, self.folder) = (State::NotRun, None);
        }
    }
}
