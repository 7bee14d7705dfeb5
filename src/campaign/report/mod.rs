//! A campaign as text, CSV, JSON, JUnit and HTML.

mod grid;
mod html;
mod junit;
mod table;
#[cfg(test)]
pub mod tests;
mod text;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde::ser::{Error as _, SerializeSeq};
use serde::{Serialize, Serializer};

pub use self::table::{identity, identity_titles, is_figure, variable_names};
pub use self::text::{Transcript, so_far, tally};
use super::archive::tables::{TEST_INFO, TEST_RESULT};
use super::runner::{CampaignResults, Header};
use crate::model::Exit;

/// `campaign.json`. The header carries the version.
#[derive(Serialize)]
struct Document<'a> {
    #[serde(flatten)]
    header: &'a Header,
    firmware: Vec<&'a str>,
    exit: Exit,
    #[serde(rename = "trouble")]
    halted: Option<&'a str>,
    not_flown: &'a [String],
    #[serde(serialize_with = "one_at_a_time")]
    cases: &'a CampaignResults,
}

/// Writes every report into the run's folder.
pub fn write(run: &CampaignResults) -> io::Result<()> {
    let document = Document {
        header: &run.header,
        firmware: run.firmware(),
        exit: run.exit(),
        halted: run.halted.as_ref().map(|(_, why)| why.as_str()),
        not_flown: &run.unflown,
        cases: run,
    };
    let path = |name| run.folder.join(name);
    replace(&path("campaign.json"), |to| {
        serde_json::to_writer_pretty(&mut *to, &document)?;
        writeln!(to)
    })?;
    replace(&path("results.csv"), |to| table::write(run, to))?;
    replace(&path("junit.xml"), |to| junit::write(run, to))?;
    replace(&path("report.html"), |to| html::report(run, to))?;
    replace(&path("data/TestInfo.html"), |to| html::table(run, &TEST_INFO, to))?;
    replace(&path("data/TestResult.html"), |to| html::table(run, &TEST_RESULT, to))
}

/// Writes a file whole or not at all, without holding it in memory.
pub fn replace<T>(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<T>,
) -> io::Result<T> {
    let path = std::path::absolute(path)?;
    let folder = path.parent().ok_or(io::ErrorKind::InvalidFilename)?;
    let draft = tempfile::Builder::new().make_in(folder, |draft| File::create_new(draft))?;
    let mut buffer = BufWriter::new(draft.as_file());
    let written = fill(&mut buffer)?;
    buffer.into_inner()?.sync_all()?;
    draft.persist(&path)?;
    Ok(written)
}

fn one_at_a_time<S: Serializer>(run: &CampaignResults, to: S) -> Result<S::Ok, S::Error> {
    let mut list = to.serialize_seq(Some(run.results.len()))?;
    for result in &run.results {
        list.serialize_element(&run.whole(result).map_err(S::Error::custom)?)?;
    }
    list.end()
}
