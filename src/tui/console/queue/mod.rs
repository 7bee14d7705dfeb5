//! The queue: which tests are to run, in which order, and how each has ended.

mod findings;
mod options;
mod row;
mod view;

pub use self::findings::render_findings;
pub use self::options::OptionsForm;
use self::row::State;
pub use self::row::{Finding, Row};
pub use self::view::render;
use crate::harness::{PlannedTest, TestKind};
use crate::model::{EventKind, Outcome};
use crate::tui::keys::Step;

const GATE_IS_FIXED: &str =
    "Every run starts with the firmware gate. Flags set it: see fmubench --help.";

#[derive(Clone, Debug, Default)]
pub struct Queue {
    /// The gate comes first.
    rows: Vec<Row>,
    cursor: usize,
    /// The operator has moved the cursor during this run, so it no longer follows the tests.
    is_steered: bool,
    /// Counts from 1 in a run that repeats.
    round: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    Selected,
    AtCursor,
    Failed,
}

impl Queue {
    /// After the planned tests come all others that can run, unselected.
    pub fn new(planned: &[PlannedTest], runnable: impl Iterator<Item = &'static TestKind>) -> Self {
        let is_spare =
            |kind: &&TestKind| !planned.iter().any(|test| test.kind.name() == kind.name());
        let spares = runnable.filter(is_spare).map(|kind| {
            let mut test = PlannedTest::new(kind);
            test.skipped = true;
            (test, false)
        });
        let tests = planned.iter().map(|test| (test.clone(), true)).chain(spares);
        let rows =
            tests.map(|(test, is_planned)| Row { test: Some(test), is_planned, ..Row::default() });
        Self {
            rows: [Row::default()].into_iter().chain(rows).collect(),
            cursor: 1,
            ..Self::default()
        }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn running(&self) -> Option<&Row> {
        self.rows.iter().find(|row| row.is_running())
    }

    /// The gate is no test.
    pub fn count(&self, outcome: Outcome) -> usize {
        self.rows.iter().filter(|row| row.test.is_some() && row.outcome() == Some(outcome)).count()
    }

    pub fn finding(&self) -> Option<&Finding> {
        let row = self.rows.get(self.cursor)?;
        row.findings.get(row.finding_index())
    }

    /// What the failed check at the cursor suggests, or else its test's first.
    pub fn next_command(&self) -> Option<String> {
        let findings = self.finding().into_iter().chain(&self.rows.get(self.cursor)?.findings);
        findings
            .filter_map(|finding| match finding {
                Finding::Check(check) => check.explanation.as_ref(),
                Finding::Line { .. } => None,
            })
            .map(|explanation| explanation.next_command.clone())
            .next()
    }

    pub fn step(&mut self, step: Step) {
        self.cursor = step.from(self.cursor, self.rows.len());
        self.is_steered = !self.rows.get(self.cursor).is_some_and(Row::is_running);
    }

    pub fn step_findings(&mut self, step: Step) {
        self.is_steered = true;
        if let Some(row) = self.rows.get_mut(self.cursor) {
            row.cursor = Some(step.from(row.finding_index(), row.findings.len()));
        }
    }

    /// Whether the queue has that test.
    pub fn go_to(&mut self, name: &str) -> bool {
        let found = self.rows.iter().position(|row| row.name() == name);
        self.cursor = found.unwrap_or(self.cursor);
        found.is_some()
    }

    pub fn go_to_failure(&mut self) {
        let failed = self.rows.iter().position(|row| row.is_in_run && row.has_failed());
        self.cursor = failed.unwrap_or(self.cursor);
    }

    pub fn toggle(&mut self, is_mid_run: bool) -> Result<(), &'static str> {
        let row = self.rows.get_mut(self.cursor).ok_or(GATE_IS_FIXED)?;
        if row.is_running() {
            return Err("This is running. x cancels it.");
        }
        let test = row.test.as_mut().ok_or(GATE_IS_FIXED)?;
        if test.required && !test.skipped {
            return Err("This test is required, so it cannot be skipped.");
        }
        if is_mid_run && test.skipped && test.job().is_err() {
            return Err("This test needs an option first. o sets it.");
        }
        (test.skipped, row.is_forced) = (!test.skipped, false);
        match (&row.state, test.skipped) {
            (State::Idle, false) if is_mid_run => row.state = State::Waiting,
            (State::Waiting, true) if !row.is_planned => row.state = State::Idle,
            _ => {}
        }
        Ok(())
    }

    pub fn toggle_all(&mut self) {
        let is_optional = |test: &PlannedTest| !test.skipped && !test.required;
        let any = self.rows.iter().filter_map(|row| row.test.as_ref()).any(is_optional);
        for Row { test, is_planned, .. } in &mut self.rows {
            if let Some(test) = test {
                test.skipped = !test.required && (any || !*is_planned);
            }
        }
    }

