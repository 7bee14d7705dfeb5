//! `report.html`: one page that needs no other file, no script and no network.

use std::path::Path;

use askama::Template;

use super::caveats::Caveats;
use super::markup::printable;
use super::plot::{Plot, Scale};
use super::results::{LinkRecord, Results, TestRecord};
use crate::model::Series;
use crate::model::{LinkId, Measurement, Outcome};

/// Figures of which there are hundreds, by the first word of their names.
const INVENTORY: [&str; 5] = ["topic ", "advertised ", "parameter ", "stack ", "work queue "];

/// It is drawn under the track.
const ROUTE: &str = "route";

#[derive(Template)]
#[template(path = "run.html")]
struct Page<'a> {
    results: &'a Results,
    caveats: Caveats,
}

pub fn render(results: &Results) -> askama::Result<String> {
    Ok(printable(&Page { results, caveats: results.caveats() }.render()?))
}

impl Page<'_> {
    fn count(&self, outcome: Outcome) -> usize {
        self.results.suite().filter(|record| record.outcome == Some(outcome)).count()
    }

    fn heartbeat_plots(&self) -> Vec<Plot> {
        let plot = |(link, record): (&LinkId, &LinkRecord)| {
            let marks = [("reboot", &record.reboots.items), ("link down", &record.drops.items)];
            Plot {
                title: format!("Heartbeat gaps on {link}"),
                x_label: "seconds into the run".to_owned(),
                y_label: "s".to_owned(),
                lines: vec![(String::new(), stems(&record.heartbeat_gaps))],
                marks: marks.map(|(label, times)| (label.to_owned(), times.clone())).into(),
                scale: Scale::FromZero,
            }
        };
        self.results.links.iter().map(plot).collect()
    }
}

impl TestRecord {
    fn plots(&self) -> Vec<Plot> {
        let plot = |(name, series): (&String, &Series)| match self.series.get(ROUTE) {
            Some(route) if name == "track" => {
                let lines = [("flown", series), (ROUTE, route)]
                    .map(|(label, it)| (label.to_owned(), it.points.clone()));
                Plot { lines: lines.into(), ..series_plot(name, series) }
            }
            _ => series_plot(name, series),
        };
        self.series.iter().filter(|(name, _)| *name != ROUTE).map(plot).collect()
    }

    /// The figures to show, and those to fold away.
    fn figures(&self) -> (Vec<&Measurement>, Vec<&Measurement>) {
        self.measurements.items.iter().partition(|figure| {
            !figure.is_within_limits()
                || !INVENTORY.iter().any(|kind| figure.name.starts_with(kind))
        })
    }
}

/// Each gap stands alone: a line from one to the next would suggest gaps that never were.
fn stems(gaps: &Series) -> Vec<[f64; 2]> {
    gaps.points.iter().flat_map(|&[t, gap]| [[t, 0.0], [t, gap], [t, 0.0]]).collect()
}

fn series_plot(name: &str, series: &Series) -> Plot {
    let (title, x_label, y_label, scale) = match name {
        "reboot time" => ("Reboot times", "reboot", "s", Scale::FromZero),
        "sd write latency" => ("SD write latency", "run", "ms", Scale::FromZero),
        "track" => ("Track", "metres east", "metres north", Scale::Map),
        "altitude" => ("Altitude", "seconds", "m", Scale::FromZero),
        "soak ram" => ("RAM in use", "seconds", "B", Scale::Fitted),
        "soak load" => ("CPU load", "seconds", "%", Scale::FromZero),
        _ => (name, "", "", Scale::Fitted),
    };
    Plot {
        title: title.to_owned(),
        x_label: x_label.to_owned(),
        y_label: y_label.to_owned(),
        lines: vec![(String::new(), series.points.clone())],
        marks: Vec::new(),
        scale,
    }
}

/// A figure with as many decimals as a person wants to read.
pub fn number(value: f64) -> String {
    if value.fract() == 0.0 || !value.is_finite() {
        return format!("{value:.0}");
    }
    let decimals = (3.0 - value.abs().log10().floor()).clamp(1.0, 12.0) as usize;
    format!("{value:.decimals$}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

fn limits(figure: &Measurement) -> String {
    match (figure.min.map(number), figure.max.map(number)) {
        (Some(min), Some(max)) => format!("{min} to {max}"),
        (Some(min), None) => format!("at least {min}"),
        (None, Some(max)) => format!("at most {max}"),
        (None, None) => String::new(),
    }
}

pub fn href(path: &Path) -> String {
    path.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
