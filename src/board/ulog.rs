//! Checks that a ULog file is whole (`docs/en/dev_log/ulog_file_format.md`).

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

use px4_ulog::stream_parser::model::DropoutMessage;
use px4_ulog::stream_parser::{DataMessage, LogParser};

use crate::text::one_line;

const MAGIC: &[u8] = b"ULog\x01\x12\x35";
const FILE_HEADER_BYTES: u64 = 16;
const RECORD_HEADER_BYTES: u64 = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LogSummary {
    /// From the start of logging to the latest data message.
    pub duration: Duration,
    pub dropouts: u64,
    /// How long all dropouts lasted together.
    pub dropped: Duration,
    pub data_messages: u64,
}

#[derive(Debug, thiserror::Error)]
pub enum LogError {
    /// The host's fault, unlike the others.
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it does not start like a ULog file")]
    NotUlog,
    #[error("it is cut off in the record at byte {0}")]
    Cut(u64),
    #[error("the record at byte {0} is corrupt: {1:.100}")]
    Corrupt(u64, String),
    #[error("it holds no data")]
    Empty,
}

/// Walks the log to its end, one record at a time.
pub fn inspect(path: &Path) -> Result<LogSummary, LogError> {
    walk(BufReader::new(File::open(path)?))
}

fn walk(log: impl BufRead + Seek) -> Result<LogSummary, LogError> {
    let mut summary = LogSummary::default();
    let mut latest_us = 0;
    let mut on_data = |message: &DataMessage| {
        summary.data_messages += 1;
        if let Some(field) = &message.flattened_format.timestamp_field {
            latest_us = field.parse_timestamp(message.data).max(latest_us);
        }
    };
    let mut on_dropout = |dropout: &DropoutMessage| {
        summary.dropouts += 1;
        summary.dropped += Duration::from_millis(dropout.duration_ms.into());
    };
    let mut parser = LogParser::default();
    parser.set_data_message_callback(&mut on_data);
    parser.set_dropout_message_callback(&mut on_dropout);
    feed(&mut parser, log)?;
    let start_us = parser.timestamp();
    if summary.data_messages == 0 {
        return Err(LogError::Empty);
    }
    summary.duration = Duration::from_micros(latest_us.saturating_sub(start_us));
    Ok(summary)
}

fn feed(parser: &mut LogParser, mut log: impl BufRead + Seek) -> Result<(), LogError> {
    let mut record = Vec::new();
    log.by_ref().take(FILE_HEADER_BYTES).read_to_end(&mut record)?;
    if !record.starts_with(MAGIC) || parser.consume_bytes(&record).is_err() {
        return Err(LogError::NotUlog);
    }
    let mut at = FILE_HEADER_BYTES;
    while !log.fill_buf()?.is_empty() {
        record.clear();
        log.by_ref().take(RECORD_HEADER_BYTES).read_to_end(&mut record)?;
        let [low, high, kind] = record[..] else { return Err(LogError::Cut(at)) };
        let size = u64::from(u16::from_le_bytes([low, high]));
        let end = at + RECORD_HEADER_BYTES + size;
        // After a crash the next boot appends its report wherever the log broke off.
        if let Some(&appended) = parser.appended_offsets().iter().find(|&&to| at < to && to < end) {
            at = log.seek(SeekFrom::Start(appended))?;
            continue;
        }
        if log.by_ref().take(size).read_to_end(&mut record)? as u64 != size {
            return Err(LogError::Cut(at));
        }
        if !is_plausible(&record) {
            return Err(LogError::Corrupt(at, format!("type {kind:#04x} with {size} bytes")));
        }
        parser
            .consume_bytes(&record)
            .map_err(|error| LogError::Corrupt(at, one_line(&error.description)))?;
        at = end;
    }
    Ok(())
}

/// Catches what the parser does not: it passes over any unknown type, even a run of zeros, and it
/// indexes into subscriptions and parameters without looking at their size.
fn is_plausible(record: &[u8]) -> bool {
    match record {
        [_, _, b'A', body @ ..] => body.len() >= 3,
        [_, _, b'P', body @ ..] => body.first().is_some_and(|&key| body.len() > key.into()),
        [_, _, kind, ..] => kind.is_ascii_uppercase(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn record(kind: u8, body: &[u8]) -> Vec<u8> {
        [&(body.len() as u16).to_le_bytes()[..], &[kind], body].concat()
    }

    /// Starts at 1 s and has data at 3 s.
    fn log() -> Vec<u8> {
        [
            [MAGIC, &[1], &1_000_000_u64.to_le_bytes()].concat(),
            record(b'B', &[0; 40]),
            record(b'F', b"tick:uint64_t timestamp;"),
            record(b'P', b"\x09int32_t A\0\0\0\0"),
            record(b'A', b"\0\0\0tick"),
            record(b'O', &[30, 0]),
            record(b'D', &[&[0, 0][..], &3_000_000_u64.to_le_bytes()].concat()),
        ]
        .concat()
    }

    fn check(bytes: &[u8]) -> Result<LogSummary, LogError> {
        walk(io::Cursor::new(bytes))
    }

    #[test]
    fn a_whole_log_is_summed_up() {
        let duration = Duration::from_secs(2);
        let dropped = Duration::from_millis(30);
        let expected = LogSummary { duration, dropouts: 1, dropped, data_messages: 1 };
        assert_eq!(check(&log()).unwrap(), expected);
    }

    #[test]
    fn a_log_cut_anywhere_before_its_data_ends_is_refused() {
        let log = log();
        assert!((0..log.len()).all(|length| check(&log[..length]).is_err()));
        assert!(matches!(check(&log[..log.len() - 1]), Err(LogError::Cut(_))));
    }

    #[test]
    fn a_tail_of_zeros_or_of_stunted_records_is_corrupt() {
        for tail in [vec![0; 512 * 3], record(b'A', &[0]), record(b'P', &[]), record(b'P', &[9])] {
            assert!(matches!(check(&[log(), tail].concat()), Err(LogError::Corrupt(..))));
        }
    }

    #[test]
    #[ignore = "needs ../shared/corpus"]
    fn real_logs_read_as_they_do_in_pyulog() {
        let corpus = crate::testing::corpus::folder("ulog");
        for (name, expected) in
            [("v1.11.2-cubeorange-1.ulg", (14604, 1)), ("v1.6.0-fmu-v4pro-1.ulg", (6852, 0))]
        {
            let summary = inspect(&corpus.join(name)).unwrap();
            assert_eq!((summary.data_messages, summary.dropouts), expected, "{name}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn damage_never_panics_or_invents_data(
            damage in prop::collection::vec((0..log().len(), any::<u8>()), 1..4),
        ) {
            let mut log = log();
            for (at, byte) in damage {
                log[at] = byte;
            }
            prop_assert!(!check(&log).is_ok_and(|summary| summary.data_messages != 1));
        }
    }
}
