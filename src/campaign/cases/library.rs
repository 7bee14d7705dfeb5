//! The SQLite library, in both of RflySim's schemas.
//!
//! Real tables have no key, so rows are matched by `CaseID` by hand. Table and column names in
//! the SQL below are all constants.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, OpenFlags, TransactionBehavior, params_from_iter};

use super::{
    CURRENT_FIELDS, Case, CaseFile, CaseId, Field, Format, LEGACY_FIELDS, MAX_BYTES, case_id,
    refuse_repeats,
};
use crate::text::{self, InputError, Locate, bail};

/// How long another writer, such as a second shard, may hold the library.
const BUSY: Duration = Duration::from_secs(30);

const CREATE_CASES: &str = "CREATE TABLE TEST_CASE (CaseID INTEGER NOT NULL,
    Subsystem varchar NOT NULL, Component varchar NOT NULL, FaultID varchar NOT NULL,
    FaultType varchar NOT NULL, FaultMode varchar NOT NULL, FaultParams varchar NOT NULL,
    ControlSequence varchar NOT NULL, TestStatus varchar NOT NULL DEFAULT 'UnFinished')";
pub const CREATE_RESULTS: &str = "CREATE TABLE IF NOT EXISTS TEST_RESULT (CaseID int NOT NULL,
    FaultID varchar NOT NULL, CaseDescription varchar, FaultMode varchar, ControlSequence varchar,
    TestResult varchar)";

#[derive(Clone, Copy)]
pub struct Schema {
    pub table: &'static str,
    fields: &'static [Field],
}

const CURRENT: Schema = Schema { table: "TEST_CASE", fields: CURRENT_FIELDS };
const LEGACY: Schema = Schema { table: "Quadrotorfaultcase", fields: LEGACY_FIELDS };

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Imported {
    pub added: usize,
    pub updated: usize,
    /// The library has RflySim's older table, with fewer columns.
    pub is_legacy: bool,
}

impl From<rusqlite::Error> for InputError {
    fn from(error: rusqlite::Error) -> Self {
        Self::new(error)
    }
}

pub fn open(path: &Path, flags: OpenFlags) -> Result<Connection, InputError> {
    let library = Connection::open_with_flags(path, flags)?;
    library.busy_timeout(BUSY)?;
    // SQLite reads the missing end of a last page as zeros.
    let page: u32 = library.pragma_query_value(None, "page_size", |row| row.get(0))?;
    if path.metadata().is_ok_and(|file| !file.len().is_multiple_of(page.into())) {
        bail!("it is cut short, or is no SQLite library");
    }
    Ok(library)
}

impl Schema {
    fn find(library: &Connection) -> Result<Option<Self>, InputError> {
        // A view of that name could be an endless query.
        let sql = "SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?1 COLLATE NOCASE";
        for schema in [CURRENT, LEGACY] {
            if library.prepare(sql)?.exists([schema.table])? {
                return Ok(Some(schema));
            }
        }
        Ok(None)
    }

    pub fn of(library: &Connection) -> Result<Self, InputError> {
        match Self::find(library)? {
            Some(schema) => Ok(schema),
            None => bail!("it has no table {} or {}", CURRENT.table, LEGACY.table),
        }
    }

    /// Each case's `CaseID` as it is stored, which may be `1`, `'1.0'`, `'001'` or four bytes.
    pub fn stored_ids(self, library: &Connection) -> Result<BTreeMap<CaseId, Value>, InputError> {
        let mut statement = library.prepare(&format!("SELECT CaseID FROM {}", self.table))?;
        let ids = statement
            .query_and_then([], |row| Ok((case_id(&cell(row.get_ref(0)?)?)?, row.get(0)?)))?;
        ids.collect()
    }

    fn columns(self) -> String {
        self.fields.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ")
    }
}

pub fn read(path: &Path) -> Result<CaseFile, InputError> {
    let library = open(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    Ok(CaseFile {
        path: path.to_owned(),
        format: Format::Library,
        cases: cases_in(&library)?,
        selection: None,
        vision: false,
        test_data: None,
        warnings: Vec::new(),
    })
}

fn cases_in(library: &Connection) -> Result<Vec<Case>, InputError> {
    let schema = Schema::of(library)?;
    let sql = format!("SELECT CaseID, {} FROM {}", schema.columns(), schema.table);
    let mut statement = library.prepare(&sql)?;
    let mut rows = statement.query([])?;
    let mut cases = Vec::new();
    let mut bytes = 0;
    while let Some(row) = rows.next()? {
        let id = cell(row.get_ref(0)?)
            .and_then(|id| case_id(&id))
            .at(format_args!("row {}", cases.len() + 1))?;
        let mut case = Case { id, ..Case::default() };
        for ((name, field), column) in schema.fields.iter().zip(1..) {
            *field(&mut case) = cell(row.get_ref(column)?).at(format_args!("case {id}: {name}"))?;
            bytes += size_of::<String>() + field(&mut case).len();
        }
        if bytes as u64 > MAX_BYTES {
            bail!("its cases are larger than the limit of {MAX_BYTES} bytes");
        }
        // RflySim's column default has typographic quotes, which end up in the value.
        case.status = case.status.replace(['‘', '’'], "");
        cases.push(case);
    }
    Ok(cases)
}

fn cell(value: ValueRef<'_>) -> Result<String, InputError> {
    Ok(match value {
        ValueRef::Null => String::new(),
        ValueRef::Integer(number) => number.to_string(),
        ValueRef::Real(number) => number.to_string(),
        // RflySim's runner stores a NumPy integer as its four bytes.
        ValueRef::Blob(&[a, b, c, d]) => i32::from_le_bytes([a, b, c, d]).to_string(),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => match str::from_utf8(bytes) {
            Ok(text) => text.to_owned(),
            Err(_) => bail!("it {}", text::NOT_TEXT),
        },
    })
}

pub fn import(cases: &[Case], path: &Path) -> Result<Imported, InputError> {
    let mut library =
        open(path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)?;
    let change = library.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if Schema::find(&change)?.is_none() {
        change.execute_batch(&format!("{CREATE_CASES}; {CREATE_RESULTS}"))?;
    }
    let schema = Schema::of(&change)?;
    let table = schema.table;
    let columns = schema.columns();
    let slots = vec!["?"; schema.fields.len()].join(", ");
    let update = format!("UPDATE {table} SET ({columns}) = ({slots}) WHERE CaseID = ?");
    let insert = format!("INSERT INTO {table} ({columns}, CaseID) VALUES ({slots}, ?)");
    let known = schema.stored_ids(&change)?;
    let mut imported = Imported { is_legacy: table == LEGACY.table, ..Imported::default() };
    for case in cases {
        let (sql, key, count) = match known.get(&case.id) {
            Some(stored) => (&update, stored.clone(), &mut imported.updated),
            None => (&insert, case.id.into(), &mut imported.added),
        };
        let values = case.values(schema.fields).into_iter().map(|(_, value)| Value::Text(value));
        change.execute(sql, params_from_iter(values.chain([key])))?;
        *count += 1;
    }
    cases_in(&change)
        .and_then(|cases| refuse_repeats(&cases))
        .at("nothing was imported, since it could not be read afterwards")?;
    change.commit()?;
    Ok(imported)
}
