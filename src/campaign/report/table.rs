//! `results.csv`: a row for each flight.

use std::collections::BTreeSet;
use std::io::{self, Write};

use crate::campaign::CaseResult;
use crate::campaign::flight::Injected;
use crate::campaign::runner::CampaignResults;
use crate::campaign::safety::Safety;
use crate::text;

const IDENTITY: [&str; 2] = ["case", "seed"];

/// A column after the variables, and its cell.
type Figure = (&'static str, fn(&CaseResult) -> Option<String>);

const FIGURES: [Figure; 17] = [
    ("verdict", |it| Some(it.verdict.to_string().to_lowercase())),
    ("outcome", |it| it.outcome().map(|outcome| outcome.to_string())),
    ("deviation_m", |it| Some(it.safety.as_ref()?.deviation.to_string())),
    ("impact_speed_m_s", |it| Some(it.safety.as_ref()?.impact_speed?.to_string())),
    ("tilt_degrees", |it| Some(it.safety.as_ref()?.tilt.to_string())),
    ("failsafe_seconds", |it| Some(it.safety.as_ref()?.failsafe_seconds?.to_string())),
    ("fault_seconds", |it| Some(it.injections.iter().rev().find_map(|it| it.seconds)?.to_string())),
    ("flight_seconds", |it| Some(it.flight_seconds.to_string())),
    ("modes", |it| it.safety.as_ref().map(Safety::mode_names)),
    ("idle_faults", |it| {
        Some(it.injections.iter().filter_map(Injected::warning).count().to_string())
    }),
    ("rflysim_score", |it| Some(it.assessment.as_ref()?.score.to_string())),
    ("rflysim_level", |it| Some(it.assessment.as_ref()?.level.to_string())),
    ("vehicle", |it| Some(it.vehicle_name.clone())),
    ("firmware", |it| it.firmware.clone()),
    ("reason", |it| Some(it.reason.clone())),
    ("folder", |it| Some(it.folder.display().to_string())),
    ("format_version", |_| Some("1".to_owned())),
];

pub fn is_figure(name: &str) -> bool {
    name == "flight" || IDENTITY.contains(&name) || FIGURES.iter().any(|(title, _)| *title == name)
}

pub fn variable_names(results: &[CaseResult]) -> Vec<&str> {
    let names = results.iter().flat_map(|result| result.variables.keys().map(String::as_str));
    Vec::from_iter(names.collect::<BTreeSet<_>>())
}

pub fn identity_titles(variables: &[&str]) -> impl Iterator<Item = String> {
    IDENTITY.iter().chain(variables).map(|title| text::inert(title))
}

/// The cells that say which flight a row is about.
pub fn identity(result: &CaseResult, variables: &[&str]) -> impl Iterator<Item = String> {
    let value = |name: &&str| result.variables.get(*name).map(f64::to_string).unwrap_or_default();
    [text::inert(&result.key), result.seed.to_string()]
        .into_iter()
        .chain(variables.iter().map(value))
}

pub(super) fn write(run: &CampaignResults, to: &mut dyn Write) -> io::Result<()> {
    let variables = variable_names(&run.results);
    let mut table = csv::Writer::from_writer(to);
    table.write_record(
        identity_titles(&variables).chain(FIGURES.map(|(title, _)| title.to_owned())),
    )?;
    for result in &run.results {
        let figures = FIGURES.map(|(_, cell)| text::inert(&cell(result).unwrap_or_default()));
        table.write_record(identity(result, &variables).chain(figures))?;
    }
    table.flush()
}
