//! The board's logger (`src/modules/logger/logger.cpp`).

use std::time::Duration;

use tokio::time::sleep;

use super::Board;
use super::nsh::LoggerStatus;
use crate::model::{BenchError, Deadline};
use crate::protocol::ftp::Ftp;

const COMMAND_LIMIT: Duration = Duration::from_secs(10);
/// A log closes about a second after `logger off`, and opens only after old ones are cleared.
const SWITCH_LIMIT: Duration = Duration::from_secs(15);
const POLL: Duration = Duration::from_millis(50);
/// Longer than a card takes over one write.
const FLUSH_POLL: Duration = Duration::from_millis(500);
const MAX_ASKS: u32 = 5;

impl Board {
    /// A log that closes while this is printed has a heading and no path, so it is asked again.
    pub async fn logger_status(&self) -> Result<LoggerStatus, BenchError> {
        let mut asks = 0;
        loop {
            let output = self.shell.query("logger status", COMMAND_LIMIT).await?;
            asks += 1;
            match LoggerStatus::parse(&output.raw) {
                Ok(status) => return Ok(status),
                Err(_) if asks < MAX_ASKS && !output.is_not_found() => sleep(POLL).await,
                Err(cause) => {
                    return Err(BenchError::board(format_args!("{cause}: {}", output.summary())));
                }
            }
        }
    }

    /// The path of each log that is being written, the small mission log among them.
    pub async fn open_logs(&self) -> Result<Vec<String>, BenchError> {
        let output = self.shell.query("logger status", COMMAND_LIMIT).await?;
        Ok(LoggerStatus::paths(&output.raw))
    }

    /// Starts or stops a log, and gives the path of the one that is then open. The commands only
    /// set a flag and succeed even without a card, so the status is what counts.
    pub async fn set_logging(&self, on: bool) -> Result<Option<String>, BenchError> {
        let (command, closing) = if on {
            ("logger on", None)
        } else {
            ("logger off", self.logger_status().await?.log_path)
        };
        self.shell.query(command, COMMAND_LIMIT).await?;
        let operation = format!("`{command}`");
        match closing {
            Some(path) => self.await_closed(&path, &operation).await.map(|()| None),
            None => self.await_logging(on, &operation).await,
        }
    }

    /// Waits until all of this log is on the card. The status says "Not logging" while the buffer
    /// is still being written out (`src/modules/logger/log_writer_file.cpp`).
    pub async fn await_closed(&self, path: &str, operation: &str) -> Result<(), BenchError> {
        self.await_logging(false, operation).await?;
        let deadline = Deadline::after(SWITCH_LIMIT);
        let mut ftp = Ftp::new(&self.link);
        let mut last = None;
        // Why a log cannot be read is for its download to say.
        while let Ok(size) = ftp.size(path).await
            && last.replace(size) != Some(size)
        {
            if deadline.has_passed() {
                let stall = deadline.stall(operation).on(&self.link);
                return Err(stall.reached("the log is still growing").into());
            }
            sleep(FLUSH_POLL).await;
        }
        Ok(())
    }

    /// Waits until a log is open, or until none is.
    pub async fn await_logging(
        &self,
        on: bool,
        operation: &str,
    ) -> Result<Option<String>, BenchError> {
        let deadline = Deadline::after(SWITCH_LIMIT);
        loop {
            let path = self.logger_status().await?.log_path;
            if path.is_some() == on {
                return Ok(path);
            }
            if deadline.has_passed() {
                let reached = if on { "no log was opened" } else { "the log is still open" };
                return Err(deadline.stall(operation).on(&self.link).reached(reached).into());
            }
            sleep(POLL).await;
        }
    }

    /// Remembers that a test made this log, which a profile may want removed.
    pub fn own_log(&self, path: &str) {
        self.known().our_logs.push(path.to_owned());
    }

    /// The logs that tests have made since the last call.
    pub fn take_own_logs(&self) -> Vec<String> {
        std::mem::take(&mut self.known().our_logs)
    }
}
