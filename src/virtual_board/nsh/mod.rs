//! NuttShell behind its two pipes (`src/modules/mavlink/mavlink_shell.cpp`, NuttX's `nshlib`).

mod blocks;
mod commands;
mod connector_topics;
mod connectors;
pub mod dmesg;
mod files;
mod job;
mod modules;
mod param;
mod reports;
mod sd_tests;
mod sensor_topics;
mod serial_test;
mod topics;

use std::collections::VecDeque;

use super::Quirk;
use super::firmware::System;
use blocks::Blocks;
use job::{Ending, Process};

/// The size of each pipe (`CONFIG_DEV_PIPE_SIZE`).
pub const PIPE_BYTES: usize = 70;
/// A line this long runs as it stands (`CONFIG_NSH_LINELEN`).
const LINE_BYTES: usize = 127;
const GREETING: &str = "\nNuttShell (NSH) NuttX-11.0.0\n";
const PROMPT: &str = "nsh> \x1b[K";
const ESCAPE: u8 = 0x1b;

/// When keys come back.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Echo {
    WhenRead,
    AtOnce,
    Never,
}

pub struct Shell {
    input: VecDeque<u8>,
    output: VecDeque<u8>,
    echo: Echo,
    line_end: &'static str,
    line: String,
    /// Whether an escape sequence is being swallowed.
    escaped: bool,
    /// What is left of the line's `;` chain.
    chain: VecDeque<String>,
    blocks: Blocks,
    running: Option<(String, Process)>,
    /// `$?`.
    failed: bool,
    /// PX4 does not notice, and keeps the pipes.
    has_exited: bool,
}

impl Shell {
    pub fn start(system: &mut System) -> Self {
        system.console.push_str("INFO  [mavlink] Starting mavlink shell\n");
        let echo = if system.is(Quirk::NoEcho) {
            Echo::Never
        } else if system.is(Quirk::EchoAtOnce) {
            Echo::AtOnce
        } else {
            Echo::WhenRead
        };
        Self {
            input: VecDeque::new(),
            output: GREETING.bytes().chain(PROMPT.bytes()).collect(),
            echo,
            line_end: if system.is(Quirk::EchoCrlf) { "\r\n" } else { "\n" },
            line: String::new(),
            escaped: false,
            chain: VecDeque::new(),
            blocks: Blocks::default(),
            running: None,
            failed: false,
            has_exited: false,
        }
    }

    /// Closing the pipes ends no command, and ends a half-typed line as a line feed would.
    pub fn close(mut self, system: &mut System) {
        system.console.push_str("INFO  [mavlink] Stopping mavlink shell\n");
        if self.running.is_none() {
            self.input.push_back(b'\n');
        }
        self.output.clear();
        self.run(system);
        if let Some((command, _)) = self.running {
            system.stray_tasks += 1;
            // It polls an input that has hung up, above MAVLink's priority (`listener_main.cpp`).
            system.is_starved |= command.trim_start().starts_with("listener");
        }
    }

    pub fn write(&mut self, bytes: impl Iterator<Item = u8>) {
        if self.has_exited {
            return;
        }
        let bytes: Vec<_> = bytes.collect();
        if self.echo == Echo::AtOnce {
            // It lands behind what is in the output pipe, and ahead of what a command has yet to
            // write there.
            let unwritten = self.output.split_off(PIPE_BYTES.min(self.output.len()));
            for &key in &bytes {
                self.send_echo(key);
            }
            self.output.extend(unwritten);
        }
        self.input.extend(bytes);
    }

    pub fn read(&mut self, most: usize) -> Vec<u8> {
        self.output.drain(..most.min(self.output.len())).collect()
    }

    pub fn is_overfilled(&self) -> bool {
        self.input.len() > PIPE_BYTES
    }

    pub fn is_busy(&self) -> bool {
        !self.output.is_empty()
    }

    /// Runs until it has to wait: for time to pass, for input, or for room in its output pipe.
    pub fn run(&mut self, system: &mut System) {
        while self.output.len() < PIPE_BYTES && !self.has_exited {
            if let Some((command, mut job)) = self.running.take() {
                match job.run(system.uptime, &mut self.input, &mut self.output) {
                    None => return self.running = Some((command, job)),
                    Some(Ending::Again) => self.launch(command, system),
                    Some(ending) => {
                        self.failed = self.blocks.take_result(ending == Ending::Failure);
                        if self.failed {
                            self.chain.clear();
                        }
                        self.continue_chain(system);
                    }
                }
            } else if let Some(byte) = self.input.pop_front() {
                self.edit(byte, system);
            } else {
                return;
            }
        }
    }

    fn edit(&mut self, byte: u8, system: &mut System) {
        if self.escaped {
            self.escaped = byte == b'[';
            return;
        }
        match byte {
            ESCAPE => self.escaped = true,
            0x08 | 0x7f if self.line.pop().is_some() && self.echo != Echo::Never => {
                self.output.extend(b"\x08\x1b[K");
            }
            b' '..=b'~' => self.line.push(byte.into()),
            _ => {}
        }
        if self.echo == Echo::WhenRead {
            self.send_echo(byte);
        }
        if matches!(byte, b'\n' | b'\r') || self.line.len() == LINE_BYTES {
            let line = std::mem::take(&mut self.line);
            match chain_of(&line) {
                Some(chain) => self.chain = chain,
                None => self.output.extend(b"nsh: \": no matching \"\n"),
            }
            self.continue_chain(system);
        }
    }

    fn send_echo(&mut self, key: u8) {
        match key {
            b'\n' | b'\r' => self.output.extend(self.line_end.bytes()),
            b' '..=b'~' => self.output.push_back(key),
            _ => {}
        }
    }

    fn continue_chain(&mut self, system: &mut System) {
        while let Some(command) = self.chain.pop_front() {
            match self.blocks.admit(&command) {
                Ok(None) => {}
                Ok(Some("exit")) => return self.has_exited = true,
                Ok(Some(command)) => return self.launch(command.to_owned(), system),
                Err(word) => {
                    self.output.extend(format!("nsh: {word}: not valid in this context\n").bytes());
                    self.failed = true;
                    self.chain.clear();
                }
            }
        }
        self.output.extend(PROMPT.bytes());
    }

    fn launch(&mut self, command: String, system: &mut System) {
        let expanded = command.replace("$?", if self.failed { "1" } else { "0" }).replace('"', "");
        let words: Vec<_> = expanded.split_whitespace().collect();
        self.running = Some((command, commands::run(&words, system)));
    }
}

/// The line's commands, or `None` if a quote is left open. A `#` ends the search for semicolons, but
/// starts a comment only at the start of a word.
fn chain_of(line: &str) -> Option<VecDeque<String>> {
    let mut chain = VecDeque::new();
    let mut command = String::new();
    let mut is_quoted = false;
    let mut has_hash = false;
    for character in line.chars() {
        match character {
            '#' if !is_quoted && command.chars().last().is_none_or(|last| last == ' ') => break,
            ';' if !is_quoted && !has_hash => chain.push_back(std::mem::take(&mut command)),
            _ => {
                has_hash |= character == '#' && !is_quoted;
                is_quoted ^= character == '"';
                command.push(character);
            }
        }
    }
    chain.push_back(command);
    (!is_quoted).then_some(chain)
}

/// The number after `flag`.
fn option<T: std::str::FromStr>(arguments: &[&str], flag: &str) -> Option<T> {
    arguments.iter().skip_while(|word| **word != flag).nth(1)?.parse().ok()
}

/// One text of these lines, each with its line end.
fn lines(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| line + "\n").collect()
}
