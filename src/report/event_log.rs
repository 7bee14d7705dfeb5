//! A run's events on disk, one JSON object a line, so that a killed run is readable to its end.

use std::fs::File;
use std::io::{self, Write};

use crate::model::{BenchError, EVENT_LOG, Event, EventKind};

const HEADER: &str = "{\"format\":\"fmubench-events\",\"version\":1}\n";

#[derive(Debug, Default)]
pub struct EventLog {
    file: Option<File>,
}

impl EventLog {
    /// After an error, nothing more is written until the next run.
    pub fn record(&mut self, event: &Event) -> Result<(), BenchError> {
        let written = self.write(event);
        if written.is_err() || matches!(event.kind, EventKind::RunFinished { .. }) {
            self.file = None;
        }
        written.map_err(|error| BenchError::cannot(format_args!("write {EVENT_LOG}"), error))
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
