//! One column of a recording in CSV.

use std::path::Path;

use csv::StringRecord;

use super::notation::{Clues, Delimiter, HOW_TO_SAY, Notation, any_number};
use crate::campaign::counted;
use crate::text::{self, InputError, Locate, bail, excerpt};

const MAX_BYTES: u64 = 256 << 20;
const MAX_LINE_BYTES: usize = 1 << 20;

#[derive(Debug, Default)]
pub struct Column {
    pub samples: Vec<f64>,
    /// Rows above the samples that were passed over.
    pub titles: usize,
}

/// The numbers of a column, counted from 0. Titles above them and empty rows are passed over.
pub fn read_column(path: &Path, column: usize, notation: Notation) -> Result<Column, InputError> {
    let text = text::read_lossy(path, MAX_BYTES).at("cannot read it");
    text.and_then(|text| parse_column(text, column, notation)).in_file(path)
}

pub(super) fn parse_column(
    mut text: String,
    column: usize,
    notation: Notation,
) -> Result<Column, InputError> {
    if text.contains('\r') {
        // The reader counts only line feeds.
        text = text.replace("\r\n", "\n").replace('\r', "\n");
    }
    if text.lines().any(|line| line.len() > MAX_LINE_BYTES) {
        bail!("a line is longer than the limit of {MAX_LINE_BYTES} bytes");
    }
    let delimiter = notation.delimiter_of(&text);
    // The last row is the one that cannot be a title.
    let last = text.trim_end().lines().next_back().unwrap_or_default();
    let last = rows(last, delimiter).flatten().next().unwrap_or_default();
    let mut found = Column::default();
    let mut clues = Clues::default();
    let mut first = None;
    for row in rows(&text, delimiter) {
        let row = row.map_err(InputError::new)?;
        let line = row.position().map_or(0, csv::Position::line);
        if row.iter().any(|cell| holds_rows(cell, delimiter)) {
            bail!("line {line} opens a `\"` that it does not close, which hides the rows below");
        }
        if row.iter().all(str::is_empty) {
            continue;
        }
        if first.is_none() && is_title(&row, &last) {
            found.titles += 1;
            continue;
        }
        let (first_line, width) = *first.get_or_insert((line, row.len()));
        if row.len() != width {
            bail!(
                "line {line} has {}, but line {first_line} has {width}; correct the row, or {HOW_TO_SAY}",
                counted(row.len(), "column")
            );
        }
        found.samples.push(sample(&row, line, column, notation)?);
        clues.gather(&row, column);
    }
    clues.refuse_ambiguity(notation, delimiter)?;
    match found.samples.len() {
        0 if text.contains('\0') => bail!("it {}", text::NOT_TEXT),
        0 => bail!("no row of numbers was found; if it has some, {HOW_TO_SAY}"),
        count @ ..3 => bail!("column {column} has {count} numbers, and a score needs 3"),
        _ => Ok(found),
    }
}

fn rows(text: &str, delimiter: Delimiter) -> impl Iterator<Item = csv::Result<StringRecord>> {
    let mut format = csv::ReaderBuilder::new();
    format.delimiter(delimiter as u8).has_headers(false).flexible(true).trim(csv::Trim::All);
    format.from_reader(text.as_bytes()).into_records().map(move |row| {
        let row = row?;
        if delimiter != Delimiter::Space {
            return Ok(row);
        }
        // Columns are lined up with runs of spaces.
        let mut filled: StringRecord = row.iter().filter(|cell| !cell.is_empty()).collect();
        filled.set_position(row.position().cloned());
        Ok(filled)
    })
}

fn sample(
    row: &StringRecord,
    line: u64,
    column: usize,
    notation: Notation,
) -> Result<f64, InputError> {
    let Some(cell) = row.get(column) else {
        bail!("line {line} has no column {column}: it has {}, counted from 0", row.len());
    };
    if let Some(sample) = notation.number(cell).filter(|sample| sample.is_finite()) {
        return Ok(sample);
    }
    let place = format!("line {line}, column {column}: `{}`", excerpt(cell));
    if text::is_garbled(cell) {
        bail!("{place} {}", text::NOT_TEXT);
    }
    if cell.contains([',', '.', ';', '|', ' ', '\t']) {
        bail!("{place} is not a number; correct it, or {HOW_TO_SAY}");
    }
    bail!("{place} is not a number")
}

/// A note may run over several lines, but not over lines that look like the table's.
fn holds_rows(cell: &str, delimiter: Delimiter) -> bool {
    let is_row = |line: &str| {
        line.split(char::from(delimiter as u8)).any(|it| any_number(it.trim()).is_some())
    };
    cell.lines().skip(1).any(is_row)
}

fn is_title(row: &StringRecord, last: &StringRecord) -> bool {
    let is_name = |cell: &str| cell.starts_with(char::is_alphabetic) && any_number(cell).is_none();
    let fractions =
        row.iter().filter(|cell| cell.contains(['.', ',']) && any_number(cell).is_some());
    if row.len() == last.len() && 2 * fractions.count() > row.len() {
        // A first sample with a hole in it.
        return false;
    }
    is_numbering(row)
        || row.iter().all(|cell| any_number(cell).is_none())
        || row.iter().zip(last).any(|(cell, below)| is_name(cell) && any_number(below).is_some())
}

/// pandas names its columns by their numbers, after an empty name for its index.
fn is_numbering(row: &StringRecord) -> bool {
    let names = row.iter().skip(usize::from(row.get(0) == Some("")));
    row.len() > 1 && names.zip(0_usize..).all(|(cell, n)| cell == n.to_string())
}
