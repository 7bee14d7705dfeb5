//! Case files: three JSON dialects and the SQLite library.

mod json;
mod library;
mod log_choice;
mod selection;
mod spans;
mod status;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::library::Imported;
pub use self::log_choice::LogChoice;
pub use self::selection::rounds;
use crate::text::{self, InputError, Locate, bail};

const MAX_BYTES: u64 = 64 << 20;
const FINISHED: &str = "Finished";
const UNFINISHED: &str = "UnFinished";

pub type CaseId = u32;

/// Only `sequence` drives a flight. The rest are labels, and real ones often contradict it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Case {
    pub id: CaseId,
    pub labels: Labels,
    pub sequence: String,
    pub status: String,
    /// The legacy dialect's choice of log columns.
    interested_log: Option<Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Labels {
    pub subsystem: String,
    pub component: String,
    pub fault_id: String,
    pub fault_type: String,
    pub fault_mode: String,
    pub fault_params: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Dialect {
    /// FAULT_CASE, TEST_CASE and VISION.
    Current,
    /// faultcase, testdata, testcase and Vision.
    Legacy,
    /// One object whose keys are case IDs.
    Keyed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Json(Dialect),
    Library,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CaseFile {
    pub path: PathBuf,
    pub format: Format,
    pub cases: Vec<Case>,
    /// `TEST_CASE`, where the format has it.
    pub selection: Option<String>,
    pub vision: bool,
    /// The legacy dialect's `testdata`.
    test_data: Option<Value>,
    /// About keys that were ignored.
    pub warnings: Vec<String>,
}

impl CaseFile {
    /// Reads a file of any format, which its content tells.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        Self::read_unplaced(path).in_file(path)
    }

    fn read_unplaced(path: &Path) -> Result<Self, InputError> {
        let mut start = Vec::new();
        text::open(path)
            .and_then(|file| file.take(16).read_to_end(&mut start))
            .at("cannot read it")?;
        let file = if start == b"SQLite format 3\0" {
            library::read(path)?
        } else {
            json::parse(path, &text::read(path, MAX_BYTES).at("cannot read it")?)?
        };
        refuse_repeats(&file.cases)?;
        if file.cases.is_empty() {
            bail!("it holds no cases");
        }
        Ok(file)
    }

    /// The file's cases as JSON.
    pub fn export(&self, dialect: Dialect) -> String {
        json::render(self, dialect)
    }

    /// Updates or adds the file's cases in a library, which is created if it is missing.
    pub fn import_into(&self, library: &Path) -> Result<Imported, InputError> {
        library::import(&self.cases, library).in_file(library)
    }

    /// What this file holds that `format` has no place for.
    pub fn lost_in(&self, format: Format, is_legacy: bool) -> Vec<&'static str> {
        let has_log_columns = format == Format::Json(Dialect::Legacy);
        let only_cases = matches!(format, Format::Library | Format::Json(Dialect::Keyed));
        let described = |Case { labels, .. }: &Case| {
            [&labels.component, &labels.fault_type, &labels.fault_mode, &labels.fault_params]
                .iter()
                .any(|label| !label.is_empty())
        };
        let picks_columns = |case: &Case| {
            case.interested_log.as_ref().and_then(Value::as_object).is_some_and(|l| !l.is_empty())
        };
        let losses = [
            (only_cases && self.selection.is_some(), "TEST_CASE"),
            (only_cases && self.vision, "VISION"),
            (!has_log_columns && self.test_data.is_some(), "testdata"),
            (!has_log_columns && self.cases.iter().any(picks_columns), "InterestedLog"),
            (
                is_legacy && self.cases.iter().any(described),
                "labels other than Subsystem and FaultID",
            ),
        ];
        losses.into_iter().filter_map(|(lost, name)| lost.then_some(name)).collect()
    }
}

impl Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Json(Dialect::Current) => "current JSON dialect",
            Self::Json(Dialect::Legacy) => "legacy JSON dialect",
            Self::Json(Dialect::Keyed) => "keyed JSON dialect",
            Self::Library => "SQLite library",
        })
    }
}

/// A field of a case, under the names that JSON and SQL share.
type Field = (&'static str, fn(&mut Case) -> &mut String);

const CURRENT_FIELDS: &[Field] = &[
    ("Subsystem", |case| &mut case.labels.subsystem),
    ("Component", |case| &mut case.labels.component),
    ("FaultID", |case| &mut case.labels.fault_id),
    ("FaultType", |case| &mut case.labels.fault_type),
    ("FaultMode", |case| &mut case.labels.fault_mode),
    ("FaultParams", |case| &mut case.labels.fault_params),
    ("ControlSequence", |case| &mut case.sequence),
    ("TestStatus", |case| &mut case.status),
];

const LEGACY_FIELDS: &[Field] = &[
    ("Subsystem", |case| &mut case.labels.subsystem),
    ("FaultType", |case| &mut case.labels.fault_id),
    ("ControlSequence", |case| &mut case.sequence),
    ("TestStatus", |case| &mut case.status),
];

impl Case {
    /// The names and values of `fields`, for writing.
    fn values(&self, fields: &[Field]) -> Vec<(&'static str, String)> {
        let mut case = self.clone();
        if case.status.is_empty() {
            UNFINISHED.clone_into(&mut case.status);
        }
        fields.iter().map(|(name, field)| (*name, std::mem::take(field(&mut case)))).collect()
    }
}

fn refuse_repeats(cases: &[Case]) -> Result<(), InputError> {
    let mut seen = BTreeSet::new();
    match cases.iter().find(|case| !seen.insert(case.id)) {
        Some(twice) => bail!("two cases have the CaseID {}", twice.id),
        None => Ok(()),
    }
}

fn case_id(typed: &str) -> Result<CaseId, InputError> {
    let typed = typed.trim();
    // Spreadsheets and data frames write whole numbers as 1.0.
    match typed.strip_suffix(".0").unwrap_or(typed).parse() {
        Ok(id) => Ok(id),
        Err(_) => bail!("`{}` is not a case ID", crate::text::excerpt(typed)),
    }
}
