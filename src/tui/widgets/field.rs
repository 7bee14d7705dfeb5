//! One line of text being edited, with readline's keys.

use crossterm::event::KeyEvent;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Span;
use ratatui_textarea::{DataCursor, TextArea};

use crate::text;
use crate::tui::{keys, theme};

#[derive(Clone, Debug)]
pub struct Field(Box<TextArea<'static>>);

impl Default for Field {
    fn default() -> Self {
        let mut area = TextArea::default();
        area.set_cursor_line_style(theme::PLAIN);
        area.set_selection_style(theme::CHOSEN);
        Self(Box::new(area))
    }
}

impl Field {
    pub fn holding(text: &str) -> Self {
        let mut field = Self::default();
        field.insert(text);
        field
    }

    /// Shown for as long as nothing is typed.
    #[must_use]
    pub fn suggesting(mut self, text: &str) -> Self {
        self.0.set_placeholder_text(text::one_line(text));
        self.0.set_placeholder_style(theme::FAINT);
        self
    }

    pub fn text(&self) -> &str {
        self.0.lines().first().map_or("", String::as_str)
    }

    pub fn before_cursor(&self) -> String {
        let DataCursor(_, column) = self.0.cursor();
        self.text().chars().take(column).collect()
    }

    pub fn insert(&mut self, text: &str) {
        self.0.insert_str(text::plain(text).replace(['\n', '\t'], " "));
    }

    /// Replaces this many characters before the cursor.
    pub fn replace_last(&mut self, count: usize, text: &str) {
        for _ in 0..count {
            self.0.delete_char();
        }
        self.insert(text);
    }

    pub fn press(&mut self, key: KeyEvent) {
        match keys::name(key).as_str() {
            "Ctrl-U" => self.0.delete_line_by_head(),
            _ => self.0.input(key),
        };
        if self.0.lines().len() > 1 {
            self.0.delete_newline();
        }
    }

    pub fn render(&self, frame: &mut Frame, area: Rect, label: Span) {
        let widths = [Constraint::Length(label.width() as u16), Constraint::Fill(1)];
        let [left, right] = Layout::horizontal(widths).areas(area);
        frame.render_widget(label, left);
        if !right.is_empty() {
            frame.render_widget(&*self.0, right);
        }
    }
}
