//! A file's download: bursts to its end, then reads for what went missing. It goes straight to
//! disk, so memory does not grow with the file.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::Ftp;
use super::holes::Holes;
use super::packet::{DATA_BYTES, Nak, Opcode, Reply};
use crate::model::{BenchError, Deadline};
use crate::protocol::{OnProgress, PX4_CRC32};

/// PX4 closes the file 10 s after the last request, even in mid-burst.
const KEEP_ALIVE: Duration = Duration::from_secs(3);
/// Reads in flight at once: their replies must fit a UART's buffer.
const READS_AT_ONCE: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Download {
    pub size: u32,
    /// Of the bytes as they are on our disk.
    pub crc: u32,
}

#[derive(Debug, thiserror::Error)]
#[error("{error}")]
pub struct Incomplete {
    pub error: BenchError,
    /// The file's size and its first missing byte, if it was opened.
    pub stopped_at: Option<(u32, u32)>,
}

impl From<BenchError> for Incomplete {
    fn from(error: BenchError) -> Self {
        Self { error, stopped_at: None }
    }
}

impl From<Incomplete> for BenchError {
    fn from(incomplete: Incomplete) -> Self {
        incomplete.error
    }
}

impl Ftp<'_> {
    /// Copies the board's `path` to `to`. Bursts are spread out to take at least `spread_over`.
    pub async fn download(
        &mut self,
        path: &str,
        to: &Path,
        spread_over: Duration,
        on_progress: OnProgress<'_>,
    ) -> Result<Download, Incomplete> {
        let unwritable = |error| BenchError::cannot(format_args!("write {}", to.display()), error);
        let size = self.open(path).await?;
        let file = BufWriter::new(File::create(to).map_err(unwritable)?);
        let mut transfer = Transfer {
            ftp: self,
            path,
            size,
            holes: Holes::of_file(size),
            frontier: 0,
            file,
            position: 0,
            started: Instant::now(),
            spread_over,
        };
        let result = transfer.run(to, on_progress).await;
        let stopped_at = transfer.holes.iter().next().map(|hole| (size, hole.start));
        let flushed = transfer.file.flush();
        self.post(Opcode::Reset, 0);
        result.map_err(|error| Incomplete { error, stopped_at })?;
        Ok(Download { size, crc: flushed.and_then(|()| crc_of(to)).map_err(unwritable)? })
    }
}

struct Transfer<'a, 'link> {
    ftp: &'a mut Ftp<'link>,
    path: &'a str,
    size: u32,
    holes: Holes,
    /// Bursts have got this far.
    frontier: u32,
    file: BufWriter<File>,
    position: u32,
    started: Instant,
    spread_over: Duration,
}

impl Transfer<'_, '_> {
    async fn run(&mut self, to: &Path, on_progress: OnProgress<'_>) -> Result<(), BenchError> {
        let link = self.ftp.link;
        let mut progress = Deadline::after(link.stall_limit() * 2);
        let mut asked = Instant::now();
        let mut awaited = 0;
        while self.holes.bytes() > 0 {
            if progress.has_passed() {
                let reached = format!("{} of {} B", self.size - self.holes.bytes(), self.size);
                let stall = progress.stall(format_args!("the download of {}", self.path));
                return Err(stall.on(link).reached(reached).into());
            }
            if awaited == 0 {
                awaited = self.ask().await;
                asked = Instant::now();
            } else if asked.elapsed() > KEEP_ALIVE {
                self.ftp.post(Opcode::KeepAlive, 0);
                asked = Instant::now();
            }
            let Some(reply) = Deadline::after(link.patience() * 2).wait(self.ftp.reply()).await
            else {
                link.count_retry();
                awaited = 0;
                continue;
            };
            let is_burst = reply.answers(Opcode::Burst);
            if !is_burst && !reply.answers(Opcode::Read) {
                continue;
            }
            let Reply { ends_burst, offset, data, .. } = reply;
            match data {
                Ok(data) => {
                    let was_bursting = self.frontier < self.size;
                    let unwritable =
                        |e| BenchError::cannot(format_args!("write {}", to.display()), e);
                    if self.store(offset, &data).map_err(unwritable)? {
                        progress = Deadline::after(link.stall_limit() * 2);
                        on_progress((self.size - self.holes.bytes()) as usize, self.size as usize);
                    }
                    if !is_burst || was_bursting && (ends_burst || self.frontier == self.size) {
                        awaited -= 1;
                    }
                }
                // The last packets were lost, or the file has shrunk. Reads will tell which.
                Err(Nak { code: Nak::END_OF_FILE, .. }) if is_burst => {
                    if std::mem::replace(&mut self.frontier, self.size) < self.size {
                        awaited = 0;
                    }
                }
                Err(Nak { code: Nak::BAD_SESSION, .. }) => {
                    link.count_retry();
                    self.ftp.open(self.path).await?;
                    awaited = 0;
                }
                Err(nak) => return Err(super::refused(Opcode::Read, self.path, nak)),
            }
        }
        Ok(())
    }

    /// Asks for more, and says how many requests that took.
    async fn ask(&mut self) -> usize {
        if self.frontier < self.size {
            let share = f64::from(self.frontier) / f64::from(self.size);
            let due = self.started + self.spread_over.mul_f64(share);
            if due > Instant::now() {
                sleep_until(due.min(Instant::now() + KEEP_ALIVE)).await;
            }
            self.ftp.post(Opcode::Burst, self.frontier);
            return 1;
        }
        let offsets = self.holes.iter().flat_map(|hole| hole.step_by(DATA_BYTES));
        let offsets: Vec<_> = offsets.take(READS_AT_ONCE).collect();
        for &offset in &offsets {
            self.ftp.link.count_retry();
            self.ftp.post(Opcode::Read, offset);
        }
        offsets.len()
    }

    /// Whether any of the data was new. An open log grows past the size that it was opened with.
    fn store(&mut self, offset: u32, data: &[u8]) -> io::Result<bool> {
        let end = offset.saturating_add(data.len() as u32).min(self.size);
        if !self.holes.fill(offset..end) {
            return Ok(false);
        }
        if offset != self.position {
            self.file.seek(SeekFrom::Start(offset.into()))?;
        }
        self.file.write_all(data.get(..(end - offset) as usize).unwrap_or(data))?;
        (self.position, self.frontier) = (end, self.frontier.max(end));
        Ok(true)
    }
}

fn crc_of(path: &Path) -> io::Result<u32> {
    let mut file = BufReader::new(File::open(path)?);
    let mut digest = PX4_CRC32.digest();
    while let chunk @ [_, ..] = file.fill_buf()? {
        digest.update(chunk);
        let length = chunk.len();
        file.consume(length);
    }
    Ok(digest.finalize())
}
