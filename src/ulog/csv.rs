//! Writes each topic of a log as a CSV file.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::LogError;
use super::layout::Field;
use super::reader::{self, Record, Topic};
use crate::text;

/// A log has more topics than a program may have open files, so each is written in pieces.
const PIECE_BYTES: usize = 16 << 10;

struct Table {
    topic: String,
    path: PathBuf,
    /// The timestamp first.
    columns: Vec<Field>,
    unwritten: csv::Writer<Vec<u8>>,
    rows: u64,
    has_file: bool,
}

/// Writes `<topic>_<instance>.csv` into `folder` for each topic that is `wanted` and has data, and
/// gives the topic of each. A log that is damaged is written as far as it can be read.
pub fn write_csv(
    log: &Path,
    folder: &Path,
    wanted: impl Fn(&str) -> bool,
) -> Result<Vec<String>, LogError> {
    let source = text::open(log)?;
    let mut tables: Vec<Option<Table>> = Vec::new();
    let mut written = Ok(());
    reader::read(source, |record| match record {
        Record::Subscribed(topic) => {
            let table = wanted(&topic.name).then(|| Table::new(topic, folder, &tables));
            tables.push(table);
        }
        Record::Data { topic, data, .. } if written.is_ok() => {
            if let Some(Some(table)) = tables.get_mut(topic.index) {
                written = table.add(data);
            }
        }
        _ => {}
    })?;
    written?;
    let filled = tables.into_iter().flatten().filter(|table| table.rows > 0);
    filled.map(|mut table| Ok(table.flush().map(|()| table.topic)?)).collect()
}

impl Table {
    fn new(topic: &Topic, folder: &Path, others: &[Option<Self>]) -> Self {
        let stem = format!("{:.100}_{}", text::file_name(&topic.name), topic.instance);
        let mut path = folder.join(format!("{stem}.csv"));
        if others.iter().flatten().any(|other| other.path == path) {
            path = folder.join(format!("{stem}-{}.csv", topic.index));
        }
        let mut columns = topic.layout.fields.clone();
        columns.sort_by_key(|field| field.name != "timestamp");
        Self {
            topic: topic.name.clone(),
            path,
            columns,
            unwritten: csv::Writer::from_writer(Vec::new()),
            rows: 0,
            has_file: false,
        }
    }

    fn add(&mut self, data: &[u8]) -> io::Result<()> {
        if self.rows == 0 {
            self.unwritten
                .write_record(self.columns.iter().map(|field| text::inert(&field.name)))?;
        }
        let mut cell = String::new();
        for field in &self.columns {
            cell.clear();
            field.print(data, &mut cell);
            self.unwritten.write_field(&cell)?;
        }
        self.unwritten.write_record(None::<&[u8]>)?;
        self.rows += 1;
        if self.unwritten.get_ref().len() < PIECE_BYTES { Ok(()) } else { self.flush() }
    }

    fn flush(&mut self) -> io::Result<()> {
        let rows = std::mem::replace(&mut self.unwritten, csv::Writer::from_writer(Vec::new()));
        let rows = rows.into_inner().map_err(csv::IntoInnerError::into_error)?;
        let mut write = || {
            if !std::mem::replace(&mut self.has_file, true) {
                self.path.parent().map_or(Ok(()), fs::create_dir_all)?;
                File::create(&self.path)?;
            }
            File::options().append(true).open(&self.path)?.write_all(&rows)
        };
        let written = write();
        written.map_err(|error| {
            io::Error::other(format!("cannot write {}: {error}", self.path.display()))
        })
    }
}
