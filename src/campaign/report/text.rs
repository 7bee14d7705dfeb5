//! A campaign as lines for a log.

use std::collections::BTreeMap;

use crate::campaign::runner::{CampaignEvent, CampaignResults};
use crate::campaign::{CampaignPlan, CaseResult, FlightId, counted};
use crate::model::Outcome;

/// Each flight's name and warnings.
pub struct Transcript(BTreeMap<FlightId, (String, Vec<String>)>);

impl Transcript {
    pub fn new(plan: &CampaignPlan) -> Self {
        Self(plan.flights().map(|f| (f.id, (f.name.clone(), f.script.warnings.clone()))).collect())
    }

    pub fn opening(run: &CampaignResults) -> Vec<String> {
        let header = &run.header;
        let mut lines = header.readings.clone();
        lines.push(format!(
            "Flying in {} on {}, seed {}",
            header.sim_mode, header.target, header.seed
        ));
        if header.is_virtual {
            lines.push(
                "VIRTUAL BOARD: these results say nothing about PX4 or any hardware".to_owned(),
            );
        }
        lines.push(format!("Report folder: {}", run.folder.display()));
        if !run.results.is_empty() {
            lines.push(format!(
                "Resuming, with {} already flown",
                counted(run.results.len(), "case")
            ));
            lines.extend(Self::verdicts(run));
        }
        lines
    }

    /// Every line names its case, since those of cases that fly at once are mixed.
    pub fn lines(&self, event: &CampaignEvent) -> Vec<String> {
        let name = |id| self.0.get(id).map_or("", |(name, _)| name);
        match event {
            CampaignEvent::Began(id) => self.0.get(id).map_or_else(Vec::new, |(name, said)| {
                [format!("{name}: starting")].into_iter().chain(warnings(name, said)).collect()
            }),
            CampaignEvent::Timeline(id, entry) => {
                vec![format!("{}: {:6.1} s  {}", name(id), entry.seconds, entry.text)]
            }
            CampaignEvent::Note(id, note) => vec![format!("{}: {note}", name(id))],
            CampaignEvent::Pose(..) | CampaignEvent::Asked(..) => Vec::new(),
            CampaignEvent::Ended(result) => vec![verdict(result)],
            CampaignEvent::Warning(warning) => vec![format!("warning: {warning}")],
        }
    }

    pub fn verdicts(run: &CampaignResults) -> Vec<String> {
        let lines = |result: &CaseResult| {
            warnings(&result.name, &result.warnings).chain([verdict(result)]).collect::<Vec<_>>()
        };
        run.results.iter().flat_map(lines).collect()
    }

    pub fn closing(run: &CampaignResults) -> Vec<String> {
        let mut lines = vec![String::new(), tally(run)];
        lines.push(format!("Report: {}", run.folder.join("report.html").display()));
        if !run.unflown.is_empty() || run.count(Outcome::Error) > 0 {
            lines.push(format!(
                "To go on, repeat the command with --resume {}",
                run.folder.display()
            ));
        }
        lines
    }
}

fn warnings(name: &str, said: &[String]) -> impl Iterator<Item = String> {
    said.iter().map(move |warning| format!("warning: {name}: {warning}"))
}

fn verdict(result: &CaseResult) -> String {
    let CaseResult { outcome, name, reason, .. } = result;
    match (&result.assessment, reason.is_empty()) {
        (_, true) => format!("[{outcome}] {name}: {}", result.summary()),
        (None, false) => format!("[{outcome}] {name}: {reason}"),
        (Some(_), false) => format!("[{outcome}] {name}: {reason}; {}", result.summary()),
    }
}

pub fn tally(run: &CampaignResults) -> String {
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
