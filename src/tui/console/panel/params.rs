//! Searches the board's parameters, and changes one.

use std::collections::BTreeMap;

use crossterm::event::KeyEvent;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;

use super::Pressed;
use crate::board::metadata::ParamInfo;
use crate::engine::{Command, ParamList};
use crate::jobs::params::{Set, value_like};
use crate::model::{BenchError, EventKind, Exit};
use crate::protocol::params::{MAX_NAME_BYTES, Value};
use crate::text;
use crate::tui::console::effect::{Effect, Outbox};
use crate::tui::keys::{self, Binding, Hint};
use crate::tui::theme;
use crate::tui::widgets::{self, Field, Search};

const DETAIL_ROWS: u16 = 5;

#[derive(Clone, Copy, Debug)]
pub enum Action {
    Close,
    Edit,
    Read,
    OnlyChanged,
    Refresh,
}

pub const KEYS: &[Binding<Action>] = &[
    ("Esc P", Action::Close, "back", "drop the search, or go back"),
    ("Enter", Action::Edit, "change", "change this parameter, and save it"),
    ("c", Action::OnlyChanged, "changed", "show only those that differ from default (*)"),
    ("i →", Action::Read, "read", "read all about this parameter"),
    ("r", Action::Refresh, "refresh", "read the values again"),
];

#[derive(Debug, Default)]
pub struct ParamsView {
    list: Option<Result<ParamList, BenchError>>,
    /// Where each one is in the metadata.
    places: BTreeMap<String, usize>,
    /// The names that fit the search.
    found: Vec<String>,
    search: Search,
    only_changed: bool,
    edit: Option<Edit>,
    /// The engine is writing this.
    setting: Option<(String, Value)>,
}

#[derive(Debug, Default)]
struct Edit {
    field: Field,
    objection: Option<String>,
    /// The operator has been told that this value is out of range.
    is_warned: bool,
}

impl ParamsView {
    pub fn open(outbox: &mut Outbox) -> Self {
        outbox.push(Effect::ListParams);
        Self::default()
    }

    pub fn listed(&mut self, list: Result<ParamList, BenchError>) {
        let table = list.iter().flat_map(|list| list.table.iter().flat_map(|table| table.iter()));
        self.places =
            table.enumerate().map(|(place, (name, _))| (name.to_owned(), place)).collect();
        self.list = Some(list);
        self.narrow();
    }

    pub fn hints(&self) -> Vec<Hint> {
        match self.edit {
            Some(_) => vec![("Enter", "set"), ("Esc", "cancel")],
            None if self.search.is_typing() => vec![("Enter", "done"), ("Esc", "cancel")],
            None => [vec![("/", "search")], keys::hints(KEYS)].concat(),
        }
    }

    pub fn paste(&mut self, text: &str) {
        if let Some(edit) = &mut self.edit {
            edit.field.insert(text.trim());
            edit.is_warned = false;
        } else {
            self.search.paste(text);
            self.narrow();
        }
    }

    fn entry(&self, name: &str) -> Option<(Value, Option<&ParamInfo>)> {
        let list = self.list.as_ref()?.as_ref().ok()?;
        let info =
            self.places.get(name).and_then(|place| list.table.as_ref().ok()?.iter().nth(*place));
        Some((*list.values.get(name)?, info.map(|(_, info)| info)))
    }

    fn chosen(&self) -> Option<(&str, Value, Option<&ParamInfo>)> {
        let name = self.found.get(self.search.cursor)?;
        self.entry(name).map(|(value, info)| (name.as_str(), value, info))
    }

    fn narrow(&mut self) {
        let fits = |name: &&String| {
            self.entry(name).is_some_and(|(value, info)| {
                (!self.only_changed || info.is_some_and(|info| info.differs_from_default(value)))
                    && ParamInfo::is_found(name, info, self.search.words())
            })
        };
        let names = self.list.iter().flatten().flat_map(|list| list.values.keys());
        self.found = names.filter(fits).cloned().collect();
        self.search.cursor = self.search.cursor.min(self.found.len().saturating_sub(1));
    }

    pub fn press(&mut self, key: KeyEvent, outbox: &mut Outbox) -> Pressed {
        if self.setting.is_some() {
            return Pressed::Taken;
        }
        if let Some(edit) = self.edit.take() {
            self.edit = self.press_in(edit, key, outbox);
            return Pressed::Taken;
        }
        let words = self.search.words().to_owned();
        if self.search.press(key, self.found.len()) {
            if self.search.words() != words {
                self.narrow();
            }
            return Pressed::Taken;
        }
        match (keys::action(KEYS, key), self.chosen()) {
            (None, _) => return Pressed::Passed,
            (Some(Action::Close), _) => return Pressed::Close,
            (Some(Action::Read), Some((name, ..))) => {
                return Pressed::Read(name.to_owned(), self.detail().join("\n"));
            }
            (Some(Action::Edit), Some((_, value, _))) => {
                self.edit = Some(Edit {
                    field: Field::default().suggesting(&value.to_string()),
                    ..Edit::default()
                });
            }
            (Some(Action::OnlyChanged), _) if self.places.is_empty() => {
                outbox.say(
                    "The defaults are not known. `param show -c` in the shell has the changes.",
                );
            }
            (Some(Action::OnlyChanged), _) => {
                self.only_changed = !self.only_changed;
                self.narrow();
            }
            (Some(Action::Refresh), _) => {
                self.list = None;
                outbox.push(Effect::ListParams);
            }
            (Some(Action::Read | Action::Edit), None) => {}
        }
        Pressed::Taken
    }

