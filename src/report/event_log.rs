//! A run's events on disk, one JSON object a line, so that a killed run is readable to its end.

use std::fs::File;
use std::io::{self, Write};

use tokio::sync::watch;

use crate::model::{EVENT_LOG, Event, EventKind};

const HEADER: &str = "{\"format\":\"fmubench-events\",\"version\":1}\n";

#[derive(Debug, Default)]
pub struct EventLog {
    file: Option<File>,
    trouble: watch::Sender<Option<String>>,
}

impl EventLog {
    /// Holds the cause while the current run's log cannot be written.
    pub fn trouble(&self) -> watch::Receiver<Option<String>> {
        self.trouble.subscribe()
    }

    pub fn record(&mut self, event: &Event) {
        if let Err(error) = self.write(event) {
            self.file = None;
            self.trouble.send_replace(Some(format!("cannot write {EVENT_LOG}: {error}")));
        }
        if matches!(event.kind, EventKind::RunFinished { .. }) {
            self.file = None;
            self.trouble.send_replace(None);
        }
    }

    fn write(&mut self, event: &Event) -> io::Result<()> {
        if let EventKind::RunStarted(run) = &event.kind {
            self.file
                .insert(File::create(run.folder.join(EVENT_LOG))?)
                .write_all(HEADER.as_bytes())?;
        }
        match &mut self.file {
            Some(file) => file.write_all((serde_json::to_string(event)? + "\n").as_bytes()),
            None => Ok(()),
        }
    }
}
