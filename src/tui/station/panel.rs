//! The open question. It has a place of its own, so that it never hides a verdict.

use crossterm::event::KeyEvent;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line as Row, Span};
use ratatui::widgets::Paragraph;

use crate::model::{Prompt, PromptKind};
use crate::station::{Question, Station};
use crate::text;
use crate::tui::widgets::{self, Field};
use crate::tui::{keys, theme};

/// Its frame and padding.
const BORDER: u16 = 4;

#[derive(Debug, Default)]
pub(super) struct Panel {
    question: Option<Question>,
    field: Field,
    objection: Option<String>,
}

impl Panel {
    /// What was typed for one board never goes to another.
    pub fn follow(&mut self, question: Option<&Question>) {
        if self.question.as_ref() != question {
            *self = Self { question: question.cloned(), ..Self::default() };
        }
    }

    pub fn slot(&self) -> Option<usize> {
        self.question.as_ref().map(|question| question.slot)
    }

    pub fn press(&mut self, key: KeyEvent) {
        if keys::name(key) != "Tab" {
            self.field.press(key);
        }
    }

    /// Some scanners paste, with the line's end.
    pub fn paste(&mut self, text: &str, station: &mut Station) {
        self.field.insert(text.trim());
        if text.ends_with(['\r', '\n']) {
            self.answer(station);
        }
    }

    /// A bare Enter answers nothing: a scanner may end its line twice.
    pub fn answer(&mut self, station: &mut Station) {
        let typed = std::mem::take(&mut self.field).text().trim().to_owned();
        let needs_none =
            self.question.as_ref().is_some_and(|it| it.prompt.kind == PromptKind::Continue);
        if needs_none || !typed.is_empty() {
            self.objection = station.answer(Some(typed)).err();
        }
    }

    pub fn height(&self, width: u16) -> u16 {
        self.question.as_ref().map_or(0, |it| self.rows(&it.prompt, width).len() as u16 + 3)
    }

    fn rows(&self, prompt: &Prompt, width: u16) -> Vec<Row<'static>> {
        let wrapped =
            |text: &str, style| widgets::wrapped(text, width.saturating_sub(BORDER), style);
        let mut rows = wrapped(prompt.body.trim_end(), theme::PLAIN);
        if let PromptKind::Menu(entries) = &prompt.kind {
            let entry = |(number, entry)| wrapped(&format!("{number}  {entry}"), theme::PLAIN);
            rows.extend((1..).zip(entries).flat_map(entry));
        }
        rows.extend(self.objection.iter().flat_map(|objection| wrapped(objection, theme::BAD)));
        rows
    }

    pub fn render(&self, frame: &mut Frame, area: Rect) {
        let Some(Question { prompt, .. }) = &self.question else { return };
        let (label, style) = match &prompt.kind {
            PromptKind::Word(word) => {
                (format!("Type '{}' to go ahead: ", text::one_line(word)), theme::BAD)
            }
            PromptKind::YesNo => ("y or n: ".to_owned(), theme::CAUTION),
            PromptKind::Continue => ("Press Enter ".to_owned(), theme::ACCENT),
            PromptKind::Menu(_) | PromptKind::Text { .. } => ("> ".to_owned(), theme::ACCENT),
        };
        let inside =
            widgets::framed(frame, area, widgets::pane(&prompt.title, true).border_style(style));
        let [body, answer] =
            Layout::vertical([Constraint::Fill(1), Constraint::Length(1)]).areas(inside);
        frame.render_widget(Paragraph::new(self.rows(prompt, area.width)), body);
        self.field.render(frame, answer, Span::styled(label, style));
    }
}
