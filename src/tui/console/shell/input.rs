//! What keys do in the nsh pane.

use crossterm::event::KeyEvent;
use ratatui::layout::Size;

use super::{Mode, Running, Shell};
use crate::engine::Command;
use crate::protocol::shell::CTRL_C;
use crate::text;
use crate::tui::console::effect::{Effect, Outbox};
use crate::tui::keys::{self, Binding};
use crate::tui::widgets::Field;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Send,
    Complete,
    Older,
    Newer,
    Recall,
    Find,
    PageUp,
    PageDown,
    Clear,
    Save,
    Stop,
    EndOfInput,
    Ask(Request),
}

/// What the pane asks of the screen around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    Leave,
    /// As `exit` or Ctrl-D asks.
    Close,
    Zoom,
    Help,
    /// Ctrl-C, with nothing here to stop.
    Interrupt,
}

pub const KEYS: &[Binding<Action>] = &[
    ("Esc", Action::Ask(Request::Leave), "leave", "leave the shell"),
    ("Enter", Action::Send, "", "send the line; lines typed or pasted ahead wait"),
    ("Tab", Action::Complete, "complete", "complete a command, a parameter or a topic"),
    ("Ctrl-Z F2", Action::Ask(Request::Zoom), "zoom", "fill the screen, or go back"),
    ("PgUp", Action::PageUp, "scroll", "scroll back; the mouse wheel works too"),
    ("PgDn", Action::PageDown, "", "scroll forward"),
    ("↑ Ctrl-P", Action::Older, "", "an older line from the history"),
    ("↓ Ctrl-N", Action::Newer, "", "a newer line"),
    ("Ctrl-R", Action::Recall, "history", "search the history"),
    ("Ctrl-F", Action::Find, "find", "search the scrollback"),
    ("Ctrl-S", Action::Save, "save", "save the transcript among the reports"),
    ("Ctrl-L", Action::Clear, "", "clear the pane; the scrollback stays"),
    ("Ctrl-C", Action::Stop, "", "stop the command, or drop the line"),
    ("Ctrl-D", Action::EndOfInput, "", "on an empty line, close the shell, as `exit` does"),
    ("F1", Action::Ask(Request::Help), "", "list the keys"),
];

const HELD: &str = "The run has the shell until it ends. Esc, then X, cancels the run.";

impl Shell {
    pub fn press(
        &mut self,
        key: KeyEvent,
        room: Size,
        now: f64,
        outbox: &mut Outbox,
    ) -> Option<Request> {
        self.choices.clear();
        self.learning = self.learning.map(|(vocabulary, _)| (vocabulary, false));
        let action = keys::action(KEYS, key);
        let page = isize::from((room.height / 2).clamp(1, 100) as u8);
        match action {
            Some(Action::PageUp) => self.scroll(-page, room),
            Some(Action::PageDown) => self.scroll(page, room),
            Some(Action::Save) => outbox.push(Effect::Save("nsh.txt", self.terminal.transcript())),
            Some(Action::Ask(request @ (Request::Zoom | Request::Help))) => return Some(request),
            _ => match std::mem::take(&mut self.mode) {
                Mode::Typing => return self.edit(key, action, now, outbox),
                Mode::Recalling { query, skipped } => self.recall(query, skipped, key, outbox),
                Mode::Finding { query, found } => self.find(query, found, key, room),
            },
        }
        None
    }

    /// As if it had been typed.
    pub fn run(&mut self, line: String, outbox: &mut Outbox) {
        self.scroll.top = None;
        if let Err(cause) = self.submit(&[line], outbox) {
            outbox.warn(cause);
        }
    }

    pub fn scroll(&mut self, lines: isize, room: Size) {
        self.scroll.step(lines, &self.terminal, room);
    }

    /// Whole lines are sent in turn. What follows the last line break stays to be edited.
    pub fn paste(&mut self, pasted: &str, outbox: &mut Outbox) {
        if let Mode::Recalling { query, .. } | Mode::Finding { query, .. } = &mut self.mode {
            return query.insert(pasted.trim());
        }
        if self.is_held {
            return outbox.say(HELD);
        }
        self.scroll.top = None;
        let pasted =
            pasted.replace('\r', "\n").replace(['\t', '\u{a0}'], " ").replace('\u{feff}', "");
        let pasted = text::plain(&pasted);
        let Some((whole, rest)) = pasted.rsplit_once('\n') else {
            return self.field.insert(&pasted);
        };
        let whole = format!("{}{whole}", self.field.text());
        let lines =
            whole.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        match self.submit(&lines.map(str::to_owned).collect::<Vec<_>>(), outbox) {
            Ok(()) => self.field = Field::holding(rest),
            Err(cause) => outbox.warn(format_args!("Nothing was sent: {cause}")),
        }
    }

