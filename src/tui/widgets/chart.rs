//! Values over the last half minute.

use std::collections::VecDeque;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::symbols::Marker;
use ratatui::widgets::{Axis, Chart, Dataset, GraphType};

use super::format;
use crate::tui::theme;

const SPAN_SECONDS: f64 = 30.0;
const MAX_POINTS: usize = 15_000;

/// Seconds and values, oldest first.
#[derive(Clone, Debug, Default)]
pub struct Trace(VecDeque<(f64, f64)>);

impl Trace {
    /// A clock that has gone back is that of another boot.
    pub fn add(&mut self, t: f64, value: f64) {
        if self.last().is_some_and(|(last, _)| t < last - 1.0) {
            self.0.clear();
        }
        if value.is_finite() && self.last().is_none_or(|(last, _)| t > last) {
            self.0.push_back((t, value));
        }
        while self.0.len() > MAX_POINTS
            || self.0.front().is_some_and(|(old, _)| t - old > SPAN_SECONDS)
        {
            self.0.pop_front();
        }
    }

    pub fn last(&self) -> Option<(f64, f64)> {
        self.0.back().copied()
    }

    pub fn points(&self) -> impl Iterator<Item = (f64, f64)> {
        self.0.iter().copied()
    }
}

/// `now` is at the right-hand edge. The chart widens as the traces grow.
pub fn render(frame: &mut Frame, area: Rect, traces: &[(&Trace, Style)], now: f64) {
    let shown = |trace: &Trace| {
        let points = trace.points().map(|(t, value)| (t - now, value));
        points.filter(|(t, _)| *t >= -SPAN_SECONDS).collect::<Vec<_>>()
    };
    let lines: Vec<_> = traces.iter().map(|(trace, style)| (shown(trace), *style)).collect();
    let points = || lines.iter().flat_map(|(points, _)| points);
    let Some(low) = points().map(|(_, value)| *value).reduce(f64::min) else { return };
    let high = points().map(|(_, value)| *value).fold(low, f64::max);
    let margin = if high > low { ((high - low) / 20.0).max(0.001) } else { 1.0 };
    let (low, high) = (low - margin, high + margin);
    let span = (points().map(|(t, _)| -t).fold(1.0, f64::max) / 10.0).ceil() * 10.0;
    let datasets = lines.iter().map(|(points, style)| {
        Dataset::default()
            .marker(Marker::Braille)
            .graph_type(GraphType::Line)
            .style(*style)
            .data(points)
    });
    let times =
        Axis::default().bounds([-span, 0.0]).labels([format!("-{span}s"), "now".to_owned()]);
    let values = Axis::default()
        .bounds([low, high])
        .labels([low, low.midpoint(high), high].map(format::number));
    let chart = Chart::new(datasets.collect()).x_axis(times.style(theme::FAINT));
    frame.render_widget(chart.y_axis(values.style(theme::FAINT)), area);
}
