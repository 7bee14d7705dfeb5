//! Draws the campaign's console.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::symbols::Marker;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Axis, Chart, Dataset, GraphType, Paragraph};

use super::state::{Case, Console, KEYS};
use crate::campaign::flight::{EntryKind, Pose};
use crate::campaign::report::so_far;
use crate::campaign::safety::{FlightOutcome, Safety};
use crate::model::Outcome;
use crate::text;
use crate::tui::{keys, theme, widgets};

/// A line of a chart: its name, its style and its value in a pose.
type Trace = (&'static str, Style, fn(&Pose) -> f32);

const HEIGHT: &[Trace] = &[("", theme::ACCENT, |pose| pose.height)];
const POSITION: &[Trace] =
    &[("N ", theme::ACCENT, |pose| pose.north), ("E ", theme::GOOD, |pose| pose.east)];
const ANGLES: &[Trace] =
    &[("R ", theme::ACCENT, |pose| pose.roll), ("P ", theme::GOOD, |pose| pose.pitch)];

pub fn render(console: &Console, frame: &mut Frame) {
    use Constraint::{Fill, Length};

    let [title, lists, charts, remarks, footer] =
        Layout::vertical([Length(1), Fill(1), Fill(1), Length(3), Length(1)]).areas(frame.area());
    let [cases, steps] = Layout::horizontal([Fill(2), Fill(3)]).areas(lists);
    let [left, middle, right] = Layout::horizontal([Fill(3), Fill(4), Fill(4)]).areas(charts);
    frame.render_widget(title_line(console), title);
    let done = console.cases.iter().filter(|case| case.result.is_some()).count();
    let count = widgets::aside(&format!("{done}/{}", console.cases.len()), theme::PLAIN);
    let inside = widgets::framed(frame, cases, widgets::pane("Cases", true).title(count));
    widgets::list(
        frame,
        inside,
        console.cases.iter().map(case_row).collect(),
        console.cursor(),
        true,
    );
    if let Some(case) = console.cases.get(console.cursor()) {
        render_steps(case, frame, steps);
        render_chart(case, ("Height", " m", HEIGHT), frame, left);
        render_chart(case, ("Position", "", POSITION), frame, middle);
        render_chart(case, ("Tilt", "°", ANGLES), frame, right);
        let lines = vec![standing(case), case_remark(case), run_remark(console)];
        frame.render_widget(Paragraph::new(lines), remarks);
    }
    frame.render_widget(
        keys::hint_line(&[("↑↓", "case")], &keys::hints(KEYS), footer.width),
        footer,
    );
    if let Some((dialog, _)) = &console.question {
        dialog.render(frame);
    }
}

fn title_line(console: &Console) -> Line<'static> {
    let header = &console.header;
    let mut line =
        Line::from(Span::styled(" fmubench campaign ", theme::ACCENT.patch(theme::STRONG)));
    if header.is_virtual {
        line.push_span(theme::badge("VIRTUAL", theme::CAUTION));
    }
    line.push_span(format!(
        " {} on {}  seed {}",
        header.sim_mode,
        text::one_line(&header.target),
        header.seed
    ));
    line
}

fn case_row(case: &Case) -> Line<'static> {
    let sign = match &case.result {
        Some(result) => theme::sign(result.verdict),
        None if case.has_begun => Span::styled("▶", theme::ACCENT),
        None => return Line::styled(format!("· {:8} {}", "", case.name), theme::FAINT),
    };
    let outcome = match safety(case) {
        Some(safety) => Span::styled(format!(" {:8} ", safety.outcome), style(safety.outcome)),
        None => Span::raw(format!(" {:8} ", "")),
    };
    Line::from(vec![sign, outcome, Span::raw(case.name.clone())])
}

fn render_steps(case: &Case, frame: &mut Frame, area: Rect) {
    let begun: Vec<_> = case.timeline.iter().filter(|entry| entry.step.is_some()).collect();
    let rows = case.steps.iter().enumerate().map(|(index, step)| match begun.get(index) {
        None => Line::styled(format!("·        {step}"), theme::FAINT),
        Some(entry) => {
            let (sign, style) = match entry.kind {
                EntryKind::Injection => ("↯", theme::CAUTION),
                _ if index + 1 == begun.len() && case.is_flying() => ("▶", theme::ACCENT),
                _ => (" ", theme::PLAIN),
            };
            Line::styled(format!("{sign} {:5.1}s {step}", entry.seconds), style)
        }
    });
    let clock = case.poses.last().map(|pose| format!("{:.1}s", pose.seconds));
    let pane = widgets::pane("Steps", false);
    let pane =
        clock.iter().fold(pane, |pane, clock| pane.title(widgets::aside(clock, theme::PLAIN)));
    let inside = widgets::framed(frame, area, pane);
    widgets::list(frame, inside, rows.collect(), begun.len().saturating_sub(1), false);
}

