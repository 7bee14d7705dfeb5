//! A run's events on disk, one JSON object a line, so that a killed run is readable to its end.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use crate::model::{BenchError, EVENT_LOG, Event, EventKind};
use crate::text::{self, InputError, Locate, bail};

const HEADER: &str = "{\"format\":\"fmubench-events\",\"version\":1}\n";

const MAX_LINE_BYTES: u64 = 16 << 20;

/// Gives each event of a run to `follow`. A killed run's last line may be cut, and is passed over.
pub fn read(folder: &Path, mut follow: impl FnMut(Event)) -> Result<(), InputError> {
    let path = folder.join(EVENT_LOG);
    let mut file = BufReader::new(text::open(&path).in_file(&path)?);
    for number in 1_u64.. {
        let place = format!("{}:{number}", path.display());
        let mut line = String::new();
        if file.by_ref().take(MAX_LINE_BYTES).read_line(&mut line).at(&place)? == 0 {
            break;
        }
        let json = line.trim_start_matches('\u{feff}').trim();
        match serde_json::from_str(json) {
            _ if number == 1 && json != HEADER.trim() => {
                bail!("{place}: it is not version 1 of an event log")
            }
            Ok(event) => follow(event),
            Err(_) if number == 1 || json.is_empty() || file.fill_buf().at(&place)?.is_empty() => {}
            Err(damage) => return Err(damage).at(place),
        }
    }
    Ok(())
}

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
