//! Walks a log's records, and finds its way back after a corrupt one.

use std::io::{self, Read};
use std::rc::Rc;

use super::LogError;
use super::layout::{Field, Formats, Layout, keyed};
use crate::model::Severity;

const MAGIC: &[u8] = b"ULog\x01\x12\x35";
const ENCRYPTED_MAGIC: &[u8] = b"ULogEnc";
const SYNC: &[u8] = b"\x2f\x73\x13\x20\x25\x0c\xbb\x12";
const FILE_HEADER_BYTES: usize = 16;
const RECORD_HEADER_BYTES: usize = 3;
const WINDOW_BYTES: usize = 256 << 10;
/// A larger record of a type that we do not know is taken for damage, as pyulog takes it.
const MAX_UNKNOWN_BYTES: usize = 10_000;
/// PX4's logger takes 255.
const MAX_TOPICS: usize = 1024;

/// One instance of a topic.
#[derive(Debug)]
pub struct Topic {
    pub name: String,
    pub instance: u8,
    /// How many were subscribed before it.
    pub index: usize,
    pub layout: Rc<Layout>,
    timestamp: Option<Field>,
}

#[derive(Debug)]
pub enum Record<'a> {
    Start {
        time_us: u64,
    },
    Info {
        name: &'a str,
        value: &'a [u8],
    },
    /// A piece of a long value, or of one of several with this name.
    LongInfo {
        name: &'a str,
        value: &'a [u8],
        is_continued: bool,
    },
    Parameter {
        name: &'a str,
    },
    Subscribed(&'a Topic),
    Data {
        topic: &'a Topic,
        time_us: u64,
        data: &'a [u8],
    },
    Message {
        severity: Severity,
        time_us: u64,
        text: &'a [u8],
    },
    Dropout {
        ms: u16,
    },
}

/// What could not be read. Places are offsets in the file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Damage {
    pub first_corrupt: Option<u64>,
    pub skipped_bytes: u64,
    pub cut_at: Option<u64>,
}

