//! The telemetry log that pymavlink and QGroundControl read: each frame behind its time.

use std::fs::File;
use std::io::Write;

use super::Frame;
use crate::host::{clock, task};
use crate::model::Events;

/// pymavlink reads these bits of the time as a link's number (`mavutil.py`). A file has one link.
const LINK_NUMBER_BITS: i64 = 0b11;

const BATCH_BYTES: usize = 1 << 16;

#[derive(Debug)]
pub(super) struct Tlog {
    file: Option<File>,
    /// Frames are recorded under the link's locks, and written once those are free.
    unwritten: Vec<u8>,
    events: Events,
}

impl Tlog {
    pub fn new(events: Events) -> Self {
        Self { file: None, unwritten: Vec::new(), events }
    }

    pub fn switch_to(&mut self, file: Option<File>) {
        self.flush();
        self.file = file;
    }

    pub fn record(&mut self, frame: &Frame) {
        if self.file.is_some() {
            self.unwritten.extend((clock::unix_micros() & !LINK_NUMBER_BITS).to_be_bytes());
            self.unwritten.extend(frame.bytes());
        }
    }

    pub fn flush_if_full(&mut self) {
        if self.unwritten.len() >= BATCH_BYTES {
            self.flush();
        }
    }

    pub fn flush(&mut self) {
        let Some(file) = &mut self.file else { return };
        if let Err(error) = task::blocking(|| file.write_all(&self.unwritten)) {
            self.events.warn(format_args!("the telemetry log ends here: {error}"));
            self.file = None;
        }
        self.unwritten.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::link::Address;
    use crate::model::BoardId;

    #[tokio::test]
    async fn every_frame_is_on_link_zero() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let frame = Frame::encode(Address { system: 1, component: 1 }, 0, 0, &[1]);
        let mut tlog = Tlog::new(Events::channel(BoardId(0)).0);
        tlog.switch_to(Some(file.reopen().unwrap()));
        for _ in 0..100 {
            tlog.record(&frame);
            tlog.flush();
        }
        let written = std::fs::read(file).unwrap();
        let links = written.chunks(8 + frame.bytes().len()).map(|record| record[7] % 4);
        assert_eq!(links.collect::<Vec<_>>(), [0; 100]);
    }
}
