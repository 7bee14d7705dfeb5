//! What the board has said, in status texts and in events, and why it will not arm.

use std::collections::VecDeque;

use crossterm::event::KeyEvent;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;

use super::Pressed;
use crate::model::{ArmingReport, BoardEvent, EventKind, LinkId, Severity};
use crate::text;
use crate::tui::widgets::{self, format};
use crate::tui::{keys, theme};

const MAX_MESSAGES: usize = 1000;
/// The same text within this long, on the other link or as an event, is the same message.
const ECHO_SECONDS: f64 = 5.0;
const MAX_PROBLEM_ROWS: usize = 7;
const DETAIL_ROWS: u16 = 3;

#[derive(Debug, Default)]
pub struct Messages {
    all: VecDeque<Message>,
    /// Commander's last report, or why there is none.
    arming: Option<Result<ArmingReport, &'static str>>,
}

#[derive(Debug)]
struct Message {
    t: f64,
    source: Source,
    said: BoardEvent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Source {
    Text(LinkId),
    Event,
    Tool,
}

#[derive(Debug, Default)]
pub struct MessagesView {
    /// Counts the problems first. `None` is at the first of them, or else follows the newest message.
    cursor: Option<usize>,
}

impl Messages {
    pub fn follow(&mut self, t: f64, event: &EventKind) {
        let plain = |severity, text: &str| BoardEvent {
            severity,
            text: text.to_owned(),
            description: String::new(),
        };
        let (source, said) = match event {
            EventKind::StatusText { link, severity, text } => {
                (Source::Text(*link), plain(Severity(*severity), text))
            }
            EventKind::BoardEvent(event) => (Source::Event, event.clone()),
            EventKind::Warning { text } => (Source::Tool, plain(Severity::WARNING, text)),
            EventKind::Arming(report) => return self.arming = Some(Ok(report.clone())),
            EventKind::Rebooted { .. } | EventKind::Disconnected { .. } => {
                return self.arming = None;
            }
            _ => return,
        };
        let mut recent = self.all.iter_mut().rev().take_while(|old| t - old.t < ECHO_SECONDS);
        match recent.find(|old| old.source != source && old.said.text == said.text) {
            Some(old) if source == Source::Event => (old.source, old.said) = (source, said),
            Some(_) => {}
            None => self.all.push_back(Message { t, source, said }),
        }
        self.all.drain(..self.all.len().saturating_sub(MAX_MESSAGES));
    }

    pub fn lack_report(&mut self, cause: &'static str) {
        self.arming = Some(Err(cause));
    }

    fn problems(&self) -> &[BoardEvent] {
        self.arming.as_ref().and_then(|it| it.as_ref().ok()).map_or(&[], |report| &report.problems)
    }

    /// The newest that the board has said, as many as fit whole.
    pub fn render_latest(&self, frame: &mut Frame, area: Rect) {
        let inner = widgets::framed(frame, area, widgets::pane("Status texts", false));
        let of_board = self.all.iter().rev().filter(|message| message.source != Source::Tool);
        let newest = of_board.flat_map(|message| message.lines(inner.width).into_iter().rev());
        let mut shown: Vec<_> = newest.take(inner.height.into()).collect();
        shown.reverse();
        shown.extend(
            shown.is_empty().then(|| Line::styled("The board has sent none.", theme::FAINT)),
        );
        frame.render_widget(Paragraph::new(shown), inner);
    }
}

impl Message {
    fn words(&self) -> String {
        let BoardEvent { severity, text, .. } = &self.said;
        let level = if severity.is_warning_or_worse() { severity.word() } else { "" };
        text::one_line(&format!("{level} {text}"))
    }

    fn lines(&self, width: u16) -> Vec<Line<'static>> {
        let style = theme::of_severity(self.said.severity);
        let time = format!("{} ", format::clock(self.t));
        let margins = [time.clone()].into_iter().chain(std::iter::repeat(" ".repeat(time.len())));
        let lines = widgets::wrapped(&self.words(), width.saturating_sub(time.len() as u16), style);
        let line = |(margin, line): (String, Line)| {
            Span::styled(margin, theme::FAINT) + Span::styled(line.to_string(), style)
        };
        margins.zip(lines).map(line).collect()
    }

