//! The fields that are plotted, with their last half minute.

use std::collections::BTreeMap;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;

use crate::jobs::watch::Signal;
use crate::text;
use crate::tui::theme;
use crate::tui::widgets::chart::{self, Trace};
use crate::tui::widgets::{self, format};

/// Three axes of four IMUs.
pub const MAX_SIGNALS: usize = 12;
const EMPTY: &str = "Enter opens a topic, and space plots one of its fields.";

#[derive(Debug, Default)]
pub struct Plot {
    traces: Vec<(Signal, String, Trace)>,
    pub is_paused: bool,
}

impl Plot {
    pub fn signals(&self) -> impl Iterator<Item = &Signal> {
        self.traces.iter().map(|(signal, ..)| signal)
    }

    /// Whether there was room.
    pub fn add(&mut self, signal: Signal) -> bool {
        let has_room = self.traces.len() < MAX_SIGNALS;
        if has_room && !self.signals().any(|old| *old == signal) {
            let name = signal.to_string();
            self.traces.push((signal, name, Trace::default()));
        }
        has_room
    }

    pub fn remove(&mut self, signals: &[Signal]) {
        self.traces.retain(|(signal, ..)| !signals.contains(signal));
    }

    pub fn point(&mut self, series: &str, t: f64, value: f64) {
        if let Some((.., trace)) =
            self.traces.iter_mut().find(|(_, name, _)| name == series && !self.is_paused)
        {
            trace.add(t, value);
        }
    }

    /// A row for each moment at which any field has a value. `None` if none has any.
    pub fn csv(&self) -> Option<String> {
        let mut rows = BTreeMap::new();
        for (column, (.., trace)) in self.traces.iter().enumerate() {
            for (t, value) in trace.points() {
                let row = rows
                    .entry((t * 1e6).round() as u64)
                    .or_insert_with(|| vec![String::new(); self.traces.len()]);
                *row.get_mut(column)? = (value as f32).to_string();
            }
        }
        rows.first_key_value()?;
        let mut table = csv::Writer::from_writer(Vec::new());
        let names = self.traces.iter().map(|(_, name, _)| text::inert(name));
        table.write_record(["timestamp".to_owned()].into_iter().chain(names)).ok()?;
        for (time_us, row) in rows {
            table.write_record([time_us.to_string()].into_iter().chain(row)).ok()?;
        }
        String::from_utf8(table.into_inner().ok()?).ok()
    }

    pub fn render(&self, frame: &mut Frame, area: Rect) {
        let mut block = widgets::pane("Plot", false);
        if self.is_paused {
            block = block.title(widgets::aside("paused", theme::CAUTION));
        }
        let inner = widgets::framed(frame, area, block);
        if self.traces.is_empty() {
            return frame.render_widget(
                Paragraph::new(widgets::wrapped(EMPTY, inner.width, theme::FAINT)),
                inner,
            );
        }
        let heights = [Constraint::Fill(1), Constraint::Length(self.traces.len() as u16)];
        let [above, legend] = Layout::vertical(heights).areas(inner);
        let styled = self.traces.iter().zip(theme::TRACES.into_iter().cycle());
        let traces: Vec<_> = styled.clone().map(|((.., trace), style)| (trace, style)).collect();
        let now =
            traces.iter().filter_map(|(trace, _)| trace.last()).map(|(t, _)| t).fold(0.0, f64::max);
        chart::render(frame, above, &traces, now);
        let rows = styled.map(|((_, name, trace), style)| {
            let value = trace.last().map_or("-".to_owned(), |(_, value)| format::number(value));
            Line::from(vec![
                Span::styled(format!("━ {value:>9} "), style),
                Span::raw(ending(
                    &text::one_line(name),
                    usize::from(legend.width).saturating_sub(12),
                )),
            ])
        });
        frame.render_widget(Paragraph::new(rows.collect::<Vec<_>>()), legend);
    }
}

/// A signal's name ends in its instance and its field, which tell it from the others.
fn ending(name: &str, width: usize) -> String {
    match name.chars().count().saturating_sub(width) {
        0 => name.to_owned(),
        over => ['…'].into_iter().chain(name.chars().skip(over + 1)).collect(),
    }
}
