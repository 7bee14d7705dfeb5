//! A campaign as lines for a log.

use std::collections::BTreeMap;

use clap::ValueEnum;

use crate::campaign::plan::search::Standing;
use crate::campaign::runner::feed::Progress;
use crate::campaign::runner::{CampaignEvent, CampaignResults};
use crate::campaign::safety::FlightOutcome;
use crate::campaign::{CampaignPlan, CaseResult, Flight, FlightId, counted};
use crate::model::Outcome;

/// Simulated seconds from one line about a flight's progress to the next.
const PROGRESS_PERIOD: f64 = 10.0;

pub struct Transcript(BTreeMap<FlightId, Told>);

/// What has been printed about a flight.
struct Told {
    name: String,
    warnings: Vec<String>,
    progress_seconds: f64,
}

impl Transcript {
    pub fn new(plan: &CampaignPlan) -> Self {
        let told = |it: &Flight| Told {
            name: it.name.clone(),
            warnings: it.script.warnings.clone(),
            progress_seconds: 0.0,
        };
        Self(plan.flights().map(|flight| (flight.id, told(flight))).collect())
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
    pub fn lines(&mut self, event: &CampaignEvent) -> Vec<String> {
        let id = match event {
            CampaignEvent::Warning(warning) => return vec![format!("warning: {warning}")],
            CampaignEvent::Pose(..) | CampaignEvent::Asked(..) => return Vec::new(),
            CampaignEvent::Ended(result) => result.id,
            CampaignEvent::Began(id)
            | CampaignEvent::Timeline(id, _)
            | CampaignEvent::Progress(id, _)
            | CampaignEvent::Note(id, _) => *id,
        };
        let Some(Told { name, warnings: said, progress_seconds }) = self.0.get_mut(&id) else {
            return Vec::new();
        };
        match event {
            CampaignEvent::Began(_) => {
                [format!("{name}: starting")].into_iter().chain(warnings(name, said)).collect()
            }
            CampaignEvent::Timeline(_, entry) => {
                vec![format!("{name}: {:6.1} s  {}", entry.seconds, entry.text)]
            }
            CampaignEvent::Progress(_, progress)
                if progress.seconds >= *progress_seconds + PROGRESS_PERIOD =>
            {
                *progress_seconds = progress.seconds - progress.seconds % PROGRESS_PERIOD;
                vec![format!("{name}: {:6.1} s  {}", progress.seconds, so_far(progress))]
            }
            CampaignEvent::Note(_, note) => vec![format!("{name}: {note}")],
            CampaignEvent::Ended(result) => {
                let new = result.warnings.get(said.len()..).unwrap_or_default();
                warnings(name, new).chain([verdict(result)]).collect()
            }
            _ => Vec::new(),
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
        lines.extend(run.firmware().iter().map(|hash| format!("PX4 git hash: {hash}")));
        lines.push(format!("Report: {}", run.folder.join("report.html").display()));
        if !run.unflown.is_empty() || run.count(Outcome::Error) > 0 {
            lines.push(format!(
                "To go on, repeat the command with --resume {}",
                run.folder.display()
            ));
        }
        if let Some((name, standing)) = &run.search {
            lines.push(format!("The search of {name}: {standing}."));
            if let Standing::Found { values: [low, high], .. } = standing {
                lines.push(format!("{low} {high}"));
            }
        }
        lines
    }
}

fn warnings(name: &str, said: &[String]) -> impl Iterator<Item = String> {
    said.iter().map(move |warning| format!("warning: {name}: {warning}"))
}

pub fn so_far(Progress { safety, assessment, .. }: &Progress) -> String {
    let score = assessment.as_ref().map(|it| format!("; RflySim's score {:.3}", it.score));
    format!(
        "so far {}, deviation {:.1} m{}",
        safety.outcome,
        safety.deviation,
        score.unwrap_or_default()
    )
}

fn verdict(result: &CaseResult) -> String {
    let CaseResult { verdict, name, reason, .. } = result;
    let parts = [
        result.safety.as_ref().map(ToString::to_string),
        Some(reason.clone()).filter(|reason| !reason.is_empty()),
        (result.assessment.is_some() || reason.is_empty())
            .then(|| format!("RflySim: {}", result.summary())),
    ];
    format!("[{verdict}] {name}: {}", parts.into_iter().flatten().collect::<Vec<_>>().join("; "))
}

pub fn tally(run: &CampaignResults) -> String {
    let count = |outcome| run.results.iter().filter(|it| it.outcome() == Some(outcome)).count();
    let outcomes = FlightOutcome::value_variants().iter().rev().map(|&it| (count(it), it));
    let shown = outcomes.filter(|&(count, it)| count > 0 || it == FlightOutcome::Crashed);
    format!(
        "{}: {} passed, {} failed, {}, {} not flown; {}",
        counted(run.results.len() + run.unflown.len(), "case"),
        run.count(Outcome::Pass),
        run.count(Outcome::Fail),
        counted(run.count(Outcome::Error), "error"),
        run.unflown.len(),
        shown.map(|(count, it)| format!("{count} {it}")).collect::<Vec<_>>().join(", "),
    )
}
