//! The telemetry log that pymavlink and QGroundControl read: each frame behind its time.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use super::Frame;
use crate::model::{Events, clock};

#[derive(Debug)]
pub(super) struct Tlog {
    file: Option<BufWriter<File>>,
    events: Events,
}

impl Tlog {
    pub fn new(events: Events) -> Self {
        Self { file: None, events }
    }

    pub fn switch_to(&mut self, file: Option<File>) {
        self.flush();
        self.file = file.map(|file| BufWriter::with_capacity(1 << 16, file));
    }

    pub fn record(&mut self, frame: &Frame) {
        self.write(|file| {
            file.write_all(&clock::unix_micros().to_be_bytes())?;
            file.write_all(frame.bytes())
        });
    }

    pub fn flush(&mut self) {
        self.write(Write::flush);
    }

    fn write(&mut self, action: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) {
        if let Some(Err(error)) = self.file.as_mut().map(action) {
            self.events.warn(format_args!("the telemetry log ends here: {error}"));
            self.file = None;
        }
    }
}
