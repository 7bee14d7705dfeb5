//! `debug.log`: what `tracing` hears from the tasks of one engine or one campaign.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tracing::Level;

use crate::text;

pub const FILE_NAME: &str = "debug.log";
/// A file that outgrows this keeps its first quarter and its last.
const MAX_FILE_BYTES: usize = 4 << 20;
const GAP: &str = "(lines are left out here)\n";
/// Between runs nothing is saved, and the newest lines open the next run's log.
const MAX_UNSAVED_LINES: usize = 1000;
const MAX_LINE_CHARS: usize = 1000;

tokio::task_local! {
    static CURRENT: DebugLog;
}

/// The lines that are not yet on disk.
#[derive(Clone, Debug, Default)]
pub struct DebugLog(Arc<Mutex<VecDeque<String>>>);

/// Starts tracing for the process. Each line also goes to `echo`.
pub fn install(echo: fn(&str)) {
    let subscriber = tracing_subscriber::fmt().with_max_level(Level::DEBUG).with_target(false);
    // A program that uses us as a library may have a subscriber of its own.
    subscriber.with_writer(move || LineWriter(echo)).try_init().ok();
}

impl DebugLog {
    pub fn current() -> Option<Self> {
        CURRENT.try_with(Self::clone).ok()
    }

    /// Takes the lines of `work`, and of the tasks that it starts through [`super::task`].
    pub fn collect<F: Future>(self, work: F) -> impl Future<Output = F::Output> {
        CURRENT.scope(self, work)
    }

    /// As [`Self::collect`], for work that does not wait.
    pub fn collect_now<T>(self, work: impl FnOnce() -> T) -> T {
        CURRENT.sync_scope(self, work)
    }

    /// The new lines, which are then forgotten.
    pub fn take(&self) -> String {
        self.lines().drain(..).map(|line| line + "\n").collect()
    }

    /// Adds the new lines to the log in `folder`.
    pub fn save(&self, folder: &Path) -> io::Result<()> {
        let lines = self.take();
        if lines.is_empty() {
            return Ok(());
        }
        let path = folder.join(FILE_NAME);
        let mut file = File::options().create(true).append(true).open(&path)?;
        file.write_all(lines.as_bytes())?;
        if file.metadata()?.len() > MAX_FILE_BYTES as u64 {
            fs::write(&path, without_middle(&fs::read_to_string(&path)?))?;
        }
        Ok(())
    }

    fn push(&self, line: String) {
        let mut lines = self.lines();
        if lines.len() == MAX_UNSAVED_LINES {
            lines.pop_front();
        }
        lines.push_back(line);
    }

    fn lines(&self) -> MutexGuard<'_, VecDeque<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn without_middle(log: &str) -> String {
    let kept = MAX_FILE_BYTES / 4;
    let mut start = 0;
    let lines = log.split_inclusive('\n').filter_map(|line| {
        let span = start..start + line.len();
        start = span.end;
        if span.end <= kept || span.start + kept >= log.len() {
            (line != GAP).then_some(line)
        } else {
            span.contains(&kept).then_some(GAP)
        }
    });
    lines.collect()
}

/// The subscriber writes each line in one call, on the task that it came from.
struct LineWriter(fn(&str));

impl Write for LineWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let line = text::one_line(&String::from_utf8_lossy(bytes));
        let line: String = line.chars().take(MAX_LINE_CHARS).collect();
        self.0(&line);
        CURRENT.try_with(|log| log.push(line)).ok();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_log_keeps_its_start_and_its_end() {
        let folder = tempfile::tempdir().unwrap();
        let log = DebugLog::default();
        for number in 0..20_000 {
            log.push(format!("{number:0>500}"));
            if number % 500 == 499 {
                log.save(folder.path()).unwrap();
            }
        }
        let saved = fs::read_to_string(folder.path().join(FILE_NAME)).unwrap();
        assert!(saved.len() <= MAX_FILE_BYTES);
        assert!(saved.starts_with(&"0".repeat(500)) && saved.ends_with("19999\n"));
        assert_eq!(saved.matches(GAP).count(), 1);
    }
}
