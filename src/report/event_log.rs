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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::report::{Layout, Lines};
    use crate::testing::{damaged, seeded};

    const EVENTS: &str = r#"{"t":0.1,"board":0,"event":"test_started","test":"soak","arguments":["--minutes","1"]}
{"t":1.0,"board":0,"event":"check","name":"connect","passed":false,"detail":"none","evidence":null}
{"t":1.4,"board":0,"event":"measured","name":"idle","value":49.0,"unit":"%","min":10.0,"max":null}
{"t":2.3,"board":0,"event":"warning","text":"a gap"}
{"t":3.0,"board":0,"event":"test_finished","test":"soak","outcome":"fail","reason":"","seconds":2.9}
{"t":3.1,"board":0,"event":"run_finished","exit":"failed"}"#;

    fn replayed(events: &str) -> Result<Vec<Event>, InputError> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(EVENT_LOG), [HEADER, events].concat()).unwrap();
        let mut read_back = Vec::new();
        read(folder.path(), |event| read_back.push(event)).map(|()| read_back)
    }

    #[test]
    fn a_last_line_that_was_cut_is_passed_over() {
        let count = EVENTS.lines().count();
        assert_eq!(replayed(EVENTS).unwrap().len(), count);
        assert_eq!(replayed(EVENTS.trim_end_matches('}')).unwrap().len(), count - 1);
    }

    #[test]
    fn an_escape_code_in_a_tests_arguments_is_not_printed() {
        let events = replayed(&EVENTS.replace("--minutes", r"\u001b[2J--minutes")).unwrap();
        let lines = Lines::new(Layout::Suite).of(&events[0].kind);
        assert_eq!(lines[1], "RUN soak: fmubench test soak --minutes 1");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_damaged_log_is_refused_by_its_line_or_prints_as_plain_text(events in damaged(EVENTS)) {
            match replayed(&events) {
                Ok(events) => {
                    let mut lines = Lines::new(Layout::Suite);
                    prop_assert!(events.iter().all(|it| !lines.of(&it.kind).concat().contains('\x1b')));
                }
                Err(refusal) => prop_assert!(refusal.to_string().contains("events.jsonl:")),
            }
        }
    }
}
