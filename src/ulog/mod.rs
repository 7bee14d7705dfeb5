//! PX4's flight logs (`docs/en/dev_log/ulog_file_format.md`), read as a stream so that memory does
//! not grow with the file.

mod csv;
mod figures;
mod layout;
mod modes;
mod reader;
mod report;
mod summary;
#[cfg(test)]
pub mod tests;

use std::io;
use std::path::Path;

pub use self::csv::write_csv;
pub use self::summary::Summary;
use crate::text;

#[derive(Debug, thiserror::Error)]
pub enum LogError {
    /// The host's fault, unlike the others.
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it does not start like a ULog file")]
    NotUlog,
    #[error("it is encrypted; decrypt it with PX4's Tools/log_encryption first")]
    Encrypted,
    #[error("it uses a feature of ULog that is newer than this fmubench")]
    TooNew,
    #[error("it is cut off in the record at byte {0}")]
    Cut(u64),
    #[error("the record at byte {0} is corrupt")]
    Corrupt(u64),
    #[error("it holds no data")]
    Empty,
}

/// Reads as much of the log as can be read. [`Summary::flaw`] says whether that is all of it.
pub fn summarise(path: &Path) -> Result<Summary, LogError> {
    Summary::of(text::open(path)?)
}
