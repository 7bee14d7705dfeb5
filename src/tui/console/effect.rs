//! What passes between the console's state and its driver.

use std::fmt::Display;
use std::path::PathBuf;

use crossterm::event::Event as Input;
use ratatui::style::Style;

use super::health::{Reading, Sample};
use super::shell::Vocabulary;
use crate::engine::{Command, ParamList, Plan};
use crate::model::{BenchError, Check, Event};
use crate::protocol::ftp::Entry;
use crate::tui::theme;

/// Something that has happened.
#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "a key makes only a few")]
pub enum Message {
    Input(Input),
    Event(Event),
    /// Comes before each frame.
    Sampled(Sample),
    /// A signal, or the end of the terminal.
    Interrupted,
    LineEnded(Option<BenchError>),
    NamesRead(Vocabulary, Result<Vec<String>, BenchError>),
    FreeMemory(Result<u64, BenchError>),
    Read(Reading),
    Evidence(Check, Result<String, String>),
    Listed(String, Result<Option<Vec<Entry>>, BenchError>),
    Params(Result<ParamList, BenchError>),
    NoArmingReport(&'static str),
    Planned(Result<Box<Plan>, String>),
    Saved(Result<PathBuf, BenchError>),
    /// Why the engine would not take a command.
    Refused(&'static str),
}

/// Something to be done. Most are answered by a message.
#[derive(Debug)]
pub enum Effect {
    Engine(Box<Command>),
    /// Runs the operator's line.
    Send(String),
    /// Stops waiting for that line.
    Abandon,
    Remember(String),
    Learn(Vocabulary),
    AskFreeMemory,
    /// Reads every message with this id from now on.
    Watch(Option<u32>),
    OpenEvidence(Check, PathBuf),
    /// Lists a folder of the board's.
    List(String),
    ListParams,
    CheckArming,
    /// Writes a file with this name, after the time, among the reports.
    Save(&'static str, String),
    /// Reads this profile, or with `None` goes back to the default suite.
    Plan(Option<PathBuf>),
    Bell,
    /// Ends at once, without waiting for the board to be restored.
    Abort,
}

#[derive(Debug, Default)]
pub struct Outbox {
    pub effects: Vec<Effect>,
    /// For the operator to read, until the next key.
    pub notice: Option<(String, Style)>,
}

impl Outbox {
    pub fn push(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    pub fn command(&mut self, command: Command) {
        self.push(Effect::Engine(Box::new(command)));
    }

    pub fn say(&mut self, text: impl Display) {
        self.notice = Some((text.to_string(), theme::ACCENT));
    }

    pub fn warn(&mut self, text: impl Display) {
        self.notice = Some((text.to_string(), theme::CAUTION));
    }
}
