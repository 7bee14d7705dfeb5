//! A text to read, over the screen.

use crossterm::event::KeyEvent;
use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::Paragraph;

use super::{Popup, scrollbar, wrapped};
use crate::tui::keys::{self, Hint, Step};
use crate::tui::theme;

const MIN_WIDTH: usize = 40;
const MAX_WIDTH: usize = 132;

#[derive(Clone, Debug)]
pub struct Pager {
    title: String,
    style: Style,
    lines: Vec<Line<'static>>,
    first: usize,
    pub hints: &'static [Hint],
}

impl Pager {
    pub fn new(title: &str, style: Style, lines: Vec<Line<'static>>) -> Self {
        Self {
            title: title.to_owned(),
            style,
            lines,
            first: 0,
            hints: &[("↑↓", "scroll"), ("Esc", "close")],
        }
    }

    /// Adds anyone's text, wrapped to the screen as it is now.
    pub fn append(&mut self, text: &str, style: Style, screen: Rect) {
        let widest = Popup { width: MAX_WIDTH as u16, ..self.popup() };
        self.lines.extend(wrapped(text, widest.room(screen), style));
    }

    pub fn scroll(&mut self, step: Step, screen: Rect) {
        let height = self.popup().inside(screen, self.lines.len()).height;
        self.first = step.from(self.first, self.lines.len().saturating_sub(height.into()) + 1);
    }

    /// Whether it stays open.
    pub fn press(&mut self, key: KeyEvent, screen: Rect) -> bool {
        if let Some(step) = keys::action(keys::STEPS, key) {
            self.scroll(step, screen);
        }
        !matches!(keys::name(key).as_str(), "Esc" | "Enter" | "q" | "?" | "F1")
    }

    pub fn render(&self, frame: &mut Frame) {
        let area = self.popup().open(frame, self.lines.len());
        let shown = self.lines.iter().skip(self.first).take(area.height.into());
        let shown = Paragraph::new(shown.cloned().collect::<Vec<_>>());
        frame.render_widget(shown.style(theme::PLAIN), area);
        scrollbar(frame, area.outer(Margin::new(3, 0)), self.first, self.lines.len());
    }

    fn popup(&self) -> Popup<'_> {
        let widest = self.lines.iter().map(Line::width).fold(MIN_WIDTH, usize::max);

        let width = widest.min(MAX_WIDTH) as u16;
        Popup { title: &self.title, style: self.style, hints: self.hints, width }
    }
}
