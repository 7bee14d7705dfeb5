//! The worker's hold on a run that is under way.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio_util::sync::CancellationToken;

use crate::harness::PlannedTest;
use crate::model::Capabilities;

#[derive(Clone, Debug, Default)]
pub(super) struct Control {
    pub run: CancellationToken,
    state: Arc<Mutex<State>>,
}

#[derive(Debug, Default)]
struct State {
    queue: VecDeque<PlannedTest>,
    test: CancellationToken,
}

impl Control {
    pub fn requeue(&self, tests: Vec<PlannedTest>) {
        self.lock().queue = tests.into();
    }

    pub fn cancel_test(&self) {
        self.lock().test.cancel();
    }

    pub fn next_test(&self) -> Option<PlannedTest> {
        self.lock().queue.pop_front()
    }

    /// If the first test would wait for a board that has been up for only `uptime_s`, moves one that
    /// leaves no trace in front of it. Gives that one's name.
    pub fn fill_the_wait(&self, uptime_s: f64, board: &Capabilities) -> Option<String> {
        let queue = &mut self.lock().queue;
        let job = |test: &PlannedTest| test.job().ok().filter(|_| !test.skipped);
        queue.front().and_then(job).filter(|first| uptime_s < first.settle_seconds())?;
        let fits = |test| job(test).is_some_and(|job| job.leaves_no_trace(board));
        let place = queue.iter().position(fits)?;
        let moved = queue.remove(place)?;
        let name = moved.kind.name().to_owned();
        queue.push_front(moved);
        Some(name)
    }

    pub fn new_test_token(&self) -> CancellationToken {
        let token = self.run.child_token();
        self.lock().test = token.clone();
        token
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
