//! A campaign's pages, which need no other file, no script and no network.

use askama::Template;

use super::tally;
use crate::campaign::CaseResult;
use crate::campaign::archive::tables::{Table, findings};
use crate::campaign::flight::{EntryKind, Pose};
use crate::campaign::runner::CampaignResults;
use crate::model::Exit;
use crate::report::html::href;
use crate::report::markup::printable;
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
    rows: Vec<Vec<String>>,
}

pub(super) fn report(run: &CampaignResults) -> std::io::Result<String> {
    Page { run }.render().map(|page| printable(&page)).map_err(std::io::Error::other)
}

pub(super) fn table(run: &CampaignResults, table: &Table) -> std::io::Result<String> {
    let rows = run.results.iter().map(|result| (table.row)(result, run.header.sim_mode)).collect();
    TablePage { table, rows }.render().map(|page| printable(&page)).map_err(std::io::Error::other)
}

impl Page<'_> {
    fn verdict(&self) -> &'static str {
        match self.run.exit() {
            Exit::Passed => "PASS",
            Exit::Failed => "FAIL",
            Exit::Setup | Exit::Error => "ERROR",
            Exit::Unrestored => "UNRESTORED",
            Exit::Skipped => "SKIP",
            Exit::Interrupted => "INTERRUPTED",
        }
    }
}

fn plots(result: &CaseResult) -> Vec<Plot> {
    if result.trace.is_empty() {
        return Vec::new();
    }
    let line = |label: &str, point: fn(&Pose) -> [f32; 2]| {
        (label.to_owned(), result.trace.iter().map(|pose| point(pose).map(f64::from)).collect())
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
        line("roll", |pose| [pose.seconds, pose.roll]),
        line("pitch", |pose| [pose.seconds, pose.pitch]),
        line("yaw", |pose| [pose.seconds, pose.yaw]),
    ];
    vec![
        over_time("Altitude", "m", vec![line("", |pose| [pose.seconds, pose.height])]),
        over_time("Attitude", "degrees", angles),
        Plot {
            title: "Track".to_owned(),
            x_label: "metres east".to_owned(),
            y_label: "metres north".to_owned(),
            lines: vec![line("", |pose| [pose.east, pose.north])],
            marks: Vec::new(),
            scale: Scale::Map,
        },
    ]
}
