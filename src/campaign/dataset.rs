//! Joins the samples of a campaign's flights into one labelled table.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Component, Path};

use super::CaseResult;
use super::archive::samples;
use super::report::{identity, identity_titles, variable_names};
use super::runner::Record;
use crate::text::{self, InputError, Locate, bail};

#[derive(Debug, Default)]
pub struct Written {
    pub flights: usize,
    pub rows: usize,
    /// The names of the flights that have no samples.
    pub left_out: Vec<String>,
}

/// `folder` is the run's.
pub fn write(folder: &Path, record: &Record, to: &mut dyn Write) -> Result<Written, InputError> {
    let mut written = Written::default();
    let mut flights = Vec::new();
    let mut titles = csv::StringRecord::new();
    for result in &record.results {
        let path = folder.join(&result.folder).join(samples::FILE_NAME);
        let is_inside = result.folder.components().all(|it| matches!(it, Component::Normal(_)));
        if !is_inside || !path.exists() {
            written.left_out.push(result.name.clone());
            continue;
        }
        let own = open(&path).and_then(|mut it| Ok(it.headers()?.clone())).in_file(&path)?;
        if own.len() > titles.len() {
            titles = own;
        }
        flights.push((result, path));
    }
    if flights.is_empty() {
        bail!(
            "{}: no flight has a {}; fly the campaign again",
            folder.display(),
            samples::FILE_NAME
        );
    }
    let names = variable_names(&record.results);
    let mut table = csv::Writer::from_writer(to);
    let leading = ["flight".to_owned()]
        .into_iter()
        .chain(identity_titles(&names))
        .chain(["outcome".to_owned()]);
    table
        .write_record(leading.chain(titles.iter().map(text::inert)))
        .at("cannot write the data set")?;
    for (result, path) in flights {
        written.flights += 1;
        let leading = labels(written.flights, result, &names);
        for row in open(&path).in_file(&path)?.into_records() {
            let row = row.in_file(&path)?;
            // A vehicle with fewer motors leaves the last columns empty.
            let cells = row.iter().chain(std::iter::repeat("")).take(titles.len());
            table
                .write_record(leading.iter().map(String::as_str).chain(cells))
                .at("cannot write the data set")?;
            written.rows += 1;
        }
    }
    table.flush().at("cannot write the data set").map(|()| written)
}

fn labels(number: usize, result: &CaseResult, names: &[&str]) -> Vec<String> {
    let outcome = result.outcome().map(|outcome| outcome.to_string()).unwrap_or_default();
    [number.to_string()].into_iter().chain(identity(result, names)).chain([outcome]).collect()
}

fn open(path: &Path) -> io::Result<csv::Reader<File>> {
    text::open(path).map(csv::Reader::from_reader)
}
