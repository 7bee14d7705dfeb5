//! What ends a command that does not end by itself.

use std::time::Duration;

use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::Instant;

use super::pipe::PIPE_BYTES;
use super::running::Running;
use crate::link::Link;
use crate::model::{BenchError, Stall};

const MAX_OUTPUT_BYTES: usize = 1 << 20;
/// Output is slowest on a 57600-baud radio that it shares with telemetry.
const TIME_PER_BYTE: Duration = Duration::from_micros(700);
/// A link that answers sooner carries output as fast as the shell prints it.
const SLOW_ROUND_TRIP: Duration = Duration::from_millis(15);

pub(super) enum Bound<'a> {
    /// For the command itself. The time that its output spends on a slow link is added, up to as
    /// much again.
    Limit(Duration),
    /// As `Limit`, for a command that is kept from the mirror.
    Unseen(Duration),
    /// By the clock, whatever the link.
    Timeout(Duration),
    Operator(&'a mut UnboundedReceiver<u8>),
}

impl Bound<'_> {
    pub fn limit(&self) -> Option<Duration> {
        match self {
            Self::Limit(limit) | Self::Unseen(limit) | Self::Timeout(limit) => Some(*limit),
            Self::Operator(_) => None,
        }
    }

    pub async fn next_key(&mut self) -> Option<u8> {
        match self {
            Self::Operator(keys) => keys.recv().await,
            _ => None,
        }
    }

    pub fn enforce(
        &self,
        link: &Link,
        command: &str,
        started: Instant,
        running: &mut Running,
    ) -> Result<(), BenchError> {
        let bytes = running.transcript.len();
        if bytes > MAX_OUTPUT_BYTES {
            if self.limit().is_some() || running.is_marked() {
                let finding =
                    format_args!("`{command}` floods the shell: over {MAX_OUTPUT_BYTES} B");
                return Err(BenchError::board(finding));
            }
            running.transcript.forget_all_but(PIPE_BYTES);
        }
        let Some(limit) = self.limit() else { return Ok(()) };
        let is_slow = link.status(|status| status.round_trip.is_none_or(|it| it > SLOW_ROUND_TRIP));
        let on_the_link = if is_slow && !matches!(self, Self::Timeout(_)) {
            limit.min(TIME_PER_BYTE * bytes as u32)
        } else {
            Duration::ZERO
        };
        if started.elapsed().saturating_sub(on_the_link + link.patience()) > limit {
            let stall = Stall::new(format_args!("`{command}`"), started.elapsed());
            return Err(stall.on(link).reached(format_args!("{bytes} B of output")).into());
        }
        Ok(())
    }
}
