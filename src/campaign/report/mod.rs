//! A campaign as text, JSON, JUnit and HTML.

mod html;
mod junit;
#[cfg(test)]
pub mod tests;
mod text;

use std::io;

use serde::Serialize;

pub use self::text::{Transcript, tally};
use super::CaseResult;
use super::archive::tables::{TEST_INFO, TEST_RESULT};
use super::runner::{CampaignResults, Header};
use crate::host::file;
use crate::model::Exit;

/// `campaign.json`. The header carries the version.
#[derive(Serialize)]
struct Document<'a> {
    #[serde(flatten)]
    header: &'a Header,
    exit: Exit,
    #[serde(rename = "trouble")]
    halted: Option<&'a str>,
    not_flown: &'a [String],
    cases: &'a [CaseResult],
}

/// Writes every report into the run's folder.
pub fn write(run: &CampaignResults) -> io::Result<()> {
    let document = Document {
        header: &run.header,
        exit: run.exit(),
        halted: run.halted.as_ref().map(|(_, why)| why.as_str()),
        not_flown: &run.unflown,
        cases: &run.results,
    };
    let files = [
        ("campaign.json", serde_json::to_string_pretty(&document)? + "\n"),
        ("junit.xml", junit::render(run).map_err(io::Error::other)?),
        ("report.html", html::report(run)?),
        ("data/TestInfo.html", html::table(run, &TEST_INFO)?),
        ("data/TestResult.html", html::table(run, &TEST_RESULT)?),
    ];
    files.iter().try_for_each(|(name, content)| file::replace(&run.folder.join(name), content))
}
