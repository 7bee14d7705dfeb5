//! A campaign's pages, which need no other file, no script and no network.

use std::io::{self, Write};

use askama::Template;

use super::grid::grids;
use super::tally;
use crate::campaign::CaseResult;
use crate::campaign::archive::tables::{Table, findings};
use crate::campaign::flight::{EntryKind, FlightMode, Pose};
use crate::campaign::plan::search::Standing;
use crate::campaign::runner::CampaignResults;
use crate::campaign::safety::FlightOutcome;
use crate::model::Exit;
use crate::report::html::href;
use crate::report::markup::Printable;
use crate::report::plot::{Plot, Scale};

#[derive(Template)]
#[template(path = "campaign.html")]
struct Page<'a> {
    run: &'a CampaignResults,
}

#[derive(Template)]
#[template(path = "campaign_table.html")]
struct TablePage<'a> {
    table: &'a Table,
    run: &'a CampaignResults,
}

pub(super) fn report(run: &CampaignResults, to: &mut dyn Write) -> io::Result<()> {
    Page { run }.write_into(&mut Printable(to))
}

pub(super) fn table(run: &CampaignResults, table: &Table, to: &mut dyn Write) -> io::Result<()> {
    TablePage { table, run }.write_into(&mut Printable(to))
}

impl Page<'_> {
    fn verdict(&self) -> &'static str {
        match self.run.exit() {
            Exit::Passed if self.run.search.is_some() => "FOUND",
            Exit::Passed => "PASS",
            Exit::Failed => "FAIL",
            Exit::Setup | Exit::Error => "ERROR",
            Exit::Unrestored => "UNRESTORED",
            Exit::Skipped => "SKIP",
            Exit::Interrupted => "INTERRUPTED",
        }
    }

    /// Such as "2 crashed, 1 lost", or nothing.
    fn harm(&self) -> String {
        let count =
            |outcome| self.run.results.iter().filter(|it| it.outcome() == Some(outcome)).count();
        let counts = [FlightOutcome::Crashed, FlightOutcome::Lost].map(|it| (count(it), it));
        let some = counts.iter().filter(|(count, _)| *count > 0);
        some.map(|(count, outcome)| format!("{count} {outcome}")).collect::<Vec<_>>().join(", ")
    }

    fn heading(&self) -> String {
        match (self.verdict(), self.harm()) {
            (verdict, harm) if harm.is_empty() => verdict.to_owned(),
            ("PASS", harm) => format!("PASS, but {harm}"),
            (verdict, harm) => format!("{verdict}, with {harm}"),
        }
    }

    /// A page with a crash on it is not green.
    fn tone(&self) -> &'static str {
        Some(self.verdict()).filter(|&it| it != "PASS" || self.harm().is_empty()).unwrap_or("")
    }

    fn search(&self) -> Option<&(String, Standing)> {
        self.run.search.as_ref()
    }

    fn whole(&self, result: &CaseResult) -> askama::Result<CaseResult> {
        self.run.whole(result).map_err(askama::Error::custom)
    }
}

impl TablePage<'_> {
    fn row(&self, brief: &CaseResult) -> askama::Result<Vec<String>> {
        let result = self.run.whole(brief).map_err(askama::Error::custom)?;
        Ok((self.table.row)(&result, self.run.header.sim_mode))
    }
}

fn outcome(result: &CaseResult) -> String {
    result.outcome().map_or("unknown".to_owned(), |outcome| outcome.to_string())
}

/// Each mode with its start and its length, in seconds.
fn mode_spans(result: &CaseResult) -> Vec<(FlightMode, f64, f64)> {
    let modes = result.safety.iter().flat_map(|safety| &safety.modes);
    let ends = modes.clone().skip(1).map(|next| next.seconds).chain([result.flight_seconds]);
    modes.zip(ends).map(|(it, end)| (it.mode, it.seconds, end - it.seconds)).collect()
}

fn plots(result: &CaseResult) -> Vec<Plot> {
    if result.trace.is_empty() {
        return Vec::new();
    }
    let line = |label: &str, point: &dyn Fn(&Pose) -> Option<[f32; 2]>| {
        let points = result.trace.iter().filter_map(point).map(|point| point.map(f64::from));
        (label.to_owned(), points.collect::<Vec<_>>())
    };
    // `pick` makes a point of the time, and of a position north, east and up.
    let compared = |pick: fn(f32, [f32; 3]) -> [f32; 2]| {
        let lines = [
            line("truth", &|it| Some(pick(it.seconds, [it.north, it.east, it.height]))),
            line("estimate", &|it| it.estimate.map(|position| pick(it.seconds, position))),
            line("setpoint", &|it| it.setpoint.map(|position| pick(it.seconds, position))),
        ];
        lines.into_iter().filter(|(_, points)| !points.is_empty()).collect()
    };
    let marks = [("injection", EntryKind::Injection), ("crash", EntryKind::Crash)];
    let marks = marks.map(|(label, kind)| {
        let entries = result.timeline.iter().filter(|entry| entry.kind == kind);
        (label.to_owned(), entries.map(|entry| entry.seconds).collect())
    });
    let over_time = |title: &str, unit: &str, lines| Plot {
        title: title.to_owned(),
        x_label: "simulated seconds".to_owned(),
        y_label: unit.to_owned(),
        lines,
        marks: marks.to_vec(),
        scale: Scale::FromZero,
    };
    let angles = vec![
        line("roll", &|pose| Some([pose.seconds, pose.roll])),
        line("pitch", &|pose| Some([pose.seconds, pose.pitch])),
        line("yaw", &|pose| Some([pose.seconds, pose.yaw])),
    ];
    vec![
        Plot {
            title: "Track".to_owned(),
            x_label: "metres east".to_owned(),
            y_label: "metres north".to_owned(),
            lines: compared(|_, [north, east, _]| [east, north]),
            marks: Vec::new(),
            scale: Scale::Map,
        },
        over_time("Height", "m", compared(|seconds, [_, _, height]| [seconds, height])),
        over_time("North", "m", compared(|seconds, [north, _, _]| [seconds, north])),
        over_time("East", "m", compared(|seconds, [_, east, _]| [seconds, east])),
        over_time("Attitude", "degrees", angles),
    ]
}