pub fn read(source: impl Read, mut visit: impl FnMut(Record<'_>)) -> Result<Damage, LogError> {
    let mut window = Window { source, bytes: Vec::new(), start: 0, position: 0 };
    match window.peek(FILE_HEADER_BYTES)? {
        header if header.starts_with(ENCRYPTED_MAGIC) => return Err(LogError::Encrypted),
        header if header.len() == FILE_HEADER_BYTES && header.starts_with(MAGIC) => {
            let time_us = header.last_chunk().copied().map_or(0, u64::from_le_bytes);
            visit(Record::Start { time_us });
        }
        _ => return Err(LogError::NotUlog),
    }
    window.advance(FILE_HEADER_BYTES);
    let mut parser = Parser::default();
    let mut damage = Damage::default();
    loop {
        let at = window.position;
        let (size, kind) = match *window.peek(RECORD_HEADER_BYTES)? {
            [] => return Ok(damage),
            [low, high, kind] => (u16::from_le_bytes([low, high]).into(), kind),
            _ => (0, b'D'),
        };
        let length = RECORD_HEADER_BYTES + size;
        // After a crash, the next boot appends its report wherever the log broke off
        // (`src/systemcmds/hardfault_log/hardfault_log.c`).
        let appended = parser.appended.iter().find(|&&to| at < to && to < at + length as u64);
        let record = window.peek(length)?;
        if let Some(to) = appended.map(|to| (to - at) as usize).filter(|to| *to <= record.len()) {
            window.advance(to);
            parser.is_lost = false;
            continue;
        }
        let is_read = match record.get(RECORD_HEADER_BYTES..length) {
            Some(body) if kind == b'B' && at == FILE_HEADER_BYTES as u64 => parser.flags(body)?,
            Some(body) => parser.record(kind, body, &mut visit).is_some(),
            None if !parser.is_lost && kind.is_ascii_uppercase() => {
                return Ok(Damage { cut_at: Some(at), ..damage });
            }
            None => false,
        };
        parser.is_lost = !is_read;
        if !is_read {
            damage.first_corrupt.get_or_insert(at);
            damage.skipped_bytes += 1;
        }
        window.advance(if is_read { length } else { 1 });
    }
}

struct Window<R> {
    source: R,
    bytes: Vec<u8>,
    /// Of the unread bytes.
    start: usize,
    /// The same place, in the file.
    position: u64,
}

impl<R: Read> Window<R> {
    /// Fewer bytes than `count` only at the end of the file.
    fn peek(&mut self, count: usize) -> io::Result<&[u8]> {
        if self.bytes.len() < self.start + count {
            self.bytes.drain(..std::mem::take(&mut self.start));
            self.source.by_ref().take(WINDOW_BYTES as u64).read_to_end(&mut self.bytes)?;
        }
        let unread = self.bytes.get(self.start..).unwrap_or_default();
        Ok(unread.get(..count).unwrap_or(unread))
    }

    /// Passes bytes that have been peeked at.
    fn advance(&mut self, count: usize) {
        self.start += count;
        self.position += count as u64;
    }
}

#[derive(Default)]
struct Parser {
    formats: Formats,
    /// By the id that their data records carry.
    topics: Vec<Option<Topic>>,
    subscriptions: usize,
    appended: Vec<u64>,
    /// The last record was corrupt, so the next may start at any byte.
    is_lost: bool,
}

impl Parser {
    fn flags(&mut self, body: &[u8]) -> Result<bool, LogError> {
        const DATA_APPENDED: u64 = 1;
        let mut words = body.as_chunks().0.iter().copied().map(u64::from_le_bytes).skip(1);
        let Some(incompatible) = words.next() else { return Ok(false) };
        if incompatible & !DATA_APPENDED != 0 {
            return Err(LogError::TooNew);
        }
        self.appended = words.take(3).filter(|offset| *offset > 0).collect();
        Ok(true)
    }

    /// `None` if it is corrupt.
    fn record(&mut self, kind: u8, body: &[u8], visit: &mut impl FnMut(Record<'_>)) -> Option<()> {
        match kind {
            b'D' => {
                let (id, data) = body.split_first_chunk()?;
                let topic = self.topics.get(usize::from(u16::from_le_bytes(*id)))?.as_ref()?;
                topic.layout.fits(data).then_some(())?;
                let time_us = topic.timestamp.as_ref().map_or(0, |field| field.bits(data));
                visit(Record::Data { topic, time_us, data });
            }
            b'S' => (body == SYNC).then_some(())?,
            b'A' => visit(Record::Subscribed(self.subscribe(body)?)),
            b'F' if body.iter().all(|byte| matches!(byte, b' '..=b'~')) => {
                self.formats.define(body)?;
            }
            // Chance makes the other kinds too easily.
            _ if self.is_lost => return None,
            b'I' => visit(keyed(body).map(|(name, value)| Record::Info { name, value })?),
            b'M' => {
                let (&continued, rest) = body.split_first()?;
                let (name, value) = keyed(rest)?;
                visit(Record::LongInfo { name, value, is_continued: continued != 0 });
            }
            b'P' => visit(Record::Parameter { name: keyed(body)?.0 }),
            b'L' | b'C' => {
                let tag_bytes = if kind == b'C' { 2 } else { 0 };
                let (level, rest) = body.split_first().filter(|(it, _)| it.is_ascii_digit())?;
                let (time_us, text) = rest.get(tag_bytes..)?.split_first_chunk()?;
                let time_us = u64::from_le_bytes(*time_us);
                visit(Record::Message { severity: Severity(level - b'0'), time_us, text });
            }
            b'O' => visit(Record::Dropout { ms: u16::from_le_bytes(body.try_into().ok()?) }),
            b'A'..=b'Z' if kind != b'F' && (1..=MAX_UNKNOWN_BYTES).contains(&body.len()) => {}
            _ => return None,
        }
        Some(())
    }

    fn subscribe(&mut self, body: &[u8]) -> Option<&Topic> {
        let (&[instance, low, high], name) = body.split_first_chunk()?;
        let name = str::from_utf8(name).ok().filter(|_| self.subscriptions < MAX_TOPICS)?;
        let layout = self.formats.layout(name)?;
        let timestamp = layout.field("timestamp").cloned();
        let id = usize::from(u16::from_le_bytes([low, high]));
        self.topics.resize_with(self.topics.len().max(id + 1), || None);
        let index = self.subscriptions;
        self.subscriptions += 1;
        let topic = Topic { name: name.to_owned(), instance, index, layout, timestamp };
        Some(self.topics.get_mut(id)?.insert(topic))
    }
}
