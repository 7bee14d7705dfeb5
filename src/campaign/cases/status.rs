//! Writing back that a case was flown.

use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use rusqlite::{OpenFlags, TransactionBehavior, params_from_iter};

use super::library::{self, CREATE_RESULTS, Schema};
use super::spans::Node;
use super::{CaseId, FINISHED, Format, MAX_BYTES, json};
use crate::host::file;
use crate::text::{self, InputError, Locate, bail};

const LOCK_PATIENCE: Duration = Duration::from_secs(30);

impl Format {
    /// Sets a case's `TestStatus`. A library also gains `result` as a row of `TEST_RESULT`.
    pub fn finish(self, path: &Path, id: CaseId, result: &[String]) -> Result<(), InputError> {
        match self {
            Self::Json(_) => finish_in_json(path, id),
            Self::Library => finish_in_library(path, id, result),
        }
        .in_file(path)
    }
}

fn finish_in_library(path: &Path, id: CaseId, result: &[String]) -> Result<(), InputError> {
    let mut library = library::open(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    let change = library.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let schema = Schema::of(&change)?;
    let Some(stored) = schema.stored_ids(&change)?.remove(&id) else {
        bail!("case {id} is no longer in it");
    };
    let update = format!("UPDATE {} SET TestStatus = ? WHERE CaseID = ?", schema.table);
    change.execute(&update, (FINISHED, stored))?;
    change.execute_batch(CREATE_RESULTS)?;
    change.execute(
        "INSERT INTO TEST_RESULT (CaseID, FaultID, CaseDescription, FaultMode, ControlSequence,
            TestResult) VALUES (?, ?, ?, ?, ?, ?)",
        params_from_iter(result),
    )?;
    Ok(change.commit()?)
}

fn finish_in_json(path: &Path, id: CaseId) -> Result<(), InputError> {
    // Through a symbolic link, the file is replaced and the link stays.
    let path = &path.canonicalize().at("cannot find it")?;
    let edited = || finished(&text::read(path, MAX_BYTES).at("cannot read it")?, id);
    if edited()?.is_none() {
        return Ok(());
    }
    if fs::metadata(path).at("cannot read it")?.permissions().readonly() {
        bail!("it is read-only");
    }
    let _lock = lock(path)?;
    let Some(document) = edited()? else { return Ok(()) };
    let original = fs::read(path).at("cannot read it")?;
    file::replace(path, encoded_like(&original, &document)).at("cannot write it")
}

/// The lock is on a file beside the cases, since replacing them would leave a lock on them behind.
fn lock(path: &Path) -> Result<File, InputError> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let lock = File::create(path.with_file_name(format!(".{name}.lock"))).at("cannot lock it")?;
    file::lock(&lock, LOCK_PATIENCE).map(|()| lock).at("cannot lock it")
}

/// `document` with one value changed, or `None` if it says so already.
fn finished(document: &str, id: CaseId) -> Result<Option<String>, InputError> {
    let (_, mut entries) = json::entries(&Node::root(document)?.object()?)?;
    let found = entries.find(|entry| entry.as_ref().map_or(true, |entry| entry.id == id));
    let Some(entry) = found.transpose()? else {
        bail!("case {id} is no longer in it");
    };
    let mut edited = document.to_owned();
    match (entry.members.get("TestStatus")?, entry.members.0.last()) {
        (Some(status), _) if status.scalar()? == FINISHED => return Ok(None),
        (Some(status), _) => edited.replace_range(status.span.clone(), &format!("{FINISHED:?}")),
        (None, Some((_, last))) => {
            edited.insert_str(last.span.end, &format!(r#", "TestStatus": {FINISHED:?}"#));
        }
        (None, None) => bail!("case {id} is empty"),
    }
    Ok(Some(edited))
}

/// `document` with the byte order mark and the encoding of `original`.
fn encoded_like(original: &[u8], document: &str) -> Vec<u8> {
    let marked = format!("\u{feff}{document}");
    match original {
        [0xff, 0xfe, ..] => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        [0xfe, 0xff, ..] => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        [0xef, 0xbb, 0xbf, ..] => marked.into_bytes(),
        _ => document.into(),
    }
}
