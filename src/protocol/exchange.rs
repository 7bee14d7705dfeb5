//! A request that is repeated until it is answered.

use std::fmt::Display;
use std::pin::pin;
use std::time::Duration;

use crate::link::Link;
use crate::model::{Deadline, Stall};

/// Calls `send` with the attempt's number, from 0, until `answer` is ready or `limit` is up.
pub(super) async fn exchange<T>(
    link: &Link,
    operation: impl Display,
    limit: Duration,
    mut send: impl FnMut(u32),
    answer: impl Future<Output = T>,
) -> Result<T, Stall> {
    let deadline = Deadline::after(limit);
    let mut answer = pin!(answer);
    let mut attempts = 0;
    while !deadline.has_passed() {
        if attempts > 0 {
            tracing::debug!("{link}: no answer to try {attempts} of {operation}");
            link.count_retry();
        }
        send(attempts);
        attempts += 1;
        // Backing off keeps repeats from filling a link that is slow rather than lossy.
        let patience = link.patience() * (1 + attempts / 4);
        let wait = Deadline::after(patience.min(deadline.remaining()));
        if let Some(answer) = wait.wait(&mut answer).await {
            return Ok(answer);
        }
    }
    Err(deadline.stall(operation).on(link).reached(format_args!("no answer to {attempts} tries")))
}
