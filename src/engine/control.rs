//! The worker's hold on a run that is under way.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio_util::sync::CancellationToken;

use crate::harness::PlannedTest;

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

    pub fn new_test_token(&self) -> CancellationToken {
        let token = self.run.child_token();
        self.lock().test = token.clone();
        token
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