/// Each injection is an upright line.
fn render_chart(
    case: &Case,
    (title, unit, traces): (&str, &str, &[Trace]),
    frame: &mut Frame,
    area: Rect,
) {
    let mut pane = widgets::pane(title, false);
    let Some(last) = case.poses.last() else { return frame.render_widget(pane, area) };
    for (name, style, value) in traces {
        pane = pane.title(widgets::aside(&format!("{name}{:.1}{unit}", value(last)), *style));
    }
    let inside = widgets::framed(frame, area, pane);

    let points = |value: fn(&Pose) -> f32| -> Vec<(f64, f64)> {
        case.poses.iter().map(|pose| (pose.seconds.into(), value(pose).into())).collect()
    };
    let mut lines: Vec<_> =
        traces.iter().map(|(_, style, value)| (*style, points(*value))).collect();
    let values = lines.iter().flat_map(|(_, points)| points).map(|(_, value)| *value);
    let (low, high) = values.fold((0.0_f64, 5.0_f64), |(low, high), v| (low.min(v), high.max(v)));
    let low = low.floor();
    let high = high.ceil();
    let end = f64::from(last.seconds).max(10.0).ceil();
    let injections = case.timeline.iter().filter(|entry| entry.kind == EntryKind::Injection);
    lines.splice(
        ..0,
        injections.map(|at| (theme::CAUTION, vec![(at.seconds, low), (at.seconds, high)])),
    );
    let datasets = lines.iter().map(|(style, points)| {
        Dataset::default()
            .marker(Marker::Braille)
            .graph_type(GraphType::Line)
            .style(*style)
            .data(points)
    });
    let axis = |from: f64, to: f64, unit: &str| {
        let labels = [format!("{from:.0}"), format!("{to:.0}{unit}")];
        Axis::default().bounds([from, to]).labels(labels).style(theme::FAINT)
    };
    let chart =
        Chart::new(datasets.collect()).x_axis(axis(0.0, end, " s")).y_axis(axis(low, high, ""));
    frame.render_widget(chart, inside);
}

/// The outcome and its figures, or how they stand so far.
fn standing(case: &Case) -> Line<'static> {
    let words = match (&case.result, &case.progress) {
        (None, Some(progress)) => format!("{}; {}", so_far(progress), progress.safety.mode_names()),
        _ => safety(case).map(ToString::to_string).unwrap_or_default(),
    };
    Line::styled(format!(" {words}"), safety(case).map_or(theme::PLAIN, |it| style(it.outcome)))
}

fn safety(case: &Case) -> Option<&Safety> {
    let so_far = case.progress.as_ref().map(|progress| &progress.safety);
    case.result.as_ref().map_or(so_far, |result| result.safety.as_ref())
}

fn style(outcome: FlightOutcome) -> Style {
    match outcome {
        FlightOutcome::Nominal => theme::GOOD,
        FlightOutcome::Degraded | FlightOutcome::Failsafe => theme::CAUTION,
        FlightOutcome::Lost | FlightOutcome::Crashed => theme::BAD,
    }
}

fn case_remark(case: &Case) -> Line<'static> {
    let notice = case.timeline.iter().rfind(|it| it.step.is_none() && it.kind != EntryKind::Mode);
    let (words, style) = match (&case.result, notice) {
        (Some(result), _) if result.verdict == Outcome::Pass => match result.warnings.last() {
            Some(warning) => (format!("warning: {warning}"), theme::CAUTION),
            None => (format!("RflySim: {}", result.summary()), theme::FAINT),
        },
        (Some(result), _) => (result.reason.clone(), theme::BAD),
        (None, Some(notice)) => (notice.to_string(), theme::CAUTION),
        (None, None) => (case.note.clone(), theme::FAINT),
    };
    Line::styled(format!(" {}", text::one_line(&words)), style)
}

fn run_remark(console: &Console) -> Line<'static> {
    let (words, style) = match (&console.warning, &console.ending) {
        (_, None) if console.is_stopping => {
            ("stopping; Ctrl-C leaves without waiting", theme::CAUTION)
        }
        (Some(warning), _) => (warning.as_str(), theme::CAUTION),
        (None, Some(ending)) => (ending.as_str(), theme::STRONG),
        (None, None) if let Some(camera) = console.cameras.first() => {
            (camera.as_str(), theme::FAINT)
        }
        (None, None) => (console.header.readings.get(1).map_or("", String::as_str), theme::FAINT),
    };
    Line::styled(format!(" {}", text::one_line(words)), style)
}
