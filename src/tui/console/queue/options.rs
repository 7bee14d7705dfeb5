//! A form for one test's options, made from its flags.

use clap::Arg;
use crossterm::event::KeyEvent;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Clear, Paragraph};

use super::Selection;
use crate::harness::PlannedTest;
use crate::text;
use crate::tui::keys::{self, Hint};
use crate::tui::theme;
use crate::tui::widgets::{self, Field, Popup};

const WIDTH: u16 = 64;
const HELP_HEIGHT: u16 = 4;

#[derive(Clone, Debug)]
pub struct OptionsForm {
    /// The test's place in the queue.
    pub row: usize,
    pub test: PlannedTest,
    options: Vec<Arg>,
    cursor: usize,
    editing: Option<Field>,
    refusal: Option<String>,
    /// The run that waits for an option, and whether it repeats.
    run: Option<(Selection, bool)>,
}

fn name(option: &Arg) -> &str {
    option.get_long().unwrap_or_default()
}

impl OptionsForm {
    pub fn new(row: usize, test: PlannedTest) -> Self {
        let options = test.kind.command().get_arguments().cloned().collect();
        Self { row, test, options, cursor: 0, editing: None, refusal: None, run: None }
    }

    /// Opens at the option without which the test cannot run.
    pub fn before_run(mut self, selection: Selection, repeats: bool) -> Self {
        self.run = Some((selection, repeats));
        let is_unset = |option: &Arg| option.is_required_set() && self.value(option).is_empty();
        self.cursor = self.options.iter().position(is_unset).unwrap_or(0);
        self.refusal = Some("The test cannot run until this is set.".to_owned());
        self.editing = Some(Field::default());
        self
    }

    /// The run that was waiting, once it can start.
    pub fn awaited_run(&self) -> Option<(Selection, bool)> {
        self.run.filter(|_| self.test.job().is_ok())
    }

    pub fn paste(&mut self, text: &str) {
        self.editing.get_or_insert_default().insert(text.trim());
    }

    /// Whether it stays open.
    pub fn press(&mut self, key: KeyEvent) -> bool {
        let (Some(option), pressed) = (self.options.get(self.cursor).cloned(), keys::name(key))
        else {
            return false;
        };
        self.refusal = None;
        match (self.editing.take(), pressed.as_str()) {
            (Some(field), "Enter") => self.set(&option, field),
            (Some(_), "Esc") => {}
            (Some(mut field), _) => {
                field.press(key);
                self.editing = Some(field);
            }
            (None, "Esc" | "q" | "o") => return false,
            (None, "Delete" | "Backspace") => self.test.unset(name(&option)),
            (None, "Enter" | "space") if !option.get_action().takes_values() => {
                self.set(&option, Field::holding(&(self.value(&option) != "true").to_string()));
            }
            (None, "Enter") => {
                self.editing = Some(Field::default().suggesting(&self.value(&option)));
            }
            (None, digit) if digit.parse::<u8>().is_ok() && option.get_action().takes_values() => {
                self.paste(digit);
            }
            (None, _) => {
                let step = keys::action(keys::STEPS, key);
                self.cursor =
                    step.map_or(self.cursor, |step| step.from(self.cursor, self.options.len()));
            }
        }
        true
    }

    fn set(&mut self, option: &Arg, field: Field) {
        if !field.text().trim().is_empty()
            && let Err(refusal) = self.test.set(name(option), field.text())
        {
            (self.refusal, self.editing) = (Some(refusal.to_string()), Some(field));
        }
    }

    fn value(&self, option: &Arg) -> String {
        let defaults: Vec<_> =
            option.get_default_values().iter().map(|value| value.to_string_lossy()).collect();
        let default = if option.get_action().takes_values() {
            defaults.join(",")
        } else {
            "false".to_owned()
        };
        self.test.settings().get(name(option)).cloned().unwrap_or(default)
    }

    pub fn render(&self, frame: &mut Frame) {
        let hints: &[Hint] = match self.editing {
            Some(_) => &[("Enter", "accept"), ("Esc", "cancel")],
            None => &[("↑↓", "choose"), ("Enter", "change"), ("Del", "default"), ("Esc", "done")],
        };
        let title = format!("Options of {}", self.test.kind.name());
        let popup = Popup { title: &title, style: theme::ACCENT, hints, width: WIDTH };
        let area = popup.open(frame, self.options.len() + usize::from(HELP_HEIGHT) + 1);
        let heights = [Constraint::Fill(1), Constraint::Length(HELP_HEIGHT)];
        let [list, help] = Layout::vertical(heights).spacing(1).areas(area);

        let width = self.options.iter().map(|option| name(option).len()).max().unwrap_or(0);
        let label = |option| Span::raw(format!(" {:width$}  ", name(option)));
        let row = |option| {
            let value = text::one_line(&self.value(option));
            let is_set = self.test.settings().contains_key(name(option));
            let value = if is_set {
                Span::styled(format!("{value} (set)"), theme::ACCENT)
            } else {
                Span::raw(value)
            };
            label(option) + value
        };
        widgets::list(frame, list, self.options.iter().map(row).collect(), self.cursor, true);

        let Some(option) = self.options.get(self.cursor) else {
            return frame.render_widget(Line::raw("This test has no options."), help);
        };
        if let Some(field) = &self.editing {
            let first = widgets::window(self.cursor, self.options.len(), list.height);
            let row: Rect = list.rows().nth(self.cursor - first).unwrap_or_default();
            frame.render_widget(Clear, row);
            field.render(frame, row, label(option).style(theme::STRONG));
        }
        let about = option.get_help().map(ToString::to_string).unwrap_or_default();
        let refusal = self
            .refusal
            .iter()
            .flat_map(|refusal| widgets::wrapped(refusal, help.width, theme::BAD));
        let lines: Vec<_> =
            refusal.chain(widgets::wrapped(&about, help.width, theme::PLAIN)).collect();
        frame.render_widget(Paragraph::new(lines), help);
    }
}
