//! What a ULog holds, as lines and as a page.

use askama::Template;

use super::markup::printable;
use super::plot::{Plot, Scale};
use crate::model::{Chart, LogLine, LogReport};

#[derive(Template)]
#[template(path = "log.html")]
struct Page<'a> {
    name: &'a str,
    log: &'a LogReport,
}

pub fn render(name: &str, log: &LogReport) -> askama::Result<String> {
    Ok(printable(&Page { name, log }.render()?))
}

pub fn lines(log: &LogReport) -> Vec<String> {
    let mut lines = facts(&log.facts);
    for (title, entries) in log.timelines() {
        lines.extend([String::new(), format!("{title}: {}", entries.len())]);
        lines.extend(entries.iter().map(|LogLine { seconds, severity, text }| {
            format!("{seconds:9.1} s  {:5}  {text}", severity.word())
        }));
    }
    lines
}

/// Labels and values in two columns. A value may have several lines.
pub fn facts(facts: &[(impl AsRef<str>, String)]) -> Vec<String> {
    let width = facts.iter().map(|(label, _)| label.as_ref().len() + 1).max().unwrap_or(0);
    let mut lines = Vec::new();
    for (label, value) in facts {
        let labels =
            [format!("{}:", label.as_ref())].into_iter().chain(std::iter::repeat(String::new()));
        lines.extend(
            labels.zip(value.lines()).map(|(label, line)| format!("{label:width$} {line}")),
        );
    }
    lines
}

pub(super) fn plots(log: &LogReport) -> Vec<Plot> {
    let changes: Vec<_> = log.modes.iter().map(|change| change.seconds).collect();
    let plot = |Chart { title, unit, is_map, lines }: &Chart| {
        let plot = Plot { title: title.clone(), lines: lines.clone(), ..Plot::default() };
        if *is_map {
            Plot {
                x_label: "metres east".into(),
                y_label: "metres north".into(),
                scale: Scale::Map,
                ..plot
            }
        } else {
            let marks = vec![("change of mode".to_owned(), changes.clone())];
            Plot {
                x_label: "seconds".into(),
                y_label: unit.clone(),
                marks,
                scale: Scale::FromZero,
                ..plot
            }
        }
    };
    log.charts.iter().map(plot).collect()
}
