//! MAVFTP: the board's files (`src/modules/mavlink/mavlink_ftp.cpp`).

mod download;
mod holes;
mod packet;
mod upload;

use std::time::Duration;

use mavlink::MessageData;
use mavlink::dialects::common::FILE_TRANSFER_PROTOCOL_DATA;

pub use self::download::{Download, Incomplete};
use self::packet::{DATA_BYTES, Nak, Opcode, PAYLOAD_BYTES, Reply};
pub use self::upload::Upload;

use super::exchange::exchange;
use crate::link::{Inbox, Link};
use crate::model::BenchError;

/// The board reads the whole file for its CRC; no working card is slower than this.
const CRC_BYTES_PER_S: u32 = 50_000;
const MAX_ENTRIES: u32 = 20_000;
/// For a rename, that is both paths together.
pub const MAX_PATH_BYTES: usize = DATA_BYTES - 1;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub name: String,
    /// `None` for a folder.
    pub size: Option<u64>,
}

/// A link has one session, so only one of these may be in use on it at a time.
#[derive(Debug)]
pub struct Ftp<'a> {
    link: &'a Link,
    inbox: Inbox,
    seq: u16,
}

impl<'a> Ftp<'a> {
    pub fn new(link: &'a Link) -> Self {
        // A request numbered like the last one gets the last reply again, whoever sent it.
        Self {
            link,
            inbox: link.subscribe(&[FILE_TRANSFER_PROTOCOL_DATA::ID]),
            seq: rand::random(),
        }
    }

    /// A folder's entries in the card's own order, or `None` if there is no such folder.
    pub async fn list(&mut self, path: &str) -> Result<Option<Vec<Entry>>, BenchError> {
        let mut entries = Vec::new();
        let mut counted = 0;
        while counted < MAX_ENTRIES {
            let page = match self.call(Opcode::List, path, counted, Duration::ZERO).await? {
                Ok(page) if !page.is_empty() => page,
                Ok(_) | Err(Nak { code: Nak::END_OF_FILE, .. }) => return Ok(Some(entries)),
                Err(nak) if nak.is_not_found() || nak == Nak::NOT_A_FOLDER => return Ok(None),
                Err(nak) => return Err(refused(Opcode::List, path, nak)),
            };
            // Skipped entries (`S`) count towards the offset too.
            for line in String::from_utf8_lossy(&page).split_terminator('\0') {
                counted += 1;
                entries.extend(entry(line));
            }
        }
        Err(BenchError::board(format_args!("{path} lists more than {MAX_ENTRIES} entries")))
    }

    /// The board's own [`crate::protocol::PX4_CRC32`] of a file of about `size` bytes.
    pub async fn crc(&mut self, path: &str, size: u32) -> Result<u32, BenchError> {
        let reading = Duration::from_secs((size / CRC_BYTES_PER_S).into());
        word(Opcode::Crc, path, self.call(Opcode::Crc, path, 0, reading).await?)
    }

    /// A file's size at this moment.
    pub async fn size(&mut self, path: &str) -> Result<u32, BenchError> {
        let size = self.open(path).await?;
        self.close().await.map(|()| size)
    }

    /// Removes a file or an empty folder. One that is already gone is no fault.
    pub async fn remove(&mut self, path: &str, is_folder: bool) -> Result<(), BenchError> {
        let opcode = if is_folder { Opcode::RemoveFolder } else { Opcode::Remove };
        match self.call(opcode, path, 0, Duration::ZERO).await? {
            Err(nak) if !nak.is_not_found() => Err(refused(opcode, path, nak)),
            _ => Ok(()),
        }
    }

    /// A folder that is there already is no fault.
    pub async fn make_folder(&mut self, path: &str) -> Result<(), BenchError> {
        match self.call(Opcode::MakeFolder, path, 0, Duration::ZERO).await? {
            Err(nak) if self.list(path).await?.is_none() => {
                Err(refused(Opcode::MakeFolder, path, nak))
            }
            _ => Ok(()),
        }
    }

    /// NuttX removes any file at `to` as part of this (`fs/vfs/fs_rename.c`).
    pub async fn rename(&mut self, from: &str, to: &str) -> Result<(), BenchError> {
        let renamed =
            self.call(Opcode::Rename, &format!("{from}\0{to}\0"), 0, Duration::ZERO).await?;
        renamed.map(drop).map_err(|nak| refused(Opcode::Rename, to, nak))
    }