    fn edit(
        &mut self,
        key: KeyEvent,
        action: Option<Action>,
        now: f64,
        outbox: &mut Outbox,
    ) -> Option<Request> {
        let is_empty = self.field.text().is_empty();
        let is_running = self.running.is_some() || !self.waiting.is_empty();
        match action {
            Some(Action::Ask(request)) => return Some(request),
            Some(Action::Find) => {
                self.mode = Mode::Finding { query: Field::default(), found: None };
                return None;
            }
            Some(Action::EndOfInput) if is_empty => return Some(Request::Close),
            Some(Action::Stop) if self.is_held || (is_empty && !is_running) => {
                return Some(Request::Interrupt);
            }
            _ if self.is_held => outbox.say(HELD),
            Some(Action::Stop) => {
                self.field = Field::default();
                self.history.stop_browsing();
                self.interrupt(now, outbox);
            }
            // No command starts with a q, and every pager stops at one.
            None if is_running && is_empty && keys::name(key) == "q" => self.interrupt(now, outbox),
            Some(Action::Send) if matches!(self.field.text().trim(), "exit" | "quit") => {
                self.field = Field::default();
                return Some(Request::Close);
            }
            Some(Action::Clear) => {
                self.scroll.floor = self.terminal.numbers().end.saturating_sub(1);
            }
            _ => {
                if self.running.as_ref().is_some_and(Running::ends_at_any_key) {
                    outbox.command(Command::ShellKey(CTRL_C));
                }
                self.change_line(key, action, outbox);
            }
        }
        self.scroll.top = None;
        None
    }

    fn change_line(&mut self, key: KeyEvent, action: Option<Action>, outbox: &mut Outbox) {
        let recalled = match action {
            Some(Action::Older) => self.history.older(self.field.text()).map(str::to_owned),
            Some(Action::Newer) => self.history.newer(),
            Some(Action::Send) => return self.send_line(outbox),
            Some(Action::Complete) => return self.complete(outbox),
            Some(Action::Recall) => {
                self.mode = Mode::Recalling { query: Field::default(), skipped: 0 };
                None
            }
            _ => return self.field.press(key),
        };
        if let Some(line) = recalled {
            self.field = Field::holding(&line);
        }
    }

    fn send_line(&mut self, outbox: &mut Outbox) {
        let line = self.field.text().trim().to_owned();
        if line.is_empty() {
            if let Some(prompt) = self.terminal.prompt().filter(|_| self.running.is_none()) {
                self.terminal.feed(&format!("\n{prompt} "));
            }
            return;
        }
        match self.submit(&[line], outbox) {
            Ok(()) => self.field = Field::default(),
            Err(cause) => outbox.warn(cause),
        }
    }

    fn recall(&mut self, mut query: Field, mut skipped: usize, key: KeyEvent, outbox: &mut Outbox) {
        match keys::name(key).as_str() {
            "Esc" | "Ctrl-C" | "Ctrl-G" => return,
            name @ ("Enter" | "Tab" | "←" | "→" | "End") => {
                let Some(line) = self.history.matches(query.text()).nth(skipped) else { return };
                self.field = Field::holding(line);
                if name == "Enter" && !self.is_held {
                    self.send_line(outbox);
                }
                return;
            }
            "Ctrl-R" | "↑" => {
                skipped +=
                    usize::from(self.history.matches(query.text()).nth(skipped + 1).is_some());
            }
            "↓" => skipped = skipped.saturating_sub(1),
            _ => {
                query.press(key);
                skipped = 0;
            }
        }
        self.mode = Mode::Recalling { query, skipped };
    }

    fn find(&mut self, mut query: Field, from: Option<usize>, key: KeyEvent, room: Size) {
        let all = self.terminal.numbers();
        let search = |query: &Field, numbers: &mut dyn Iterator<Item = usize>| {
            let wanted = query.text().to_ascii_lowercase();
            let holds =
                |&number: &usize| self.terminal.line(number).to_ascii_lowercase().contains(&wanted);
            numbers.take_while(|_| !wanted.is_empty()).find(holds)
        };
        let found = match keys::name(key).as_str() {
            "Esc" | "Ctrl-C" | "Ctrl-G" => return,
            "Enter" | "Ctrl-F" | "↑" => {
                search(&query, &mut (all.start..from.unwrap_or(all.end)).rev()).or(from)
            }
            "↓" => search(&query, &mut (from.map_or(all.end, |from| from + 1)..all.end)).or(from),
            _ => {
                query.press(key);
                search(&query, &mut all.rev())
            }
        };
        if let Some(found) = found {
            self.scroll.go_to(
                found.saturating_sub(usize::from(room.height / 3)),
                &self.terminal,
                room,
            );
        }
        self.mode = Mode::Finding { query, found };
    }
}
