//! The ledger as web pages: one for the line, and a printable one for each attempt.

use askama::Template;

use super::Attempt;
use super::figure::{self, Figure};
use super::text::{Group, groups};
use crate::model::Measurement;
use crate::report::html::number;
use crate::report::markup::printable;
use crate::report::plot::Plot;
use crate::report::recorder::{Unwritable, replace};
use crate::text::one_line;

/// In the folder of the attempt's run.
const UNIT_PAGE: &str = "unit.html";
/// So many fit on one sheet.
const MOST_FIGURES: usize = 56;
const MOST_PLOTS: usize = 12;
const MOST_PLOTTED_UNITS: usize = 1000;

#[derive(Template)]
#[template(path = "ledger.html")]
struct LinePage {
    sections: Vec<Section>,
}

struct Section {
    heading: String,
    lines: Vec<String>,
    warnings: Vec<String>,
    figures: Vec<Figure>,
    plots: Vec<Plot>,
}

#[derive(Template)]
#[template(path = "unit.html")]
struct UnitPage<'a> {
    attempts: &'a [Attempt],
}

pub fn line_page(attempts: &[Attempt]) -> askama::Result<String> {
    let section = |Group { heading, lines, attempts }: Group| {
        let figures = Figure::all_of(&attempts);
        let limited = figures.iter().filter(|it| it.min.or(it.max).is_some());
        let plots = limited.take(MOST_PLOTS).map(plot).collect();
        let warnings = figures.iter().filter_map(Figure::warning).collect();
        Section { heading, lines, warnings, figures, plots }
    };
    let sections = groups(attempts).into_iter().map(section).collect();
    LinePage { sections }.render().map(|page| printable(&page))
}

/// Each attempt prints on a sheet of its own.
pub fn unit_page(attempts: &[Attempt]) -> askama::Result<String> {
    UnitPage { attempts }.render().map(|page| printable(&page))
}

/// An attempt that never began its run has no folder for one.
pub fn save_unit_page(attempt: &Attempt) -> Result<(), Unwritable> {
    let Some(folder) = &attempt.report else { return Ok(()) };
    replace(&folder.join(UNIT_PAGE), unit_page(std::slice::from_ref(attempt)))
}

fn plot(figure: &Figure) -> Plot {
    let units = figure.values.len();
    let skipped = units.saturating_sub(MOST_PLOTTED_UNITS);
    let points = (1..).zip(&figure.values).skip(skipped).map(|(x, y)| [f64::from(x), *y]);
    let limit = |(name, value): (&str, Option<f64>)| {
        Some((name.to_owned(), vec![[skipped as f64 + 1.0, value?], [units as f64, value?]]))
    };
    let limits =
        [("upper limit", figure.max), ("lower limit", figure.min)].into_iter().filter_map(limit);
    Plot {
        title: figure.label.clone(),
        x_label: "unit".to_owned(),
        lines: [(String::new(), points.collect())].into_iter().chain(limits).collect(),
        ..Plot::default()
    }
}

/// The page has no room for the `test/` before each name.
fn without_test(name: &str) -> String {
    one_line(name.split_once('/').map_or(name, |(_, figure)| figure))
}

/// The figures that have limits, with those outside them first, and how many more there are.
fn judged_figures(attempt: &Attempt) -> (Vec<&Measurement>, usize) {
    let mut figures: Vec<_> =
        attempt.measurements.iter().filter(|it| it.min.or(it.max).is_some()).collect();
    figures.sort_by_key(|figure| figure.is_within_limits());
    let more = figures.len().saturating_sub(MOST_FIGURES);
    figures.truncate(MOST_FIGURES);
    (figures, more)
}
