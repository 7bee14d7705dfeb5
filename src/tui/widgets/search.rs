//! The words that a long list is narrowed by, and the cursor in what is left.

use crossterm::event::KeyEvent;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::Field;
use crate::tui::{keys, theme};

#[derive(Clone, Debug, Default)]
pub struct Search {
    field: Field,
    is_typing: bool,
    pub cursor: usize,
}

impl Search {
    pub fn words(&self) -> &str {
        self.field.text()
    }

    pub fn is_typing(&self) -> bool {
        self.is_typing
    }

    pub fn paste(&mut self, text: &str) {
        self.field.insert(text.trim());
        self.cursor = 0;
    }

    /// Whether the key was for this, in a list of `count` rows. `/` starts the typing, and Esc
    /// drops the words.
    pub fn press(&mut self, key: KeyEvent, count: usize) -> bool {
        let name = keys::name(key);
        let is_letter = self.is_typing && matches!(name.as_str(), "j" | "k");
        match (name.as_str(), keys::action(keys::STEPS, key).filter(|_| !is_letter)) {
            (_, Some(step)) => {
                (self.cursor, self.is_typing) = (step.from(self.cursor, count), false);
            }
            ("Esc", _) if self.is_typing || !self.words().is_empty() => *self = Self::default(),
            ("Enter", _) if self.is_typing => self.is_typing = false,
            _ if self.is_typing => {
                self.field.press(key);
                self.cursor = 0;
            }
            ("/", _) => *self = Self { is_typing: true, ..Self::default() },
            _ => return false,
        }
        true
    }

    pub fn render(&self, frame: &mut Frame, row: Rect) {
        match self.words() {
            _ if self.is_typing => self.field.render(frame, row, Span::styled("/ ", theme::ACCENT)),
            "" => frame.render_widget(Span::styled("/ searches", theme::FAINT), row),
            words => frame.render_widget(Span::styled(format!("/ {words}"), theme::ACCENT), row),
        }
    }
}