    /// Gives the edit back if it goes on.
    fn press_in(&mut self, mut edit: Edit, key: KeyEvent, outbox: &mut Outbox) -> Option<Edit> {
        let typed = edit.field.text().trim().to_owned();
        match keys::name(key).as_str() {
            "Esc" => return None,
            "Enter" if typed.is_empty() => return None,
            "Enter" => {}
            _ => {
                edit.field.press(key);
                return Some(Edit { field: edit.field, ..Edit::default() });
            }
        }
        let (name, held, info) = self.chosen()?;
        let Some(value) = value_like(held, name, &typed).ok().filter(|it| it.as_f64().is_finite())
        else {
            let kind = if matches!(held, Value::Int(_)) {
                "a whole number"
            } else {
                "a number such as 0.25"
            };
            return Some(Edit { objection: Some(format!("It takes {kind}.")), ..edit });
        };
        if let Some(objection) =
            info.and_then(|info| info.objection(value)).filter(|_| !edit.is_warned)
        {
            let objection = Some(format!("{objection}. Enter again sets it all the same."));
            return Some(Edit { objection, is_warned: true, ..edit });
        }
        let name = name.to_owned();
        outbox.command(Command::SetParam(Set {
            name: name.clone(),
            value: typed,
            force: edit.is_warned,
            allowed: None,
        }));
        self.setting = Some((name, value));
        None
    }

    pub fn follow(&mut self, event: &EventKind, outbox: &mut Outbox) -> bool {
        match event {
            _ if self.setting.is_none() => return false,
            EventKind::Check(check) if check.passed => outbox.say(&check.detail),
            EventKind::JobFinished { exit } => {
                if let (Some(set), Some(Ok(list)), Exit::Passed) =
                    (self.setting.take(), &mut self.list, exit)
                {
                    list.values.extend([set]);
                }
            }
            _ => return false,
        }
        true
    }

    fn detail(&self) -> Vec<String> {
        match (&self.list, self.chosen()) {
            (None, _) => vec![
                "Reading the parameters. Over a radio, the first time takes minutes.".to_owned(),
            ],
            (Some(Err(error)), _) => vec![format!("{error}. r tries again.")],
            (Some(Ok(ParamList { table: Err(cause), .. })), _) => {
                vec![format!("There are no descriptions, ranges or defaults, since {cause}.")]
            }
            (_, Some((.., info))) => info.map(ParamInfo::describe).unwrap_or_default(),
            (_, None) => vec!["No parameter fits.".to_owned()],
        }
    }

    pub fn render(&self, frame: &mut Frame, area: Rect) {
        let [top, bottom] =
            Layout::vertical([Constraint::Fill(1), Constraint::Length(DETAIL_ROWS + 2)])
                .areas(area);
        let count = format!(
            "{}{}",
            self.found.len(),
            if self.only_changed { " differ from default" } else { "" }
        );
        let inner = widgets::framed(
            frame,
            top,
            widgets::pane("Parameters", true).title(widgets::aside(&count, theme::FAINT)),
        );
        let [search, list] =
            Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(inner);
        self.search.render(frame, search);
        let first = widgets::window(self.search.cursor, self.found.len(), list.height);
        let in_sight = first..first + usize::from(list.height);
        let row = |(index, name): (usize, &String)| {
            let Some((value, info)) = self.entry(name).filter(|_| in_sight.contains(&index)) else {
                return Line::default();
            };
            let is_changed = info.is_some_and(|info| info.differs_from_default(value));
            let (mark, style) =
                if is_changed { ('*', theme::CAUTION) } else { (' ', theme::PLAIN) };
            let value = info.map_or_else(|| value.to_string(), |info| info.show(value));
            Span::styled(
                format!("{:MAX_NAME_BYTES$} {mark}{value:18.18} ", text::one_line(name)),
                style,
            ) + Span::styled(info.map(ParamInfo::summary).unwrap_or_default(), theme::FAINT)
        };
        widgets::list(
            frame,
            list,
            self.found.iter().enumerate().map(row).collect(),
            self.search.cursor,
            true,
        );
        let name = self.chosen().map_or("Detail", |(name, ..)| name);
        let inner = widgets::framed(frame, bottom, widgets::pane(name, self.edit.is_some()));
        let heights = [Constraint::Length(self.edit.is_some().into()), Constraint::Fill(1)];
        let [entry, rest] = Layout::vertical(heights).areas(inner);
        let mut lines = Vec::new();
        if let Some(Edit { field, objection, .. }) = &self.edit {
            field.render(frame, entry, Span::styled("New value: ", theme::STRONG));
            lines.extend(
                objection.iter().flat_map(|it| widgets::wrapped(it, rest.width, theme::BAD)),
            );
        }
        lines.extend(widgets::wrapped(&self.detail().join("\n"), rest.width, theme::PLAIN));
        frame.render_widget(Paragraph::new(lines), rest);
    }
}
