//! One column of a recording in CSV.

use std::path::Path;

use crate::campaign::refusal::{Place, Refusal, excerpt, refuse};
use crate::model::text;

const MAX_BYTES: u64 = 256 << 20;

#[derive(Debug, Default)]
pub struct Column {
    pub samples: Vec<f64>,
    /// Rows above the samples that were passed over.
    pub titles: usize,
}

/// The numbers of a column, counted from 0. Titles above them and empty rows are passed over.
pub fn read_column(path: &Path, column: usize) -> Result<Column, Refusal> {
    let text = text::read(path, MAX_BYTES).at("cannot read it");
    text.and_then(|text| parse_column(&text, column)).in_file(path)
}

pub(super) fn parse_column(text: &str, column: usize) -> Result<Column, Refusal> {
    // The last row is the one that cannot be a title.
    let last = text.trim_end().rsplit(['\n', '\r']).next().unwrap_or_default();
    let delimiter = [b';', b'\t'].into_iter().find(|d| last.as_bytes().contains(d)).unwrap_or(b',');
    if column == 0 && may_have_decimal_commas(text) {
        refuse!(
            "its rows could be two whole numbers, or one with a decimal comma; save it with \
             decimal points, or part the columns with semicolons"
        );
    }
    let mut format = csv::ReaderBuilder::new();
    format.delimiter(delimiter).has_headers(false).flexible(true).trim(csv::Trim::All);
    let rows = |text| format.from_reader(str::as_bytes(text)).into_records();
    // Where commas do not part the columns, they are decimal marks.
    let number = |cell: &str| match delimiter {
        b',' => cell.parse::<f64>().ok(),
        _ => cell.replace(',', ".").parse().ok(),
    };
    let last = rows(last).flatten().next().unwrap_or_default();
    let is_title = |row: &csv::StringRecord| {
        let is_name = |cell: &str| cell.starts_with(char::is_alphabetic) && number(cell).is_none();
        is_numbering(row)
            || row.iter().all(|cell| number(cell).is_none())
            || row.iter().zip(&last).any(|(cell, below)| is_name(cell) && number(below).is_some())
    };
    let mut found = Column::default();
    for row in rows(text) {
        let row = row.map_err(Refusal::new)?;
        let line = row.position().map_or(0, csv::Position::line);
        if row.iter().all(str::is_empty) {
            continue;
        }
        if found.samples.is_empty() && is_title(&row) {
            found.titles += 1;
            continue;
        }
        let Some(cell) = row.get(column) else {
            refuse!("line {line} has no column {column}: it has {}, counted from 0", row.len());
        };
        let Some(sample) = number(cell).filter(|sample| sample.is_finite()) else {
            refuse!("line {line}, column {column}: `{}` is not a number", excerpt(cell));
        };
        found.samples.push(sample);
    }
    match found.samples.len() {
        0 => refuse!("it has no row of numbers parted by commas, semicolons or tabs"),
        count @ ..3 => refuse!("column {column} has {count} numbers, and a score needs 3"),
        _ => Ok(found),
    }
}

/// pandas names its columns by their numbers, after an empty name for its index.
fn is_numbering(row: &csv::StringRecord) -> bool {
    let names = row.iter().skip(usize::from(row.get(0) == Some("")));
    row.len() > 1 && names.zip(0..).all(|(cell, n)| cell.parse() == Ok(n))
}

/// A spreadsheet that saves a single column has no use for its semicolons.
fn may_have_decimal_commas(text: &str) -> bool {
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let mut parted = text.lines().filter_map(|line| line.trim().split_once(',')).peekable();
    parted.peek().is_some()
        && parted.all(|(left, right)| is_digits(left.trim_start_matches('-')) && is_digits(right))
}
