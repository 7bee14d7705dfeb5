//! The SQLite library, in both of RflySim's schemas.
//!
//! Real tables have no key, so rows are matched by `CaseID` by hand. Table and column names in
//! the SQL below are all constants.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, TransactionBehavior, params_from_iter};

use super::{CURRENT_FIELDS, Case, CaseFile, Field, Format, LEGACY_FIELDS, MAX_BYTES, case_id};
use crate::campaign::refusal::{Place, Refusal, refuse};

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

impl From<rusqlite::Error> for Refusal {
    fn from(error: rusqlite::Error) -> Self {
        Self::new(error)
    }
}

pub fn open(path: &Path, flags: OpenFlags) -> Result<Connection, Refusal> {
    let library = Connection::open_with_flags(path, flags)?;
    library.busy_timeout(BUSY)?;
    Ok(library)
}

impl Schema {
    fn find(library: &Connection) -> Result<Option<Self>, Refusal> {
        // A view of that name could be an endless query.
        let sql = "SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?1 COLLATE NOCASE";
        for schema in [CURRENT, LEGACY] {
            if library.prepare(sql)?.exists([schema.table])? {
                return Ok(Some(schema));
            }
        }
        Ok(None)
    }

    pub fn of(library: &Connection) -> Result<Self, Refusal> {
        match Self::find(library)? {
            Some(schema) => Ok(schema),
            None => refuse!("it has no table {} or {}", CURRENT.table, LEGACY.table),
        }
    }

    fn columns(self) -> String {
        self.fields.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ")
    }
}

pub fn read(path: &Path) -> Result<CaseFile, Refusal> {
    let library = open(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let schema = Schema::of(&library)?;
    let sql = format!("SELECT CaseID, {} FROM {}", schema.columns(), schema.table);
    let mut statement = library.prepare(&sql)?;
    let mut rows = statement.query([])?;
    let (mut cases, mut bytes) = (Vec::new(), 0);
    while let Some(row) = rows.next()? {
        let id = case_id(&cell(row.get_ref(0)?)).at(format_args!("row {}", cases.len() + 1))?;
        let mut case = Case { id, ..Case::default() };
        for ((_, field), column) in schema.fields.iter().zip(1..) {
            *field(&mut case) = cell(row.get_ref(column)?);
            bytes += size_of::<String>() + field(&mut case).len();
        }
        if bytes as u64 > MAX_BYTES {
            refuse!("its cases are larger than the limit of {MAX_BYTES} bytes");
        }
        // RflySim's column default has typographic quotes, which end up in the value.
        case.status = case.status.replace(['‘', '’'], "");
        cases.push(case);
    }
    let (path, format) = (path.to_owned(), Format::Library);
    Ok(CaseFile { path, format, cases, selection: None, vision: false, test_data: None })
}

fn cell(value: ValueRef<'_>) -> String {
    match value {
        ValueRef::Null => String::new(),
        ValueRef::Integer(number) => number.to_string(),
        ValueRef::Real(number) => number.to_string(),
        // RflySim's runner stores a NumPy integer as its four bytes.
        ValueRef::Blob(&[a, b, c, d]) => i32::from_le_bytes([a, b, c, d]).to_string(),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => String::from_utf8_lossy(bytes).into(),
    }
}

pub fn import(cases: &[Case], path: &Path) -> Result<Imported, Refusal> {
    let mut library =
        open(path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)?;
    let change = library.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if Schema::find(&change)?.is_none() {
        change.execute_batch(&format!("{CREATE_CASES}; {CREATE_RESULTS}"))?;
    }
    let schema = Schema::of(&change)?;
    let (table, columns) = (schema.table, schema.columns());
    let slots = vec!["?"; schema.fields.len()].join(", ");
    let update = format!("UPDATE {table} SET ({columns}) = ({slots}) WHERE rowid = ?");
    let insert = format!("INSERT INTO {table} ({columns}, CaseID) VALUES ({slots}, ?)");
    let known = change
        .prepare(&format!("SELECT CaseID, rowid FROM {table}"))?
        .query_map([], |row| Ok((cell(row.get_ref(0)?), cell(row.get_ref(1)?))))?
        .collect::<Result<BTreeMap<_, _>, _>>()?;
    let mut imported = Imported { is_legacy: table == LEGACY.table, ..Imported::default() };
    for case in cases {
        let id = case.id.to_string();
        let (sql, key, count) = match known.get(&id) {
            Some(row) => (&update, row.clone(), &mut imported.updated),
            None => (&insert, id, &mut imported.added),
        };
        let values = case.values(schema.fields).into_iter().map(|(_, value)| value);
        change.execute(sql, params_from_iter(values.chain([key])))?;
        *count += 1;
    }
    change.commit()?;
    Ok(imported)
}
