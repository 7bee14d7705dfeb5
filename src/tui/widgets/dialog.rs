//! Any question, over the middle of the screen. It passes on what was typed and judges nothing.

use crossterm::event::KeyEvent;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Size};
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;

use super::{Field, Popup, big_text, list, wrapped};
use crate::model::{Prompt, PromptKind};
use crate::text;
use crate::tui::keys::{self, Hint};
use crate::tui::theme;

const WIDTH: u16 = 72;

#[derive(Clone, Debug)]
pub struct Dialog {
    prompt: Prompt,
    field: Field,
    entry: usize,
    headline: Option<&'static str>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    Typed(String),
    Dismissed,
}

impl Reply {
    pub fn typed(self) -> Option<String> {
        match self {
            Self::Typed(text) => Some(text),
            Self::Dismissed => None,
        }
    }
}

impl Dialog {
    pub fn new(prompt: Prompt) -> Self {
        let field = match &prompt.kind {
            PromptKind::Text { default } => Field::default().suggesting(default),
            _ => Field::default(),
        };
        Self { prompt, field, entry: 0, headline: None }
    }

    /// Puts a word above the question, in large letters.
    #[must_use]
    pub fn under(self, headline: Option<&'static str>) -> Self {
        Self { headline, ..self }
    }

    pub fn paste(&mut self, text: &str) {
        self.field.insert(text.trim());
    }

    /// The reply, once there is one.
    pub fn press(&mut self, key: KeyEvent) -> Option<Reply> {
        let name = keys::name(key);
        let typed = |text: &str| Some(Reply::Typed(text.to_owned()));
        match (&self.prompt.kind, name.as_str()) {
            (_, "Esc") | (PromptKind::Menu(_), "q") => return Some(Reply::Dismissed),
            (PromptKind::YesNo, "y" | "Y") => return typed("y"),
            (PromptKind::YesNo, "n" | "N") => return typed("n"),
            (PromptKind::YesNo, _) => {}
            (PromptKind::Menu(_), "Enter") => return typed(&(self.entry + 1).to_string()),
            (PromptKind::Menu(entries), _) => {
                let numbered = name.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
                let stepped = keys::action(keys::STEPS, key);
                let entry = stepped.map(|step| step.from(self.entry, entries.len())).or(numbered);
                self.entry = entry.filter(|&entry| entry < entries.len()).unwrap_or(self.entry);
            }
            (_, "Enter") => return typed(self.field.text()),
            _ => self.field.press(key),
        }
        None
    }

    pub fn render(&self, frame: &mut Frame) {
        let Prompt { title, body, kind } = &self.prompt;
        let (style, hints, answer_height): (_, &[Hint], _) = match kind {
            PromptKind::Word(_) => (theme::BAD, &[("Enter", "answer"), ("Esc", "decline")], 1),
            PromptKind::YesNo => (theme::CAUTION, &[("y", "yes"), ("n", "no")], 0),
            PromptKind::Continue => (theme::ACCENT, &[("Enter", "go on"), ("Esc", "skip")], 0),
            PromptKind::Text { .. } => {
                (theme::ACCENT, &[("Enter", "accept"), ("Esc", "cancel")], 1)
            }
            PromptKind::Menu(entries) => (
                theme::ACCENT,
                &[("↑↓", "choose"), ("Enter", "accept"), ("Esc", "cancel")],
                entries.len() as u16,
            ),
        };
        let popup = Popup { title, style, hints, width: WIDTH };
        let width = popup.room(frame.area());
        let headline = self.headline.into_iter().flat_map(|word| {
            big_text(word, Size::new(width, 4)).into_iter().chain([Line::default()])
        });
        let headline = headline.map(|line| line.style(theme::CAUTION).centered());
        let body: Vec<_> = headline.chain(wrapped(body.trim_end(), width, theme::PLAIN)).collect();
        let gap = answer_height.min(1);
        let area = popup.open(frame, body.len() + usize::from(gap) + usize::from(answer_height));
        let heights = [Constraint::Fill(1), Constraint::Length(answer_height)];
        let [above, answer] = Layout::vertical(heights).spacing(gap).areas(area);
        frame.render_widget(Paragraph::new(body), above);
        match kind {
            PromptKind::Word(word) => {
                let label = format!("Type '{}' to go ahead: ", text::one_line(word));
                self.field.render(frame, answer, Span::styled(label, theme::STRONG));
            }
            PromptKind::Text { .. } => {
                self.field.render(frame, answer, Span::styled("> ", theme::ACCENT));
            }
            PromptKind::Menu(entries) => {
                let row = |(number, entry): (usize, &String)| {
                    Line::raw(format!(" {number}  {}", text::one_line(entry)))
                };
                list(frame, answer, (1..).zip(entries).map(row).collect(), self.entry, true);
            }
            PromptKind::YesNo | PromptKind::Continue => {}
        }
    }
}
