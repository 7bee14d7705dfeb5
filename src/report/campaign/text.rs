//! A campaign as lines for a log.

use std::collections::BTreeMap;

use crate::campaign::{CaseResult, FlightId, Plan, counted};
use crate::engine::campaign::{News, Run};
use crate::model::Outcome;

/// Each flight's name and warnings.
pub struct Transcript(BTreeMap<FlightId, (String, Vec<String>)>);

impl Transcript {
    pub fn new(plan: &Plan) -> Self {
        Self(plan.flights().map(|f| (f.id, (f.name.clone(), f.script.warnings.clone()))).collect())
    }

    pub fn opening(run: &Run) -> Vec<String> {
        let header = &run.header;
        let mut lines = header.readings.clone();
        lines.push(format!(
            "Flying in {} on {}, seed {}",
            header.setting, header.target, header.seed
        ));
        lines.push(format!("Report folder: {}", run.folder.display()));
        if !run.results.is_empty() {
            lines.push(format!(
                "Resuming, with {} already flown",
                counted(run.results.len(), "case")
            ));
            lines.extend(run.results.iter().map(verdict));
        }
        lines
    }

    /// Every line names its case, since those of cases that fly at once are mixed.
    pub fn lines(&self, news: &News) -> Vec<String> {
        match news {
            News::Began(id) => self.0.get(id).map_or_else(Vec::new, |(name, warnings)| {
                let warnings = warnings.iter().map(|warning| format!("warning: {name}: {warning}"));
                [format!("{name}: starting")].into_iter().chain(warnings).collect()
            }),
            News::Moment(id, moment) => {
                let name = self.0.get(id).map_or("", |(name, _)| name);
                vec![format!("{name}: {:6.1} s  {}", moment.seconds, moment.text)]
            }
            News::Pose(..) => Vec::new(),
            News::Ended(result) => vec![verdict(result)],
            News::Warning(warning) => vec![format!("warning: {warning}")],
        }
    }

    pub fn closing(run: &Run) -> Vec<String> {
        let mut lines = vec![String::new(), tally(run)];
        lines.extend(run.error.iter().map(|error| format!("error: {error}")));
        if !run.unflown.is_empty() || run.count(Outcome::Error) > 0 {
            lines.push(format!(
                "To go on, repeat the command with --resume {}",
                run.folder.display()
            ));
        }
        lines
    }
}

fn verdict(result: &CaseResult) -> String {
    let CaseResult { outcome, name, reason, .. } = result;
    match (&result.assessment, reason.is_empty()) {
        (_, true) => format!("[{outcome}] {name}: {}", result.summary()),
        (None, false) => format!("[{outcome}] {name}: {reason}"),
        (Some(_), false) => format!("[{outcome}] {name}: {reason}; {}", result.summary()),
    }
}

pub fn tally(run: &Run) -> String {
    let crashed = |result: &&CaseResult| result.assessment.iter().any(|a| a.crash.is_some());
    format!(
        "{}: {} passed, {} failed, {}, {} not flown; {} crashed",
        counted(run.results.len() + run.unflown.len(), "case"),
        run.count(Outcome::Pass),
        run.count(Outcome::Fail),
        counted(run.count(Outcome::Error), "error"),
        run.unflown.len(),
        run.results.iter().filter(crashed).count(),
    )
}
