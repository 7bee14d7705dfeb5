//! The words that every layer shares.

mod capabilities;
mod error;
mod event;
mod exit;
mod finding;
mod identity;
mod prompt;
mod wait;

pub use capabilities::{Capabilities, Quirk, Release, Uarts};
pub use error::{BenchError, Stall};
pub use event::{
    BoardId, CAMPAIGN_LOG, EVENT_LOG, Event, EventKind, Events, GATE, LinkId, Planned, RunInfo,
};
pub use exit::Exit;
pub use finding::{Check, Measurement, Outcome, Override, Progress, TestResult, Tolerated};
pub use identity::{Firmware, Identity};
pub use prompt::{Instruction, Prompt, PromptId, PromptKind};
pub use wait::{Deadline, within};
