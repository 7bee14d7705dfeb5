//! The board's own console, on its debug UART. It is only ever read: what was typed there would
//! pass none of the guards.

use std::fs::File;
use std::io::Write;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::{Dial, DialError, Purpose, Wire};
use crate::host::task;
use crate::model::{EventKind, Events};
use crate::text;

/// Stands in the text wherever some of it may be missing.
pub const GAP: &str = "(the debug UART was not being read here)";
/// Past this, the older half is forgotten. The run's file has it all.
const MAX_KEPT_BYTES: usize = 1 << 20;
const MAX_LINE_BYTES: usize = 1024;
/// A board that hangs may do so in the middle of a line.
const UNFINISHED_LINE: Duration = Duration::from_secs(1);
const REDIAL: Duration = Duration::from_millis(250);

/// Records from its start, through every reboot, until the last clone is dropped.
#[derive(Clone, Debug)]
pub struct DebugUart {
    recording: Arc<Mutex<Recording>>,
    _task: Arc<AbortOnDropHandle<()>>,
}

#[derive(Debug)]
struct Recording {
    text: String,
    closed: Option<DialError>,
    file: Option<File>,
    events: Events,
}

impl DebugUart {
    pub fn start(dialer: Box<dyn Dial>, events: Events) -> Self {
        let recording =
            Recording { text: String::new(), closed: None, file: None, events: events.clone() };
        let recording = Arc::new(Mutex::new(recording));
        let task = task::spawn_watched("the debug UART", events, follow(dialer, recording.clone()));
        Self { recording, _task: Arc::new(AbortOnDropHandle::new(task)) }
    }

    /// Plain lines, oldest first.
    pub fn text(&self) -> String {
        lock(&self.recording).text.clone()
    }

    /// Why its port is not open just now.
    pub fn obstacle(&self) -> Option<DialError> {
        lock(&self.recording).closed.clone()
    }

    /// Writes what has been heard so far to this file, and then each new line.
    pub fn record(&self, file: Option<File>) {
        let mut recording = lock(&self.recording);
        let backlog = recording.text.clone();
        recording.file = file;
        recording.write(&backlog);
    }
}

fn lock(recording: &Mutex<Recording>) -> MutexGuard<'_, Recording> {
    recording.lock().unwrap_or_else(PoisonError::into_inner)
}

async fn follow(dialer: Box<dyn Dial>, recording: Arc<Mutex<Recording>>) {
    loop {
        // As for flashing, the port is opened whatever its name says is behind it.
        match dialer.dial(Purpose::Flashing).await {
            Ok(wire) => {
                lock(&recording).closed = None;
                read_lines(wire, |line| lock(&recording).add(line)).await;
                let mut recording = lock(&recording);
                if recording.text.lines().next_back().is_some_and(|last| last != GAP) {
                    recording.add(GAP);
                }
            }
            Err(error) => {
                let mut recording = lock(&recording);
                if recording.closed.replace(error.clone()).is_none() {
                    let address = dialer.address().unwrap_or_default();
                    recording
                        .events
                        .warn(format_args!("cannot open the debug UART {address}: {error}"));
                }
            }
        }
        sleep(REDIAL).await;
    }
}

async fn read_lines(wire: Box<dyn Wire>, mut hear: impl FnMut(&str)) {
    let mut reader = BufReader::new(wire);
    let mut line = Vec::new();
    loop {
        let before = line.len();
        let mut room = (&mut reader).take((MAX_LINE_BYTES - before) as u64);
        let read = timeout(UNFINISHED_LINE, room.read_until(b'\n', &mut line)).await;
        let is_growing = read.is_err() && (before + 1..MAX_LINE_BYTES).contains(&line.len());
        if !line.is_empty() && !is_growing {
            hear(text::plain(&String::from_utf8_lossy(&line)).trim_end());
            line.clear();
        }
        if matches!(read, Ok(Ok(0) | Err(_))) {
            return;
        }
    }
}

impl Recording {
    fn add(&mut self, line: &str) {
        if self.text.len() > MAX_KEPT_BYTES {
            self.text.drain(..self.text.floor_char_boundary(MAX_KEPT_BYTES / 2));
        }
        let ended = format!("{line}\n");
        self.text.push_str(&ended);
        self.write(&ended);
        self.events.emit(EventKind::DebugUart { text: line.to_owned() });
    }

    fn write(&mut self, text: &str) {
        if let Some(Err(error)) = self.file.as_mut().map(|file| file.write_all(text.as_bytes())) {
            self.events.warn(format_args!("the debug UART's log ends here: {error}"));
            self.file = None;
        }
    }
}
