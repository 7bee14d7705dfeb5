//! The words that every layer shares.

mod capabilities;
pub mod clock;
#[cfg(test)]
pub mod corpus;
mod crc;
mod document;
mod event;
mod exit;
mod fault;
pub mod file;
mod finding;
mod identity;
pub mod process;
mod prompt;
mod serial_pattern;
pub mod text;
mod wait;

pub use capabilities::{Capabilities, Quirk, Release, Uarts};
pub use crc::PX4_CRC32;
pub use document::{Document, Mistake};
pub use event::{
    BoardId, CAMPAIGN_LOG, EVENT_LOG, Event, EventKind, Events, GATE, LinkId, Planned, RunInfo,
};
pub use exit::Exit;
pub use fault::{Fault, Stall};
pub use finding::{Check, Measurement, Outcome, Override, Progress, TestResult, Tolerated};
pub use identity::{Firmware, Identity};
pub use prompt::{Instruction, Prompt, PromptId, PromptKind};
pub use serial_pattern::SerialPattern;
pub use wait::{Deadline, within};

/// Makes a property test try the same cases on every run. `FMUBENCH_FUZZ=CASES` turns it into a
/// long search from a new seed.
#[cfg(test)]
pub fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    let fuzz =
        std::env::var("FMUBENCH_FUZZ").ok().map(|cases| (cases.parse().unwrap(), RngSeed::Random));
    let (cases, rng_seed) = fuzz.unwrap_or((256, RngSeed::Fixed(1)));
    // The default allowance for `prop_assume!` is fixed, and would end a long search early.
    let max_global_rejects = cases;
    Config { cases, rng_seed, max_global_rejects, failure_persistence: None, ..Config::default() }
}
