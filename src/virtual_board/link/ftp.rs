//! The MAVFTP server, for reading, writing and removing (`src/modules/mavlink/mavlink_ftp.cpp`).

use std::time::Duration;

use mavlink::dialects::common::{FILE_TRANSFER_PROTOCOL_DATA, MavMessage};

use super::Tx;
use crate::virtual_board::card::{Card, Errno, Node};
use crate::virtual_board::firmware::{Reboot, System};
use crate::virtual_board::wire::{Address, padded};
use crate::virtual_board::{CRC32, Defect};

const DATA_BYTES: usize = 239;
const BURST_BYTES: usize = 35_000;
/// Counted from the last request, whatever is being streamed.
const IDLE_CLOSE: Duration = Duration::from_secs(10);
const LARGEST_UPLOAD: usize = 64 << 20;
const STALL_OFFSET: usize = 100_000;
const CORRUPT_OFFSET: usize = 200_000;

/// NuttX opens these as folders with nothing in them.
const DEVICES: [&str; 2] = ["/dev/ttyS1", "/fs/mtd_params"];
/// It holds only devices, which a listing skips.
const DEVICE_FOLDER: &str = "/dev";
/// NuttX crashes when this is opened as a folder (`fs/procfs/fs_procfs.c`).
const PROCFS_FILE: &str = "/proc/meminfo";

const NONE: u8 = 0;
const TERMINATE: u8 = 1;
const RESET: u8 = 2;
const LIST: u8 = 3;
const OPEN: u8 = 4;
const READ: u8 = 5;
const CREATE: u8 = 6;
const WRITE: u8 = 7;
const REMOVE_FILE: u8 = 8;
const MAKE_FOLDER: u8 = 9;
const REMOVE_FOLDER: u8 = 10;
const RENAME: u8 = 13;
const CHECKSUM: u8 = 14;
const BURST: u8 = 15;
const ACK: u8 = 128;
const NAK: u8 = 129;

#[derive(Clone, Copy)]
enum Nak {
    Card(Errno),
    BadSize,
    BadSession,
    NoSessionFree,
    EndOfFile,
    UnknownOpcode,
}

/// What a reply says besides its data.
#[derive(Clone, Copy)]
struct Header {
    to: Address,
    seq: u16,
    opcode: u8,
    offset: usize,
    burst_complete: bool,
}

struct Session {
    path: String,
    /// As it was at the opening, though a log may since have grown.
    size: usize,
    /// The next packet of a running burst, and the offset past which the burst ends.
    burst: Option<(Header, usize)>,
}

#[derive(Default)]
pub struct Ftp {
    session: Option<Session>,
    last_reply: Option<(Header, MavMessage)>,
    requested_at: Duration,
}

impl Ftp {
    pub fn is_busy(&self) -> bool {
        self.session.as_ref().is_some_and(|session| session.burst.is_some())
    }

    pub fn receive(
        &mut self,
        payload: &[u8; 251],
        from: Address,
        tx: &mut Tx,
        system: &mut System,
    ) {
        let [seq_low, seq_high, session, opcode, size, _, _, _, a, b, c, d, ref data @ ..] =
            *payload;
        let seq = u16::from_le_bytes([seq_low, seq_high]).wrapping_add(1);
        let offset = u32::from_le_bytes([a, b, c, d]) as usize;
        let header = Header { to: from, seq, opcode, offset, burst_complete: false };
        self.requested_at = system.uptime;
        // A repeated number gets the cached reply, whatever it asks for this time.
        if let Some((_, reply)) =
            self.last_reply.as_ref().filter(|(h, _)| (h.to, h.seq) == (from, seq))
        {
            return tx.send(reply);
        }
        let outcome = match data.get(..usize::from(size)) {
            None => Err(Nak::BadSize),
            Some(_) if session != 0 && [TERMINATE, READ, BURST].contains(&opcode) => {
                Err(Nak::BadSession)
            }
            Some(data) => self.answer(header, data, system),
        };
        let is_silent = opcode == BURST || opcode == READ && stalls(offset, system);
        if is_silent && outcome.is_ok() {
            return;
        }
        let is_short = !outcome.as_ref().is_ok_and(|data| data.len() > 4);
        let reply = reply(header, outcome);
        tx.send(&reply);
        self.last_reply = is_short.then_some((header, reply));
    }

    pub fn step(&mut self, tx: &mut Tx, system: &System) {
        self.session.take_if(|_| system.uptime > self.requested_at + IDLE_CLOSE);
        let Some(session) = &mut self.session else { return };
        while tx.has_room()
            && let Some((mut header, end)) = session.burst.take()
            && !stalls(header.offset, system)
        {
            let outcome = session.read(header.offset, DATA_BYTES, system);
            if let Ok(data) = &outcome {
                let seq = header.seq.wrapping_add(1);
                let offset = header.offset + data.len();
                header.burst_complete = offset > end;
                session.burst = (offset <= end).then_some((Header { seq, offset, ..header }, end));
            }
            tx.send(&reply(header, outcome));
        }
    }

