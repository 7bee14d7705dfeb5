//! Browses the board's uORB topics, and chooses the fields to plot. While it is open, a job of the
//! engine's does the watching.

use std::collections::BTreeMap;

use crossterm::event::KeyEvent;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;

use super::Pressed;
use super::plot::{MAX_SIGNALS, Plot};
use crate::engine::Command;
use crate::jobs::watch::{Signal, Watched};
use crate::model::EventKind;
use crate::text;
use crate::tui::console::effect::{Effect, Outbox};
use crate::tui::keys::{self, Binding, Hint};
use crate::tui::theme;
use crate::tui::widgets::{self, Search};

const LIST_WIDTH: u16 = 38;

#[derive(Clone, Copy, Debug)]
pub enum Action {
    Back,
    Open,
    Plot,
    PlotEachInstance,
    Pause,
    Save,
    Clear,
    Refresh,
}

pub const KEYS: &[Binding<Action>] = &[
    ("Esc ←", Action::Back, "back", "close the topic, or go back"),
    ("space", Action::Plot, "plot", "plot this field, or stop plotting it"),
    ("a", Action::PlotEachInstance, "all", "the same for each instance of the topic"),
    ("p", Action::Pause, "pause", "pause the plot, or go on"),
    ("s", Action::Save, "save", "save the plot as CSV, among the reports"),
    ("x", Action::Clear, "clear", "plot nothing"),
    ("Enter →", Action::Open, "", "open this topic, or read this field whole"),
    ("r", Action::Refresh, "", "measure the topics' rates again"),
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum State {
    #[default]
    Watching,
    /// The job has failed. `r` starts another.
    Stopped,
    /// The job is putting the rates back.
    Closing,
    Closed,
}

#[derive(Debug, Default)]
pub struct TopicsView {
    state: State,
    listing: u32,
    rates: Option<Vec<(String, Option<u32>)>>,
    topics: Search,
    /// The topic and its instance, with the search among its fields.
    open: Option<(String, u8, Search)>,
    /// Of the open topic, by instance.
    fields: BTreeMap<u8, Vec<(String, String)>>,
    plot: Plot,
}

fn split(instance: &str) -> Option<(&str, u8)> {
    let (topic, number) = instance.rsplit_once('#')?;
    Some((topic, number.parse().ok()?))
}

fn fits(name: &str, search: &Search) -> bool {
    search.words().to_lowercase().split_whitespace().all(|word| name.contains(word))
}

impl TopicsView {
    pub fn open(outbox: &mut Outbox) -> Self {
        let view = Self::default();
        view.tell_engine(outbox);
        view
    }

    pub fn has_closed(&self) -> bool {
        self.state == State::Closed
    }

    pub fn hints(&self) -> Vec<Hint> {
        match &self.open {
            Some(_) => keys::hints(KEYS),
            None => vec![
                ("Esc", "back"),
                ("Enter", "open"),
                ("/", "search"),
                ("p", "pause"),
                ("s", "save"),
                ("r", "rates"),
            ],
        }
    }

    pub fn paste(&mut self, text: &str) {
        self.search().paste(text);
    }

    pub fn follow(&mut self, event: &EventKind, outbox: &mut Outbox) -> bool {
        match event {
            EventKind::Point { series, x, y } => self.plot.point(series, *x, *y),
            EventKind::Topics { rates } => self.rates = Some(rates.clone()),
            EventKind::TopicFields { instance, fields } => {
                let is_open = |(topic, _): &(&str, u8)| {
                    self.open.as_ref().is_some_and(|(open, ..)| open == topic)
                };
                self.fields.extend(
                    split(instance).filter(is_open).map(|(_, number)| (number, fields.clone())),
                );
            }
            EventKind::JobFinished { .. } if self.state == State::Closing => {
                self.state = State::Closed;
            }
            EventKind::JobFinished { .. } => {
                self.state = State::Stopped;
                outbox.push(Effect::Bell);
            }
            _ => return false,
        }
        true
    }

    fn search(&mut self) -> &mut Search {
        self.open.as_mut().map_or(&mut self.topics, |(.., search)| search)
    }

    /// The topics or the fields that are listed, each with what stands beside it.
    fn rows(&self) -> Vec<(&str, String)> {
        let Some((_, instance, search)) = &self.open else {
            let found = self.rates.iter().flatten().filter(|(name, _)| fits(name, &self.topics));
            return found
                .map(|(name, rate)| {
                    (name.as_str(), rate.map(|it| format!("{it} Hz")).unwrap_or_default())
                })
                .collect();
        };
        let found =
            self.fields.get(instance).into_iter().flatten().filter(|(name, _)| fits(name, search));
        found.map(|(name, value)| (name.as_str(), value.clone())).collect()
    }

    pub fn press(&mut self, key: KeyEvent, outbox: &mut Outbox) -> Pressed {
        let count = self.rows().len();
        if self.state == State::Closing || self.search().press(key, count) {
            return Pressed::Taken;
        }
        let Some(action) = keys::action(KEYS, key) else { return Pressed::Passed };
        let cursor = self.search().cursor;
        let chosen =
            self.rows().get(cursor).map(|(name, value)| ((*name).to_owned(), value.clone()));
        match (action, self.open.is_some(), chosen) {
            (Action::Back, true, _) => self.open = None,
            (Action::Back, ..) if self.state == State::Stopped => return Pressed::Close,
            (Action::Back, ..) => {
                self.state = State::Closing;
                outbox.command(Command::CancelRun);
            }
            (Action::Open | Action::Plot, false, Some((instance, _))) => {
                self.open = split(&instance)
                    .map(|(topic, number)| (topic.to_owned(), number, Search::default()));
                self.fields.clear();
            }
            (Action::Open, true, Some((field, value))) => return Pressed::Read(field, value),
            (Action::Plot, true, Some((field, _))) => self.toggle(&field, false, outbox),
            (Action::PlotEachInstance, true, Some((field, _))) => self.toggle(&field, true, outbox),
            (Action::Pause, ..) => self.plot.is_paused = !self.plot.is_paused,
            (Action::Save, ..) => match self.plot.csv() {
                Some(table) => outbox.push(Effect::Save("topics.csv", table)),
                None => outbox.say("Nothing has been plotted."),
            },
            (Action::Clear, ..) => self.plot = Plot::default(),
            (Action::Refresh, ..) => {
                (self.listing, self.state) = (self.listing + 1, State::Watching);
            }
            _ => {}
        }
        if self.state == State::Watching {
            self.tell_engine(outbox);
        }
        Pressed::Taken
    }

    fn toggle(&mut self, field: &str, for_each_instance: bool, outbox: &mut Outbox) {
        let Some((topic, open, _)) = &self.open else { return };
        let instances =
            self.fields.keys().copied().filter(|instance| for_each_instance || instance == open);
        let signal = |instance| Signal { topic: topic.clone(), instance, field: field.to_owned() };
        let signals: Vec<_> = instances.map(signal).collect();
        if signals.iter().all(|signal| self.plot.signals().any(|plotted| plotted == signal)) {
            self.plot.remove(&signals);
        } else if !signals.into_iter().all(|signal| self.plot.add(signal)) {
            outbox.say(format_args!("A plot takes {MAX_SIGNALS} fields. x clears it."));
        }
    }

    fn tell_engine(&self, outbox: &mut Outbox) {
        outbox.command(Command::Watch(Watched {
            listing: self.listing,
            open: self.open.as_ref().map(|(topic, ..)| topic.clone()),
            plotted: self.plot.signals().cloned().collect(),
        }));
    }

    pub fn render(&self, frame: &mut Frame, area: Rect) {
        let widths = [Constraint::Length(LIST_WIDTH.max(area.width / 3)), Constraint::Fill(1)];
        let [left, right] = Layout::horizontal(widths).areas(area);
        self.plot.render(frame, right);
        let (title, search) = match &self.open {
            Some((topic, instance, search)) => (format!("{topic}#{instance}"), search),
            None => ("Topics".to_owned(), &self.topics),
        };
        let mut block = widgets::pane(&title, true);
        match self.state {
            State::Stopped => {
                block = block.title_bottom(widgets::aside("stopped: r starts again", theme::BAD));
            }
            State::Closing => {
                block =
                    block.title_bottom(widgets::aside("putting the rates back", theme::CAUTION));
            }
            State::Watching | State::Closed => {}
        }
        let inner = widgets::framed(frame, left, block);
        let [top, list] =
            Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(inner);
        search.render(frame, top);
        let rows = self.rows();
        if rows.is_empty() {
            let why = match (&self.open, search.words()) {
                (None, _) if self.rates.is_none() => "Measuring the topics' rates.",
                (Some(_), "") => "No message has come yet.",
                _ => "Nothing fits.",
            };
            frame.render_widget(
                Paragraph::new(widgets::wrapped(why, list.width, theme::FAINT)),
                list,
            );
        }
        let row = |(name, value): (&str, String)| self.row(name, &value, list.width.into());
        widgets::list(frame, list, rows.into_iter().map(row).collect(), search.cursor, true);
    }

    fn row(&self, name: &str, value: &str, width: usize) -> Line<'static> {
        let is_plotted =
            self.plot.signals().any(|Signal { topic, instance, field }| match &self.open {
                Some((open, number, _)) => {
                    (topic, instance, field.as_str()) == (open, number, name)
                }
                None => split(name) == Some((topic, *instance)),
            });
        let value = match value.split(' ').next() {
            Some(first) if self.open.is_some() => format!("{:.16}", text::one_line(first)),
            _ => value.to_owned(),
        };
        let room = width.saturating_sub(value.chars().count() + 2);
        let mut name = text::one_line(name);
        // The end of a name tells an instance or an element from the next.
        if let Some(excess @ 1..) = name.chars().count().checked_sub(room) {
            let (head, tail) =
                (name.chars().take(room / 2), name.chars().skip(room / 2 + excess + 1));
            name = head.chain(['…']).chain(tail).collect();
        }
        let (mark, style) = if is_plotted { ('●', theme::ACCENT) } else { (' ', theme::PLAIN) };
        Span::styled(format!("{name:room$}{mark}"), style) + Span::raw(format!(" {value}"))
    }
}