    pub fn shift(&mut self, by: isize) -> Result<(), &'static str> {
        let to = Step(by).from(self.cursor, self.rows.len());
        if self.cursor.min(to) == 0 {
            return Err(GATE_IS_FIXED);
        }
        self.rows.swap(self.cursor, to);
        (self.cursor, self.is_steered) = (to, true);
        Ok(())
    }

    pub fn options(&self) -> Result<OptionsForm, &'static str> {
        let test = self.rows.get(self.cursor).and_then(|row| row.test.clone());
        Ok(OptionsForm::new(self.cursor, test.ok_or(GATE_IS_FIXED)?))
    }

    pub fn set_options(&mut self, form: &OptionsForm) {
        if let Some(row) = self.rows.get_mut(form.row) {
            row.test = Some(form.test.clone());
        }
    }

    /// The options of the first test that cannot run until one of them is set.
    pub fn incomplete(&self, selection: Selection) -> Option<OptionsForm> {
        let mut chosen = self.chosen(selection).into_iter();
        let (index, test) = chosen.find(|(_, test)| !test.skipped && test.job().is_err())?;
        Some(OptionsForm::new(index, test))
    }

    /// Marks the tests as waiting, and gives them for the engine.
    pub fn begin(&mut self, selection: Selection) -> Result<Vec<PlannedTest>, &'static str> {
        let (indices, tests): (Vec<_>, Vec<_>) = self.chosen(selection).into_iter().unzip();
        if tests.iter().all(|test| test.skipped) {
            return Err(match selection {
                Selection::Selected => "No test is selected. Space selects one.",
                Selection::AtCursor => GATE_IS_FIXED,
                Selection::Failed => "No test has failed.",
            });
        }
        if selection == Selection::Selected {
            self.forget_results();
        }
        for (index, row) in self.rows.iter_mut().enumerate() {
            row.is_in_run = index == 0 || indices.contains(&index);
            row.is_forced = row.is_in_run && selection != Selection::Selected;
        }
        (self.round, self.is_steered) = (0, false);
        self.begin_round(0);
        Ok(tests)
    }

    /// The tests that the engine has yet to start.
    pub fn waiting(&self) -> Vec<PlannedTest> {
        let waiting = self.rows.iter().filter(|row| row.state == State::Waiting);
        let queued = |row: &Row| {
            let mut test = row.test.clone()?;
            test.skipped &= !row.is_forced;
            Some(test)
        };
        waiting.filter_map(queued).collect()
    }

    pub fn forget_results(&mut self) {
        for row in self.rows.iter_mut().filter(|row| row.outcome().is_some()) {
            row.reset(State::Idle);
        }
    }

    /// Whether the event came while a test was running.
    pub fn follow(&mut self, t: f64, event: &EventKind) -> bool {
        match event {
            EventKind::TestStarted { test, .. } => self.start(test, t),
            EventKind::TestFinished(result) if self.running().is_none() => {
                self.start(&result.test, t);
            }
            EventKind::RunFinished { .. } => {
                for row in self.rows.iter_mut().filter(|row| row.outcome().is_none()) {
                    row.state = State::Idle;
                }
            }
            _ => {}
        }
        let Some(row) = self.rows.iter_mut().find(|row| row.is_running()) else { return false };
        row.record(event);
        if let EventKind::TestFinished(result) = event {
            row.state = State::Done(result.clone());
        }
        true
    }

    fn start(&mut self, name: &str, since: f64) {
        // A test can start with none waiting only in the next round of a run that repeats.
        if !self.rows.iter().any(|row| row.state == State::Waiting) {
            self.begin_round(1);
        }
        let named = self.rows.iter_mut().enumerate().filter(|(_, row)| row.name() == name);
        if let Some((index, row)) = named.min_by_key(|(_, row)| row.state != State::Waiting) {
            row.reset(State::Running { since });
            if !self.is_steered {
                self.cursor = index;
            }
        }
    }

    /// `kept` rows, from the first, keep their result.
    fn begin_round(&mut self, kept: usize) {
        self.round += 1;
        for row in self.rows.iter_mut().skip(kept).filter(|row| row.is_in_run) {
            row.reset(State::Waiting);
        }
    }

    fn chosen(&self, selection: Selection) -> Vec<(usize, PlannedTest)> {
        let choose = |(index, row): (usize, &Row)| {
            let mut test = row.test.clone()?;
            let is_chosen = match selection {
                Selection::Selected => row.is_planned || !test.skipped,
                Selection::AtCursor => index == self.cursor,
                Selection::Failed => row.has_failed(),
            };
            test.skipped &= selection == Selection::Selected;
            is_chosen.then_some((index, test))
        };
        self.rows.iter().enumerate().filter_map(choose).collect()
    }
}
