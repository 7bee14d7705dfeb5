//! The telemetry log that pymavlink and QGroundControl read: each frame behind its time.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use super::Frame;
use crate::host::clock;
use crate::model::Events;

/// pymavlink reads these bits of the time as a link's number (`mavutil.py`). A file has one link.
const LINK_NUMBER_BITS: i64 = 0b11;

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
        let time = clock::unix_micros() & !LINK_NUMBER_BITS;
        self.write(|file| {
            file.write_all(&time.to_be_bytes())?;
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
