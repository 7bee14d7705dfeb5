//! NuttShell behind its two pipes (`src/modules/mavlink/mavlink_shell.cpp`, NuttX's `nshlib`).

mod commands;
mod files;
mod job;
mod modules;
mod param;
mod reports;
mod sd_tests;
mod serial_test;
mod topics;

use std::collections::VecDeque;

use super::firmware::System;
use job::{Ending, Job};

/// The size of each pipe (`CONFIG_DEV_PIPE_SIZE`).
pub const PIPE_BYTES: usize = 70;
/// A line this long runs as it stands (`CONFIG_NSH_LINELEN`).
const LINE_BYTES: usize = 127;
const GREETING: &str = "\nNuttShell (NSH) NuttX-11.0.0\n";
const PROMPT: &str = "nsh> \x1b[K";
const ESCAPE: u8 = 0x1b;

pub struct Shell {
    input: VecDeque<u8>,
    output: VecDeque<u8>,
    line: String,
    /// Whether an escape sequence is being swallowed.
    escaped: bool,
    /// What is left of the line's `;` chain.
    chain: VecDeque<String>,
    running: Option<(String, Job)>,
    /// `$?`.
    failed: bool,
}

impl Shell {
    pub fn new() -> Self {
        Self {
            input: VecDeque::new(),
            output: GREETING.bytes().chain(PROMPT.bytes()).collect(),
            line: String::new(),
            escaped: false,
            chain: VecDeque::new(),
            running: None,
            failed: false,
        }
    }

    pub fn write(&mut self, bytes: impl Iterator<Item = u8>) {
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
        while self.output.len() < PIPE_BYTES {
            if let Some((command, mut job)) = self.running.take() {
                match job.run(system.uptime, &mut self.input, &mut self.output) {
                    None => return self.running = Some((command, job)),
                    Some(Ending::Again) => self.start(command, system),
                    Some(ending) => {
                        self.failed = ending == Ending::Failure;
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
            0x08 | 0x7f if self.line.pop().is_some() => self.output.extend(b"\x08\x1b[K"),
            b' '..=b'~' => {
                self.line.push(byte.into());
                self.output.push_back(byte);
            }
            _ => {}
        }
        if matches!(byte, b'\n' | b'\r') || self.line.len() == LINE_BYTES {
            self.output.push_back(b'\n');
            let line = std::mem::take(&mut self.line);
            let commands = line.split('#').take(1).flat_map(|code| code.split(';'));
            self.chain = commands.filter(|it| !it.trim().is_empty()).map(str::to_owned).collect();
            self.continue_chain(system);
        }
    }

    fn continue_chain(&mut self, system: &mut System) {
        match self.chain.pop_front() {
            Some(command) => self.start(command, system),
            None => self.output.extend(PROMPT.bytes()),
        }
    }

    fn start(&mut self, command: String, system: &mut System) {
        let expanded = command.replace("$?", if self.failed { "1" } else { "0" }).replace('"', "");
        let words: Vec<_> = expanded.split_whitespace().collect();
        self.running = Some((command, commands::run(&words, system)));
    }
}

/// The number after `flag`.
fn option<T: std::str::FromStr>(arguments: &[&str], flag: &str) -> Option<T> {
    arguments.iter().skip_while(|word| **word != flag).nth(1)?.parse().ok()
}

/// One text of these lines, each with its line end.
fn lines(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| line + "\n").collect()
}