    fn row(&self) -> Line<'static> {
        let source = match self.source {
            Source::Text(_) => "text",
            Source::Event => "event",
            Source::Tool => "tool",
        };
        Span::styled(format!("{} {source:5} ", format::clock(self.t)), theme::FAINT)
            + Span::styled(self.words(), theme::of_severity(self.said.severity))
    }
}

impl MessagesView {
    fn index(&self, messages: &Messages) -> usize {
        let usual = if messages.problems().is_empty() { usize::MAX } else { 0 };
        self.cursor
            .unwrap_or(usual)
            .min((messages.problems().len() + messages.all.len()).saturating_sub(1))
    }

    fn chosen<'a>(&self, messages: &'a Messages) -> Option<&'a BoardEvent> {
        messages
            .problems()
            .iter()
            .chain(messages.all.iter().map(|it| &it.said))
            .nth(self.index(messages))
    }

    pub fn press(&mut self, key: KeyEvent, messages: &Messages) -> Pressed {
        if let Some(step) = keys::action(keys::STEPS, key) {
            self.cursor = Some(
                step.from(self.index(messages), messages.problems().len() + messages.all.len()),
            );
            return Pressed::Taken;
        }
        match (keys::name(key).as_str(), self.chosen(messages)) {
            ("Esc" | "m", _) => Pressed::Close,
            ("Enter", Some(said)) => Pressed::Read(
                "Message".to_owned(),
                format!("{}\n\n{}", said.text, said.description),
            ),
            _ => Pressed::Passed,
        }
    }

    pub fn render(&self, frame: &mut Frame, area: Rect, messages: &Messages) {
        let problems = messages.problems();
        let rows = problems.len().clamp(1, MAX_PROBLEM_ROWS) as u16;
        let heights = [
            Constraint::Length(rows + 2),
            Constraint::Fill(1),
            Constraint::Length(DETAIL_ROWS + 2),
        ];
        let [top, middle, bottom] = Layout::vertical(heights).areas(area);
        let (verdict, style) = match &messages.arming {
            Some(Ok(report)) if report.can_arm => {
                ("the pre-arm checks pass in this mode", theme::GOOD)
            }
            Some(Ok(_)) => ("it will not arm in this mode", theme::BAD),
            _ => ("not known", theme::FAINT),
        };
        let index = self.index(messages);
        let is_on_top = index < problems.len();
        let inner = widgets::framed(
            frame,
            top,
            widgets::pane("Arming", is_on_top).title(widgets::aside(verdict, style)),
        );
        let row = |it: &BoardEvent| {
            Line::styled(text::one_line(&it.text), theme::of_severity(it.severity))
        };
        widgets::list(
            frame,
            inner,
            problems.iter().map(row).collect(),
            if is_on_top { index } else { usize::MAX },
            true,
        );
        if problems.is_empty() {
            let why = match &messages.arming {
                Some(Ok(_)) => "Commander names no problem.".to_owned(),
                Some(Err(cause)) => format!("There is no report, since {cause}."),
                None => "Commander has not reported yet.".to_owned(),
            };
            frame.render_widget(Line::styled(why, theme::FAINT), inner);
        }
        let inner =
            widgets::framed(frame, middle, widgets::pane("Status texts and events", !is_on_top));
        let cursor = index.checked_sub(problems.len()).unwrap_or(usize::MAX);
        widgets::list(frame, inner, messages.all.iter().map(Message::row).collect(), cursor, true);
        let inner = widgets::framed(frame, bottom, widgets::pane("Detail", false));
        let detail = self.chosen(messages).map(ToString::to_string).unwrap_or_default();
        frame.render_widget(
            Paragraph::new(widgets::wrapped(&detail, inner.width, theme::PLAIN)),
            inner,
        );
    }
}
