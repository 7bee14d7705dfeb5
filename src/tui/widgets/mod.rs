//! The parts that screens are made of.

mod big_text;
pub mod chart;
mod dialog;
mod field;
pub mod format;
mod pager;
mod search;

use ratatui::Frame;
use ratatui::layout::{Constraint, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{
    Block, BorderType, Clear, Padding, Paragraph, Scrollbar, ScrollbarOrientation, ScrollbarState,
};

pub use self::big_text::big_text;
pub use self::dialog::{Dialog, Reply};
pub use self::field::Field;
pub use self::pager::Pager;
pub use self::search::Search;
use super::keys::{self, Hint};
use super::theme;
use crate::model::Progress;
use crate::text;

/// The frame of a pane.
pub fn pane(title: &str, has_focus: bool) -> Block<'static> {
    let title = text::one_line(title);
    let (border, title) = if has_focus {
        (theme::ACCENT, theme::badge(&title, theme::ACCENT))
    } else {
        (theme::FAINT, Span::styled(format!(" {title} "), theme::STRONG.not_dim()))
    };
    let block = Block::bordered().border_type(BorderType::Rounded).border_style(border);
    block.title(title).padding(Padding::horizontal(1))
}

/// A remark for the right-hand end of a pane's frame.
pub fn aside(remark: &str, style: Style) -> Line<'static> {
    let style = Style::new().not_dim().patch(style);
    Line::from(Span::styled(format!(" {remark} "), style)).right_aligned()
}

/// Draws a frame, and gives the room inside it.
pub fn framed(frame: &mut Frame, area: Rect, block: Block) -> Rect {
    let inner = block.inner(area);
    frame.render_widget(block, area);
    inner
}

/// A box over the middle of the screen.
#[derive(Clone, Copy, Debug)]
pub struct Popup<'a> {
    pub title: &'a str,
    pub style: Style,
    pub hints: &'a [Hint],
    /// The most that its contents want.
    pub width: u16,
}

impl Popup<'_> {
    const MARGIN: Margin = Margin::new(3, 2);

    /// The width that its contents get.
    pub fn room(&self, screen: Rect) -> u16 {
        self.width.min(screen.inner(Self::MARGIN).width)
    }

    /// The room for contents of this height.
    pub fn inside(&self, screen: Rect, height: usize) -> Rect {
        let height = Constraint::Length(height.try_into().unwrap_or(u16::MAX));
        screen.inner(Self::MARGIN).centered(Constraint::Length(self.width), height)
    }

    /// Draws the box, dims all else, and gives the room inside it.
    pub fn open(&self, frame: &mut Frame, height: usize) -> Rect {
        let inside = self.inside(frame.area(), height);
        let area = inside.outer(Self::MARGIN).intersection(frame.area());
        let block = Block::bordered()
            .border_type(BorderType::Thick)
            .border_style(self.style)
            .title(theme::badge(&text::one_line(self.title), self.style))
            .title_bottom(keys::hint_line(self.hints, &[], inside.width).centered());
        let screen = frame.area();
        frame.buffer_mut().set_style(screen, theme::FAINT.not_bold());
        frame.render_widget(Clear, area);
        frame.render_widget(block, area);
        inside
    }
}

/// Anyone's text, made harmless and wrapped.
pub fn wrapped(text: &str, width: u16, style: Style) -> Vec<Line<'static>> {
    let text = text::plain(text).replace('\t', "    ");
    let lines = textwrap::wrap(&text, usize::from(width.max(1)));
    lines.into_iter().map(|line| Line::styled(line.into_owned(), style)).collect()
}

/// As many of the parts, from the first, as fit whole.
pub fn fitting<'a>(parts: impl IntoIterator<Item = Line<'a>>, mut width: usize) -> Line<'a> {
    let fits = |part: &Line| width.checked_sub(part.width()).map(|left| width = left).is_some();
    parts.into_iter().take_while(fits).flatten().collect()
}

/// The first of `count` rows to show, so that the `cursor` is in sight.
pub fn window(cursor: usize, count: usize, height: u16) -> usize {
    let height = usize::from(height);
    cursor.saturating_sub(height / 2).min(count.saturating_sub(height))
}

/// Rows with a pointer at the `cursor`, inside a frame whose padding is one column.
pub fn list(frame: &mut Frame, area: Rect, rows: Vec<Line>, cursor: usize, is_active: bool) {
    let count = rows.len();
    let first = window(cursor, rows.len(), area.height);
    let shown: Vec<_> = rows.into_iter().skip(first).take(area.height.into()).collect();
    frame.render_widget(Paragraph::new(shown), area);
    if let Some(row) = area.rows().nth(cursor.saturating_sub(first)).filter(|_| cursor < count) {
        let pointer = Rect { x: row.x.saturating_sub(1), width: 1, ..row };
        frame.render_widget(Span::styled("›", theme::ACCENT.patch(theme::STRONG)), pointer);
        if is_active {
            frame.buffer_mut().set_style(row, theme::STRONG.not_dim());
        }
    }
    scrollbar(frame, area.outer(Margin::new(2, 0)), first, count);
}

/// Marks the right-hand edge of `area` if its rows, from `first`, are not all of `count`.
pub fn scrollbar(frame: &mut Frame, area: Rect, first: usize, count: usize) {
    let area = area.intersection(frame.area());
    let height = usize::from(area.height);
    if count > height && !area.is_empty() {
        let mut state =
            ScrollbarState::new(count - height + 1).position(first).viewport_content_length(height);
        let bar = Scrollbar::new(ScrollbarOrientation::VerticalRight).thumb_symbol("█");
        let bar = bar.begin_symbol(None).end_symbol(None).track_symbol(None);
        frame.render_stateful_widget(bar, area, &mut state);
    }
}

/// How far a job has got. A long label loses whole words, since half a count would mislead.
pub fn progress(Progress { label, fraction }: &Progress, width: usize) -> Line<'static> {
    let bar = fraction.map(|done| bar(done, (width / 3).min(24), theme::ACCENT));
    let mut line: Line =
        bar.into_iter().flat_map(|[done, left]| [done, left, Span::raw(" ")]).collect();
    let room = width.saturating_sub(line.width()).try_into().unwrap_or(u16::MAX);
    line.extend(wrapped(&text::one_line(label), room, Style::new()).into_iter().take(1).flatten());
    line
}

/// A bar that is `fraction` full.
pub fn bar(fraction: f64, width: usize, style: Style) -> [Span<'static>; 2] {
    let full = ((fraction * width as f64).round() as usize).min(width);
    [Span::styled("━".repeat(full), style), Span::styled("─".repeat(width - full), theme::FAINT)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_is_shown_whole_or_not_at_all() {
        let job = Progress { label: "link2 item 586/4400".into(), fraction: Some(0.0) };
        assert_eq!(progress(&job, 30).to_string(), "────────── link2 item 586/4400");
        assert_eq!(progress(&job, 28).to_string(), "───────── link2 item");
    }
}
