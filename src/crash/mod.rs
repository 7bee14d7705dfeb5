//! What a board says of its own crash: in a `fault_*.log`, at the end of a ULog, or on its debug
//! UART.

mod cause;
mod elf;
mod parse;
#[cfg(test)]
pub mod tests;

use std::collections::BTreeMap;
use std::fmt::{self, Display};

pub use self::elf::{Elf, ElfError};

/// No report is a tenth of this, but a day's output of a debug UART can be.
pub const MAX_FILE_BYTES: u64 = 64 << 20;
const SHOWN_REGISTERS: [&str; 6] = ["pc", "lr", "sp", "xpsr", "cfsr", "hfsr"];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Crash {
    task: Option<String>,
    /// Where the firmware gave up. For a fault, that is NuttX's handler.
    file: String,
    line: String,
    build: Build,
    /// By their names in lower case.
    registers: BTreeMap<String, u32>,
    interrupt_stack: Stack,
    task_stack: Stack,
}

/// What tells one firmware from another.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Build {
    git_hash: Option<String>,
    /// As in `Jul  3 2017 16:02:41`.
    datetime: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Stack {
    bottom: Option<u32>,
    size: Option<u32>,
    /// The words from the stack pointer upwards, which are the callers'.
    words: Vec<u32>,
}

impl Crash {
    /// Labels and values. With `elf`, they end in the functions, or in why that is not known.
    pub fn facts(&self, elf: Option<&Elf>) -> (Vec<(&'static str, String)>, Result<(), ElfError>) {
        let registers = SHOWN_REGISTERS
            .into_iter()
            .filter_map(|name| Some(format!("{name} {:#010x}", self.register(name)?)));
        let facts = [
            ("Task", self.task.clone()),
            ("Fault", Some(self.cause())),
            ("Interrupt", self.interrupt().map(|it| format!("it was handling exception {it}"))),
            ("Stack", self.overflow()),
            (
                "Registers",
                Some(registers.collect::<Vec<_>>().join(", ")).filter(|it| !it.is_empty()),
            ),
            ("Git hash", self.build.git_hash.clone()),
            ("Built", self.build.datetime.clone()),
        ];
        let mut facts: Vec<_> =
            facts.into_iter().filter_map(|(label, it)| Some((label, it?))).collect();
        let places = elf.map_or(Ok(Vec::new()), |elf| elf.places(self));
        let decoded = places.map(|places| facts.extend(places));
        (facts, decoded)
    }

    fn register(&self, name: &str) -> Option<u32> {
        self.registers.get(name).copied()
    }

    /// The number of the exception whose handler crashed.
    fn interrupt(&self) -> Option<u32> {
        self.register("xpsr").map(|xpsr| xpsr & 0x1ff).filter(|number| *number != 0)
    }

    fn stack(&self) -> &Stack {
        if self.interrupt().is_some() { &self.interrupt_stack } else { &self.task_stack }
    }

    fn overflow(&self) -> Option<String> {
        let Stack { bottom, size, .. } = self.stack();
        let beyond = bottom.as_ref()?.checked_sub(self.register("sp")?).filter(|it| *it > 0)?;
        Some(format!("it has overflowed its {} B by {beyond} B", size.as_ref()?))
    }
}

/// In one line.
impl Display for Crash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(task) = &self.task {
            write!(f, "in the task {task}: ")?;
        }
        f.write_str(&self.cause())?;
        self.register("pc").map_or(Ok(()), |pc| write!(f, " (pc {pc:#010x})"))
    }
}
