//! Draws the rate of each message, and the board's status texts.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;

use super::{Health, StatusText};
use crate::tui::theme;
use crate::tui::widgets::{self, format};

const RATE_WIDTH: usize = 6;

/// The lower half of the links' own screen.
pub fn render_detail(frame: &mut Frame, left: Rect, right: Rect, health: &Health, now: f64) {
    if let Some(inspector) = &health.inspector {
        inspector.render(frame, left, right, now);
    } else {
        render_rates(frame, left, health);
        render_texts(frame, right, health);
    }
}

fn render_rates(frame: &mut Frame, area: Rect, health: &Health) {
    let block =
        widgets::pane("Messages", true).title(widgets::aside("Hz on each link", theme::FAINT));
    let inner = widgets::framed(frame, area, block);
    let width = usize::from(inner.width).saturating_sub(RATE_WIDTH * health.links.len());
    let row = |(name, id): &(String, u32)| {
        let rates = health.links.iter().map(|link| match link.sample.rates.messages.get(id) {
            Some(hertz) if *hertz > 0.0 => Span::raw(format!("{hertz:RATE_WIDTH$.1}")),
            _ => Span::styled(format!("{:>RATE_WIDTH$}", "-"), theme::FAINT),
        });
        [Span::raw(format!("{name:width$.width$}"))].into_iter().chain(rates).collect()
    };
    widgets::list(frame, inner, health.messages.iter().map(row).collect(), health.cursor, true);
}

pub fn render_texts(frame: &mut Frame, area: Rect, health: &Health) {
    let inner = widgets::framed(frame, area, widgets::pane("Status texts", false));
    let newest =
        health.texts.iter().rev().flat_map(|text| lines(text, inner.width).into_iter().rev());
    let mut shown: Vec<_> = newest.take(inner.height.into()).collect();
    shown.reverse();
    shown.extend(shown.is_empty().then(|| Line::styled("The board has sent none.", theme::FAINT)));
    frame.render_widget(Paragraph::new(shown), inner);
}

fn lines(StatusText { t, severity, text, .. }: &StatusText, width: u16) -> Vec<Line<'static>> {
    let (level, style) = match severity {
        0..=3 => ("ERROR ", theme::BAD),
        4 => ("WARN ", theme::CAUTION),
        _ => ("", theme::PLAIN),
    };
    let time = format!("{} ", format::clock(*t));
    let margins = [time.clone()].into_iter().chain(std::iter::repeat(" ".repeat(time.len())));
    let lines =
        widgets::wrapped(&format!("{level}{text}"), width.saturating_sub(time.len() as u16), style);
    let line = |(margin, line): (String, Line)| {
        Span::styled(margin, theme::FAINT) + Span::styled(line.to_string(), style)
    };
    margins.zip(lines).map(line).collect()
}
