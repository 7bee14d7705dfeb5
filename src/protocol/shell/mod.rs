//! The board's shell, over SERIAL_CONTROL (`src/modules/mavlink/mavlink_shell.cpp`).
//!
//! A link has one shell, opened once for each boot and kept: opening and closing it often has
//! leaked tasks on boards.

mod bound;
mod busy;
mod hazard;
mod marker;
mod output;
mod pipe;
mod running;
mod session;
mod syntax;
#[cfg(test)]
mod tests;
mod transcript;

use std::sync::{Arc, PoisonError};
use std::time::Duration;

use tokio::sync::{Mutex, mpsc};

use self::bound::Bound;
pub use self::hazard::{Hazard, Risk, hazard, is_start_script, output_params};
pub use self::output::Output;
use self::session::Session;
pub use self::syntax::{Command, commands, without_comment};
use crate::link::Link;
use crate::model::{BenchError, Deadline, Events};

/// nsh runs a longer line as it stands, and the rest as another command (`CONFIG_NSH_LINELEN`).
pub const MAX_LINE_BYTES: usize = 126;
pub const CTRL_C: u8 = 0x03;
/// A line that five captures all lack is hardly lost by chance.
const MAX_CAPTURES: usize = 5;
/// When the caller can tell that something is still missing, more are worth their time.
const MAX_WANTED_CAPTURES: usize = 12;
const MAX_RECENT: usize = 2;

#[derive(Clone, Debug)]
pub struct Shell {
    link: Link,
    session: Arc<Mutex<Session>>,
    /// The last few different lines, with what they printed.
    recent: Arc<std::sync::Mutex<Vec<(String, String)>>>,
}

impl Shell {
    /// What the shell prints goes to `mirror` too, without our end markers.
    pub fn new(link: &Link, mirror: Option<Events>) -> Self {
        let session = Arc::new(Mutex::new(Session::new(link.clone(), mirror)));
        Self { link: link.clone(), session, recent: Arc::default() }
    }

    /// The last few lines that were run since the last call, with what they printed.
    pub fn take_recent(&self) -> Vec<(String, String)> {
        std::mem::take(&mut self.recent.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn remember(&self, line: &str, output: &Output) {
        let mut recent = self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        recent.retain(|(old, _)| old != line);
        recent.push((line.to_owned(), output.raw.clone()));
        if recent.len() > MAX_RECENT {
            recent.remove(0);
        }
    }

    /// Makes sure that a shell is waiting at its prompt. Every command does this by itself.
    pub async fn open(&self) -> Result<(), BenchError> {
        self.session.lock().await.open().await
    }

    /// Waits for, or stops, a command of ours that was given up on, and leaves any `if`.
    pub async fn wait_until_idle(&self) -> Result<(), BenchError> {
        self.session.lock().await.wait_until_idle().await
    }

    /// Runs a command at most once. `limit` is for the command itself: the time that its output
    /// spends on a slow link is added, up to as much again.
    pub async fn run(&self, line: &str, limit: Duration) -> Result<Output, BenchError> {
        self.run_within(line, Bound::Limit(limit)).await
    }

    /// As [`Self::run`], but it is stopped when `timeout` is up by the clock.
    pub async fn run_for(&self, line: &str, timeout: Duration) -> Result<Output, BenchError> {
        self.run_within(line, Bound::Timeout(timeout)).await
    }

    /// As [`Self::run`], but without the mirror.
    pub async fn run_unseen(&self, line: &str, limit: Duration) -> Result<Output, BenchError> {
        self.run_within(line, Bound::Unseen(limit)).await
    }

    /// Runs a command for an operator, who ends it with `keys` rather than by a deadline.
    pub async fn run_attended(
        &self,
        line: &str,
        keys: &mut mpsc::UnboundedReceiver<u8>,
    ) -> Result<Output, BenchError> {
        self.run_within(line, Bound::Operator(keys)).await
    }

    /// Runs a command that may safely be repeated. Nothing resends lost output, so it is run
    /// until one capture is whole, or else their intact lines are put together.
    pub async fn query(&self, line: &str, limit: Duration) -> Result<Output, BenchError> {
        self.gather(line, limit, |_, captures| captures >= MAX_CAPTURES).await
    }

    /// As [`Self::query`], but it goes on for longer while `parse` refuses the lines gathered so far.
    pub async fn query_parsable<T, E>(
        &self,
        line: &str,
        limit: Duration,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Result<Output, BenchError> {
        self.gather(line, limit, |it, captures| captures >= MAX_CAPTURES && parse(&it.raw).is_ok())
            .await
    }

    /// As [`Self::query`], but content as soon as the lines gathered so far are `enough`.
    pub async fn query_until(
        &self,
        line: &str,
        limit: Duration,
        enough: impl Fn(&Output) -> bool,
    ) -> Result<Output, BenchError> {
        self.gather(line, limit, |output, _| enough(output)).await
    }

    async fn run_within(&self, line: &str, bound: Bound<'_>) -> Result<Output, BenchError> {
        tracing::debug!("{}: nsh> {line}", self.link);
        let output = self.session.lock().await.run(line, bound).await;
        if let Ok(output) = &output {
            self.remember(line, output);
        }
        match &output {
            Ok(output) => tracing::debug!(
                succeeded = output.succeeded,
                whole = output.is_whole(),
                "`{line}` ended with: {}",
                output.summary()
            ),
            Err(error) => tracing::debug!("`{line}` did not end: {error:?}"),
        }
        output
    }

    async fn gather(
        &self,
        line: &str,
        limit: Duration,
        enough: impl Fn(&Output, usize) -> bool,
    ) -> Result<Output, BenchError> {
        let mut gathered = self.run(line, limit).await?;
        for captures in 1..MAX_WANTED_CAPTURES {
            if gathered.is_whole() || enough(&gathered, captures) {
                break;
            }
            self.link.count_retry();
            gathered = gathered.mended_by(self.run(line, limit).await?);
        }
        Ok(gathered)
    }

    /// Keeps a shell open and mirrors what it prints unasked, until dropped.
    pub async fn attend(&self) -> std::convert::Infallible {
        let mut session = self.session.lock().await;
        loop {
            session.mirror_until_reconnected().await;
        }
    }

    /// Frees the board's shell task, after stopping its command. One that cannot be stopped keeps
    /// the shell, where the next program finds it.
    pub async fn close(&self) {
        self.session.lock().await.close().await;
        // Closing the port discards what is unsent.
        self.link.round_trip(&Deadline::after(self.link.patience() * 2)).await.ok();
    }
}