    /// Opens a file in place of whatever was left open, and gives its size at this moment.
    async fn open(&mut self, path: &str) -> Result<u32, BenchError> {
        word(Opcode::Open, path, self.start_session(Opcode::Open, path).await?)
    }

    async fn start_session(
        &mut self,
        opcode: Opcode,
        path: &str,
    ) -> Result<Result<Vec<u8>, Nak>, BenchError> {
        let mut opened = Err(Nak { code: Nak::NO_SESSION_FREE, errno: 0 });
        // A repeat of the request finds the session taken by the first, if a reply came between.
        for _ in 0..3 {
            if opened.as_ref().is_err_and(|nak| nak.code == Nak::NO_SESSION_FREE) {
                self.close().await?;
                opened = self.call(opcode, path, 0, Duration::ZERO).await?;
            }
        }
        Ok(opened)
    }

    async fn close(&mut self) -> Result<(), BenchError> {
        self.call(Opcode::Reset, "", 0, Duration::ZERO).await.map(drop)
    }

    async fn call(
        &mut self,
        opcode: Opcode,
        path: &str,
        offset: u32,
        extra_time: Duration,
    ) -> Result<Result<Vec<u8>, Nak>, BenchError> {
        if path.len() > MAX_PATH_BYTES {
            return Err(BenchError::host(format!(
                "{path} is longer than MAVFTP's {DATA_BYTES} bytes"
            )));
        }
        self.exchange(opcode, path, path.as_bytes(), offset, extra_time).await
    }

    /// Sends `data` until it is answered. `path` only names the file in a stall.
    async fn exchange(
        &mut self,
        opcode: Opcode,
        path: &str,
        data: &[u8],
        offset: u32,
        extra_time: Duration,
    ) -> Result<Result<Vec<u8>, Nak>, BenchError> {
        let link = self.link;
        let seq = self.next_seq();
        let request = packet::request(seq, opcode, offset, data.len() as u8, data);
        let answer = async {
            loop {
                let reply = self.reply().await;
                if reply.answers(opcode) && reply.seq == seq.wrapping_add(1) {
                    return reply.data;
                }
            }
        };
        let operation = format!("MAVFTP {opcode:?} {path}");
        let limit = link.stall_limit() + extra_time;
        Ok(exchange(link, operation, limit, |_| send(link, &request), answer).await?)
    }

    /// Sends a request whose replies the caller gathers.
    fn post(&mut self, opcode: Opcode, offset: u32) {
        let size = if opcode == Opcode::KeepAlive { 0 } else { DATA_BYTES as u8 };
        send(self.link, &packet::request(self.next_seq(), opcode, offset, size, &[]));
    }

    fn next_seq(&mut self) -> u16 {
        self.seq = self.seq.wrapping_add(2);
        self.seq
    }

    async fn reply(&mut self) -> Reply {
        loop {
            let [_, system, component, payload @ ..] =
                self.inbox.next().await.frame.payload::<254>();
            if let Some(reply) =
                Reply::read(&payload).filter(|_| self.link.is_for_us(system, component))
            {
                // A burst numbers its own packets, and new requests must stay ahead of them.
                if reply.seq.wrapping_sub(self.seq) < u16::MAX / 2 {
                    self.seq = reply.seq;
                }
                return reply;
            }
        }
    }
}

fn send(link: &Link, payload: &[u8; PAYLOAD_BYTES]) {
    let (target_system, target_component) = link.target();
    link.send(&FILE_TRANSFER_PROTOCOL_DATA {
        target_network: 0,
        target_system,
        target_component,
        payload: *payload,
    });
}

fn entry(line: &str) -> Option<Entry> {
    let (kind, rest) = line.split_at_checked(1)?;
    let (name, size) = rest.split_once('\t').unwrap_or((rest, ""));
    let size = match kind {
        "F" => Some(size.parse().ok()?),
        "D" if !matches!(name, "." | "..") => None,
        _ => return None,
    };
    Some(Entry { name: name.to_owned(), size })
}

fn word(opcode: Opcode, path: &str, reply: Result<Vec<u8>, Nak>) -> Result<u32, BenchError> {
    let data = reply.map_err(|nak| refused(opcode, path, nak))?;
    let word = data.first_chunk().copied().map(u32::from_le_bytes);
    word.ok_or_else(|| {
        BenchError::board(format_args!("MAVFTP {opcode:?} {path}: the reply is cut short"))
    })
}

fn refused(opcode: Opcode, path: &str, nak: Nak) -> BenchError {
    BenchError::board(format_args!("MAVFTP {opcode:?} {path}: {nak}"))
}