    fn answer(&mut self, header: Header, data: &[u8], system: &mut System) -> Result<Vec<u8>, Nak> {
        let path = String::from_utf8_lossy(data.split(|byte| *byte == 0).next().unwrap_or(data));
        let card = &mut system.card;
        match header.opcode {
            NONE => {}
            TERMINATE => _ = self.session.take().ok_or(Nak::BadSession)?,
            RESET => self.session = None,
            LIST if path == PROCFS_FILE => system.request_reboot(Reboot::Firmware),
            LIST => return list(card, &path, header.offset),
            OPEN | CREATE if self.session.is_some() => return Err(Nak::NoSessionFree),
            OPEN => {
                let size = size(card, &path)?;
                self.session = Some(Session { path: path.into_owned(), size, burst: None });
                return Ok((size as u32).to_le_bytes().into());
            }
            CREATE => {
                card.write(&path, Vec::new())?;
                self.session = Some(Session { path: path.into_owned(), size: 0, burst: None });
            }
            WRITE => {
                let session = self.session.as_ref().ok_or(Nak::BadSession)?;
                let file = card.edit(&session.path).ok_or(Errno::Io)?;
                let end = header.offset.saturating_add(data.len());
                if end > LARGEST_UPLOAD {
                    return Err(Nak::BadSize);
                }
                file.resize(file.len().max(end), 0);
                let is_spoilt = system.config.defects.contains(&Defect::CardCorrupts);
                let bytes = data.iter().map(|byte| byte | u8::from(is_spoilt));
                file.splice(header.offset..end, bytes);
            }
            READ => {
                let session = self.session.as_ref().ok_or(Nak::BadSession)?;
                return session.read(header.offset, data.len(), system);
            }
            BURST => {
                let session = self.session.as_mut().ok_or(Nak::BadSession)?;
                session.burst = Some((header, header.offset.saturating_add(BURST_BYTES)));
            }
            REMOVE_FILE => card.remove_file(&path)?,
            MAKE_FOLDER => card.make_folder(&path)?,
            REMOVE_FOLDER => card.remove_folder(&path)?,
            RENAME => {
                let to = data.split(|byte| *byte == 0).nth(1).ok_or(Nak::BadSize)?;
                card.rename(&path, &String::from_utf8_lossy(to))?;
            }
            CHECKSUM => return Ok(CRC32.checksum(card.read(&path)?).to_le_bytes().into()),
            _ => return Err(Nak::UnknownOpcode),
        }
        Ok(Vec::new())
    }
}

impl Session {
    fn read(&self, offset: usize, count: usize, system: &System) -> Result<Vec<u8>, Nak> {
        let file = system.card.read(&self.path)?;
        let rest = file.get(offset..).filter(|rest| offset < self.size && !rest.is_empty());
        let rest = rest.ok_or(Nak::EndOfFile)?;
        let mut data = rest.get(..count).unwrap_or(rest).to_vec();
        if system.has(Defect::FtpCorrupt)
            && let Some(byte) = CORRUPT_OFFSET.checked_sub(offset).and_then(|at| data.get_mut(at))
        {
            *byte ^= 1;
        }
        Ok(data)
    }
}

impl From<Errno> for Nak {
    fn from(errno: Errno) -> Self {
        Self::Card(errno)
    }
}

fn stalls(offset: usize, system: &System) -> bool {
    offset > STALL_OFFSET && system.has(Defect::FtpStalls)
}

fn size(card: &Card, path: &str) -> Result<usize, Errno> {
    let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
    match card.read(path) {
        Err(Errno::NotFound) if card.node(folder).is_err() => Err(Errno::NotFolder),
        read => read.map(<[u8]>::len),
    }
}

/// As many entries as fit. `.` and `..` are sent as `S`, for "skipped", and count in the offset.
fn list(card: &Card, folder: &str, offset: usize) -> Result<Vec<u8>, Nak> {
    let mut entries = match folder {
        _ if folder == DEVICE_FOLDER || DEVICES.contains(&folder) => Vec::new(),
        _ => card.list(folder)?,
    };
    if folder == "/" {
        entries.push((DEVICE_FOLDER.trim_start_matches('/'), &Node::Folder));
    }
    let skipped = std::iter::repeat_n("S\0".to_owned(), if entries.is_empty() { 0 } else { 2 });
    let entries = entries.into_iter().map(|(name, node)| match node {
        Node::Folder => format!("D{name}\0"),
        Node::File(bytes) => format!("F{name}\t{}\0", bytes.len()),
    });
    let mut data = Vec::new();
    for entry in skipped.chain(entries).skip(offset) {
        if data.len() + entry.len() > DATA_BYTES {
            break;
        }
        data.extend(entry.bytes());
    }
    if data.is_empty() { Err(Nak::EndOfFile) } else { Ok(data) }
}

fn reply(header: Header, outcome: Result<Vec<u8>, Nak>) -> MavMessage {
    let opcode = if outcome.is_ok() { ACK } else { NAK };
    let data = outcome.unwrap_or_else(|nak| match nak {
        Nak::Card(Errno::Exists) => vec![8],
        Nak::Card(Errno::NotFound) => vec![10],
        Nak::Card(errno) => vec![2, errno as u8],
        Nak::BadSize => vec![3],
        Nak::BadSession => vec![4],
        Nak::NoSessionFree => vec![5],
        Nak::EndOfFile => vec![6],
        Nak::UnknownOpcode => vec![7],
    });
    let fields = [0, opcode, data.len() as u8, header.opcode, header.burst_complete.into(), 0];
    let offset = (header.offset as u32).to_le_bytes();
    MavMessage::FILE_TRANSFER_PROTOCOL(FILE_TRANSFER_PROTOCOL_DATA {
        target_network: 0,
        target_system: header.to.system,
        target_component: header.to.component,
        payload: padded([&header.seq.to_le_bytes()[..], &fields, &offset, &data].concat()),
    })
}
