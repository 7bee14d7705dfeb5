//! The nsh pane. Lines are edited here and sent one at a time, so that nothing typed or pasted
//! while a command runs is lost, or overfills the board.

mod complete;
mod history;
mod input;
mod scroll;
mod terminal;
mod view;

use std::collections::VecDeque;

use self::complete::Completer;
pub use self::complete::Vocabulary;
pub use self::history::{History, HistoryFile};
pub use self::input::{KEYS, Request};
use self::scroll::Scroll;
use self::terminal::Terminal;
pub use self::view::{Surroundings, render, room};
use super::effect::{Effect, Outbox};
use crate::engine::Command;
use crate::model::BenchError;
use crate::protocol::shell::{CTRL_C, MAX_LINE_BYTES};
use crate::tui::widgets::Field;

/// `top` looks for a key once a second. What takes longer than this is not going to stop.
const STOP_SECONDS: f64 = 3.0;
const REBOOT_SECONDS: f64 = 5.0;
const MAX_WAITING_LINES: usize = 2000;

#[derive(Default)]
pub struct Shell {
    terminal: Terminal,
    scroll: Scroll,
    field: Field,
    mode: Mode,
    history: History,
    completer: Completer,
    /// The names that the last Tab found.
    choices: Vec<String>,
    /// What is being fetched, and whether Tab is still the last key.
    learning: Option<(Vocabulary, bool)>,
    running: Option<Running>,
    waiting: VecDeque<String>,
    /// Lines wait here while the board is away, so that none goes to another board.
    has_board: bool,
    /// `reboot` has given the prompt back, and has until this time to take effect.
    reboot_due: Option<f64>,
    /// A run has the board's shell.
    is_held: bool,
}

#[derive(Default)]
enum Mode {
    #[default]
    Typing,
    /// Searching the history, past this many newer matches.
    Recalling { query: Field, skipped: usize },
    /// Searching the scrollback, and at this line of it.
    Finding { query: Field, found: Option<usize> },
}

struct Running {
    line: String,
    asked_to_stop: Option<f64>,
}

impl Shell {
    pub fn new(history: History) -> Self {
        Self { history, ..Self::default() }
    }

    pub fn print(&mut self, text: &str) {
        self.terminal.feed(text);
    }

    pub fn lose_board(&mut self, remark: &str) {
        self.has_board = false;
        self.terminal.break_off(remark);
    }

    /// Lines that were typed after `reboot` are for the board that comes back.
    pub fn find_board(&mut self, outbox: &mut Outbox) {
        (self.has_board, self.reboot_due) = (true, None);
        self.send_next(outbox);
    }

    pub fn tick(&mut self, now: f64, outbox: &mut Outbox) {
        if self.reboot_due.take_if(|due| now > *due).is_some() {
            self.send_next(outbox);
        }
    }

    pub fn is_finding(&self) -> bool {
        matches!(self.mode, Mode::Finding { .. })
    }

    pub fn is_idle(&self) -> bool {
        self.has_board
            && self.running.is_none()
            && self.reboot_due.is_none()
            && self.learning.is_none()
            && !self.is_held
    }

    /// Lines that are still waiting are not kept for after a run.
    pub fn set_held(&mut self, is_held: bool) {
        self.is_held = is_held;
        self.drop_waiting();
    }

    /// For another board, or other firmware.
    pub fn forget_board(&mut self) {
        self.completer = Completer::default();
        self.drop_waiting();
    }

    /// The running command has ended. After a line that was refused, the rest is not sent either.
    pub fn ended(&mut self, error: Option<&BenchError>, now: f64, outbox: &mut Outbox) {
        let was_reboot =
            self.running.take().is_some_and(|running| running.line.starts_with("reboot"));
        if let Some(error) =
            error.filter(|error| !was_reboot || !matches!(error, BenchError::Board(_)))
        {
            self.terminal.remark(&error.to_string());
            self.drop_waiting();
        }
        self.reboot_due = (was_reboot && error.is_none()).then_some(now + REBOOT_SECONDS);
        self.send_next(outbox);
    }

    pub fn names_read(
        &mut self,
        vocabulary: Vocabulary,
        names: Result<Vec<String>, BenchError>,
        outbox: &mut Outbox,
    ) {
        let is_awaited = self.learning.take() == Some((vocabulary, true));
        match names {
            Ok(names) => {
                self.completer.learn(vocabulary, names);
                if is_awaited {
                    self.complete(outbox);
                }
            }
            Err(error) => outbox.warn(format_args!("cannot complete: {error}")),
        }
    }

    fn complete(&mut self, outbox: &mut Outbox) {
        match self.completer.complete(&self.field.before_cursor()) {
            Ok(Some(completion)) => {
                self.field.replace_last(completion.replaced, &completion.text);
                self.choices = completion.choices;
            }
            Ok(None) => {}
            Err(vocabulary) => {
                let before = self.learning.replace((vocabulary, true));
                if before.is_none_or(|(fetching, _)| fetching != vocabulary) {
                    outbox.push(Effect::Learn(vocabulary));
                }
            }
        }
    }

    /// Takes all of the lines, or none if one cannot be sent.
    fn submit(&mut self, lines: &[String], outbox: &mut Outbox) -> Result<(), String> {
        if self.waiting.len() + lines.len() > MAX_WAITING_LINES {
            return Err(format!("at most {MAX_WAITING_LINES} lines can wait to be sent"));
        }
        if let Some(line) =
            lines.iter().find(|line| line.len() > MAX_LINE_BYTES || !line.is_ascii())
        {
            let start: String = line.chars().take(24).collect();
            return Err(format!(
                "nsh takes at most {MAX_LINE_BYTES} ASCII characters a line: `{start}…`"
            ));
        }
        for line in lines {
            self.history.push(line);
            outbox.push(Effect::Remember(line.clone()));
        }
        self.waiting.extend(lines.iter().cloned());
        self.send_next(outbox);
        Ok(())
    }

    fn send_next(&mut self, outbox: &mut Outbox) {
        if self.has_board
            && self.running.is_none()
            && self.reboot_due.is_none()
            && let Some(line) = self.waiting.pop_front()
        {
            outbox.push(Effect::Send(line.clone()));
            self.running = Some(Running { line, asked_to_stop: None });
        }
    }

    /// Asks the running command to stop, and gives up on one that has been asked before in vain.
    fn interrupt(&mut self, now: f64, outbox: &mut Outbox) {
        self.drop_waiting();
        if self.is_stuck(now) {
            self.running = None;
            self.terminal.remark("gave up waiting; the command may still be running on the board");
            outbox.push(Effect::Abandon);
        } else if let Some(running) = &mut self.running {
            running.asked_to_stop.get_or_insert(now);
            outbox.command(Command::ShellKey(CTRL_C));
        }
    }

    fn is_stuck(&self, now: f64) -> bool {
        let asked = self.running.as_ref().and_then(|running| running.asked_to_stop);
        asked.is_some_and(|asked| now - asked > STOP_SECONDS)
    }

    fn drop_waiting(&mut self) {
        if let count @ 1.. = std::mem::take(&mut self.waiting).len() {
            self.terminal.remark(&format!("waiting lines not sent: {count}"));
        }
    }
}

impl Running {
    /// It goes on until any key is pressed (`src/systemcmds/top/top.cpp`, `uORBDeviceMaster.cpp`).
    fn ends_at_any_key(&self) -> bool {
        match self.line.split_whitespace().collect::<Vec<_>>().as_slice() {
            ["top"] => true,
            ["uorb", "top", options @ ..] => !options.contains(&"-1"),
            _ => false,
        }
    }
}
