//! One column of a recording in CSV.

use std::path::Path;

use crate::campaign::refusal::{Place, Refusal, excerpt, refuse};
use crate::model::text;

const MAX_BYTES: u64 = 256 << 20;

/// The numbers of a column, counted from 0. Titles above them and empty rows are passed over.
pub fn read_column(path: &Path, column: usize) -> Result<Vec<f64>, Refusal> {
    let text = text::read(path, MAX_BYTES).at("cannot read it");
    text.and_then(|text| parse_column(&text, column)).in_file(path)
}

pub(super) fn parse_column(text: &str, column: usize) -> Result<Vec<f64>, Refusal> {
    // The last row is the one that cannot be a title.
    let last = text.trim_end().rsplit(['\n', '\r']).next().unwrap_or_default();
    let delimiter = [b';', b'\t'].into_iter().find(|d| last.as_bytes().contains(d)).unwrap_or(b',');
    if column == 0 && may_have_decimal_commas(text) {
        refuse!(
            "its rows could be two whole numbers, or one with a decimal comma; save it with \
             decimal points, or part the columns with semicolons"
        );
    }
    let rows = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .from_reader(text.as_bytes());
    // Where commas do not part the columns, they are decimal marks.
    let number = |cell: &str| match delimiter {
        b',' => cell.parse::<f64>().ok(),
        _ => cell.replace(',', ".").parse().ok(),
    };
    let (mut samples, mut is_first) = (Vec::new(), true);
    for row in rows.into_records() {
        let row = row.map_err(Refusal::new)?;
        let line = row.position().map_or(0, csv::Position::line);
        // pandas names its columns by their numbers.
        let is_numbering =
            row.len() > 1 && row.iter().zip(0..).all(|(cell, n)| cell.parse() == Ok(n));
        let is_title = is_first && (is_numbering || row.iter().all(|cell| number(cell).is_none()));
        if is_title || row.iter().all(str::is_empty) {
            continue;
        }
        let Some(cell) = row.get(column) else {
            refuse!("line {line} has no column {column}: it has {}, counted from 0", row.len());
        };
        match number(cell) {
            Some(sample) if sample.is_finite() => samples.push(sample),
            // A header whose other names are numbers.
            None if is_first && cell.starts_with(char::is_alphabetic) => {}
            _ => refuse!("line {line}, column {column}: `{}` is not a number", excerpt(cell)),
        }
        is_first = false;
    }
    if samples.len() < 3 {
        refuse!("column {column} has {} numbers, and a score needs 3", samples.len());
    }
    Ok(samples)
}

/// A spreadsheet that saves a single column has no use for its semicolons.
fn may_have_decimal_commas(text: &str) -> bool {
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let mut parted = text.lines().filter_map(|line| line.trim().split_once(',')).peekable();
    parted.peek().is_some()
        && parted.all(|(left, right)| is_digits(left.trim_start_matches('-')) && is_digits(right))
}
