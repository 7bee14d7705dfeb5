//! Reads PX4's report (`src/systemcmds/hardfault_log/hardfault_log.c`) and what NuttX prints as it
//! crashes (`arch/arm/src/common/arm_assert.c`).

use std::sync::LazyLock;

use regex::Regex;

use super::{Build, Crash, Stack};
use crate::text;

const MAX_CRASHES: usize = 100;
const MAX_STACK_WORDS: usize = 4096;
const MAX_REGISTERS: usize = 64;

static HEADING: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let place = r"file: ?(\S{1,200}?)(?: at line: | line: |:)(\d+)";
    Regex::new(&format!(
        r"(?:Type:|Assertion failed).*?{place}(?:.*?task: (.{{1,60}}?)(?: process:.*)?$)?"
    ))
    .ok()
});
static VALUE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(\w+): *(?:0x)?([0-9a-fA-F]{8})\b").ok());

#[derive(Default)]
struct Parser {
    crashes: Vec<Crash>,
    /// The last crash is still being printed.
    is_open: bool,
    /// As `ver all` printed it at the boot.
    build: Build,
    /// NuttX prints the fault status before its heading.
    fault_status: Vec<(String, u32)>,
    is_in_interrupt_stack: bool,
    /// PX4 lists a stack from above its top downwards, as far as this is true.
    is_above_sp: bool,
}

impl Crash {
    /// Every crash that `text` tells of, in order.
    pub fn all_in(text: &str) -> Vec<Self> {
        let mut parser = Parser::default();
        for line in text.split(['\n', '\r']) {
            parser.line(text::plain(line).trim());
        }
        parser.crashes
    }
}

impl Parser {
    fn line(&mut self, line: &str) {
        if let Some(heading) = HEADING.as_ref().and_then(|it| it.captures(line)) {
            let part = |index| heading.get(index).map(|part| text::one_line(part.as_str()));
            self.is_open = self.crashes.len() < MAX_CRASHES;
            self.crashes.extend(self.is_open.then(|| Crash {
                file: part(1).unwrap_or_default(),
                line: part(2).unwrap_or_default(),
                task: part(3),
                build: self.build.clone(),
                registers: self.fault_status.drain(..).collect(),
                ..Crash::default()
            }));
        } else if line.contains("CFSR:") {
            self.fault_status = values(line).collect();
        } else if line.contains("END Fault Log") || line.starts_with("HW arch:") {
            self.is_open = false;
        } else if self.is_open {
            self.line_of_crash(line);
        } else {
            self.build.take(line);
        }
    }

    fn line_of_crash(&mut self, line: &str) {
        let Some(crash) = self.crashes.last_mut() else { return };
        crash.build.take(line);
        let lower = line.to_lowercase();
        if lower.ends_with("stack:") || lower.contains("sp memory region") {
            self.is_in_interrupt_stack = lower.contains("irq") || lower.contains("interrupt");
            self.is_above_sp = true;
        }
        let sp = crash.register("sp");
        let stack = if self.is_in_interrupt_stack {
            &mut crash.interrupt_stack
        } else {
            &mut crash.task_stack
        };
        if let Some((_, row)) = line.split_once("0x").filter(|(before, _)| before.is_empty()) {
            if self.is_above_sp {
                stack.add_descending(row);
            }
            self.is_above_sp &= !line.ends_with(" sp");
        } else if let Some((_, row)) =
            line.split_once("dump: ").filter(|(it, _)| it.contains("stack"))
        {
            stack.add_ascending(row, sp.unwrap_or(0));
        } else {
            for (name, value) in values(line) {
                match name.as_str() {
                    "bottom" | "base" => stack.bottom = Some(value),
                    "size" => stack.size = Some(value),
                    _ if crash.registers.len() < MAX_REGISTERS => {
                        crash.registers.entry(name).or_insert(value);
                    }
                    _ => {}
                }
            }
        }
    }
}

impl Build {
    fn take(&mut self, line: &str) {
        let Some((label, value)) = line.split_once(": ") else { return };
        let value = Some(format!("{:.64}", value.trim()));
        match label {
            "FW git-hash" | "PX4 git-hash" => self.git_hash = value,
            "Build datetime" => self.datetime = value,
            _ => {}
        }
    }
}

impl Stack {
    /// `2003a5d0 0x000036d1`, and perhaps a remark. What lies above the top is not the stack's.
    fn add_descending(&mut self, row: &str) {
        if row.ends_with(" top") {
            self.words.clear();
        }
        let word = row.split_once(" 0x").and_then(|(_, word)| hex(word.get(..8)?));
        if let Some(word) = word.filter(|_| self.words.len() < MAX_STACK_WORDS) {
            self.words.insert(0, word);
        }
    }

    /// `2003a5c0: 00000000 00003723 ...`, which starts a little below the stack pointer.
    fn add_ascending(&mut self, row: &str, sp: u32) {
        let Some((address, words)) = row.split_once(':') else { return };
        let Some(address) = hex(address) else { return };
        let addresses = (u64::from(address)..).step_by(4);
        let words = addresses.zip(words.split_whitespace().map_while(hex));
        let room = MAX_STACK_WORDS.saturating_sub(self.words.len());
        self.words
            .extend(words.filter(|(at, _)| *at >= sp.into()).map(|(_, word)| word).take(room));
    }
}

fn values(line: &str) -> impl Iterator<Item = (String, u32)> {
    let found = VALUE.iter().flat_map(|value| value.captures_iter(line));
    found.filter_map(|it| Some((it.get(1)?.as_str().to_lowercase(), hex(it.get(2)?.as_str())?)))
}

fn hex(digits: &str) -> Option<u32> {
    u32::from_str_radix(digits.trim().trim_start_matches("0x"), 16).ok()
}
