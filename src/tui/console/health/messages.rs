//! Draws the rate of each message.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::Health;
use crate::tui::theme;
use crate::tui::widgets;

const RATE_WIDTH: usize = 6;

pub fn render_rates(frame: &mut Frame, area: Rect, health: &Health) {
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
