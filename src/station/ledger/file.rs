//! The ledger on disk. Each line is a whole record that names its own format, and a later record
//! of an attempt takes the place of an earlier one. So nothing is ever rewritten.

use std::collections::HashMap;
use std::error::Error;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Attempt;
use crate::host::file::lock;

const FORMAT: &str = "fmubench-ledger";
const VERSION: u32 = 1;
const LARGEST_FILE: u64 = 1 << 30;
const LONGEST_LINE: u64 = 16 << 20;
const MOST_DAMAGED_LINES: usize = 10_000;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
/// Another line holds the lock for the time of one write.
const LOCK_PATIENCE: Duration = Duration::from_secs(5);

type Cause = Box<dyn Error + Send + Sync>;

#[derive(Debug, thiserror::Error)]
#[error("cannot {action} the ledger {}: {cause}", path.display())]
pub struct LedgerError {
    action: &'static str,
    path: PathBuf,
    cause: Cause,
}

#[derive(Debug, Default, PartialEq)]
pub struct Contents {
    /// In the order in which they began.
    pub attempts: Vec<Attempt>,
    /// The numbers of the lines that cannot be read, such as one that a power cut tore.
    pub damaged: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
struct Record<A> {
    format: String,
    version: u32,
    #[serde(flatten)]
    attempt: A,
}

#[derive(Clone, Debug)]
pub struct Ledger {
    pub path: PathBuf,
}

impl Ledger {
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into() }
    }

    /// Makes the file if there is none, and proves that it is a ledger that can be added to.
    pub fn prepare(&self) -> Result<Contents, LedgerError> {
        self.open().map_err(|cause| self.error("write", cause))?;
        self.read()
    }

    /// The record is on the disk when this returns.
    pub fn append(&self, attempt: &Attempt) -> Result<(), LedgerError> {
        self.write(attempt).map_err(|cause| self.error("write", cause))
    }

    pub fn read(&self) -> Result<Contents, LedgerError> {
        self.parse().map_err(|cause| self.error("read", cause))
    }

    fn error(&self, action: &'static str, cause: Cause) -> LedgerError {
        LedgerError { action, path: self.path.clone(), cause }
    }

    fn open(&self) -> Result<File, Cause> {
        let path = std::path::absolute(&self.path)?;
        let is_new = !self.path.exists();
        let folder = path.parent().unwrap_or(&path);
        fs::create_dir_all(folder)?;
        let file = File::options().read(true).append(true).create(true).open(&path)?;
        if is_new && cfg!(unix) {
            File::open(folder)?.sync_all()?;
        }
        Ok(file)
    }

    fn write(&self, attempt: &Attempt) -> Result<(), Cause> {
        let record = Record { format: FORMAT.to_owned(), version: VERSION, attempt };
        let mut line = serde_json::to_string(&record)? + "\n";
        if line.len() as u64 > LONGEST_LINE {
            return Err("the record is longer than the limit of 16 MiB".into());
        }
        let mut file = self.open()?;
        lock(&file, LOCK_PATIENCE)?;
        if file.metadata()?.len() > 0 {
            let mut last = [0];
            file.seek(SeekFrom::End(-1))?;
            file.read_exact(&mut last)?;
            // A torn line must not take this one with it.
            if last != *b"\n" {
                line.insert(0, '\n');
            }
        }
        file.write_all(line.as_bytes())?;
        Ok(file.sync_data()?)
    }

    fn parse(&self) -> Result<Contents, Cause> {
        let metadata = fs::metadata(&self.path)?;
        if !metadata.is_file() || metadata.len() > LARGEST_FILE {
            return Err("it is not an ordinary file of at most 1 GiB".into());
        }
        let mut contents = Contents::default();
        let mut places = HashMap::new();
        let mut is_foreign = false;
        let mut file = BufReader::new(File::open(&self.path)?);
        for number in 1.. {
            let Some(line) = next_line(&mut file, number)? else { break };
            let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&line).trim_ascii();
            if let Some(version) = other_version(line) {
                return Err(format!(
                    "line {number} is version {version}, and this fmubench reads version {VERSION}"
                )
                .into());
            }
            match serde_json::from_slice(line) {
                Ok(Record::<Attempt> { attempt, .. }) => {
                    let next = contents.attempts.len();
                    match contents
                        .attempts
                        .get_mut(*places.entry(attempt.id.clone()).or_insert(next))
                    {
                        Some(earlier) => *earlier = attempt,
                        None => contents.attempts.push(attempt),
                    }
                }
                Err(_) if line.is_empty() => {}
                Err(_) if contents.damaged.len() == MOST_DAMAGED_LINES => {
                    return Err(
                        format!("over {MOST_DAMAGED_LINES} of its lines are no records").into()
                    );
                }
                Err(_) => {
                    is_foreign |= !is_torn(line);
                    contents.damaged.push(number);
                }
            }
        }
        if is_foreign && contents.attempts.is_empty() {
            return Err(
                "it holds something else; a ledger is UTF-8, with a JSON record a line".into()
            );
        }
        Ok(contents)
    }
}

fn next_line(file: impl BufRead, number: usize) -> Result<Option<Vec<u8>>, Cause> {
    let mut line = Vec::new();
    match file.take(LONGEST_LINE + 1).read_until(b'\n', &mut line)? as u64 {
        0 => Ok(None),
        1..=LONGEST_LINE => Ok(Some(line)),
        _ => Err(format!("line {number} is longer than the limit of 16 MiB").into()),
    }
}

fn other_version(line: &[u8]) -> Option<u32> {
    #[derive(Deserialize)]
    struct Header {
        format: String,
        version: u32,
    }
    let Header { format, version } = serde_json::from_slice(line).ok()?;
    (format == FORMAT && version != VERSION).then_some(version)
}

/// Whether this could be the start of a record. A power cut can leave zeros after it.
fn is_torn(line: &[u8]) -> bool {
    let opening = format!("{{\"format\":\"{FORMAT}\"");
    line.iter().zip(opening.as_bytes()).all(|(found, expected)| [0, *expected].contains(found))
}
