//! Waits with a deadline.

use std::fmt::Display;
use std::pin::pin;
use std::time::Duration;

use tokio::time::{Instant, timeout, timeout_at};

use super::Stall;

/// A timer that fires this much too late means that the host stood still, not the board.
const HOST_STALL: Duration = Duration::from_millis(500);
/// Keeps the arithmetic on instants in range, whatever limit a user asks for.
const LONGEST: Duration = Duration::from_hours(24 * 365);

/// A time limit that several waits can share.
#[derive(Clone, Copy, Debug)]
pub struct Deadline {
    start: Instant,
    end: Instant,
}

impl Deadline {
    pub fn after(limit: Duration) -> Self {
        let start = Instant::now();
        Self { start, end: start + limit.min(LONGEST) }
    }

    pub fn elapsed(&self) -> Duration {
        self.start.elapsed()
    }

    pub fn remaining(&self) -> Duration {
        self.end.saturating_duration_since(Instant::now())
    }

    pub fn has_passed(&self) -> bool {
        self.remaining().is_zero()
    }

    /// The future's output, or `None` once the deadline has passed, even if output is ready:
    /// a board that floods a loop must not keep it going.
    pub async fn wait<F: Future>(&self, future: F) -> Option<F::Output> {
        if self.has_passed() {
            return None;
        }
        let mut future = pin!(future);
        match timeout_at(self.end, &mut future).await {
            Ok(output) => Some(output),
            // The answer may be waiting, unread, in a buffer of the system's.
            Err(_) if self.end.elapsed() > HOST_STALL => timeout(HOST_STALL, future).await.ok(),
            Err(_) => None,
        }
    }

    pub fn stall(&self, operation: impl Display) -> Stall {
        Stall::new(operation, self.elapsed())
    }
}

/// Awaits `future` for at most `limit`.
pub async fn within<F: Future>(
    limit: Duration,
    operation: impl Display,
    future: F,
) -> Result<F::Output, Stall> {
    let deadline = Deadline::after(limit);
    deadline.wait(future).await.ok_or_else(|| deadline.stall(operation))
}

#[cfg(test)]
mod tests {
    use std::future::{pending, ready};

    use tokio::time::{advance, sleep};

    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[tokio::test(start_paused = true)]
    async fn expiry_names_the_operation_and_the_time() {
        let stall = within(2 * SECOND, "reboot", pending::<()>()).await.unwrap_err();
        assert_eq!(stall.to_string(), "reboot stalled for 2.0s");
    }

    #[tokio::test(start_paused = true)]
    async fn ready_output_does_not_outlive_the_deadline() {
        let deadline = Deadline::after(SECOND);
        sleep(SECOND).await;
        assert_eq!(deadline.wait(ready(1)).await, None);
    }

    #[tokio::test(start_paused = true)]
    async fn a_host_that_stood_still_gets_to_read_the_answer() {
        let (answer, answered) = tokio::sync::oneshot::channel();
        let waiting = tokio::spawn(within(SECOND, "reply", answered));
        tokio::task::yield_now().await;
        advance(10 * SECOND).await;
        sleep(SECOND / 10).await;
        answer.send(7).unwrap();
        assert_eq!(waiting.await.unwrap(), Ok(Ok(7)));
    }
}
