//! The words that every layer shares.

pub mod clock;
mod crc;
mod document;
mod event;
mod exit;
mod fault;
mod finding;
mod identity;
mod prompt;
pub mod text;
mod wait;

pub use crc::PX4_CRC32;
pub use document::{Document, Mistake};
pub use event::{BoardId, EVENT_LOG, Event, EventKind, Events, GATE, LinkId, Planned, RunInfo};
pub use exit::Exit;
pub use fault::{Fault, Stall};
pub use finding::{Check, Measurement, Outcome, Progress, TestResult};
pub use identity::{Firmware, Identity};
pub use prompt::{Instruction, Prompt, PromptId, PromptKind};
pub use wait::{Deadline, within};

/// Makes a property test try the same cases on every run.
#[cfg(test)]
pub fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}
