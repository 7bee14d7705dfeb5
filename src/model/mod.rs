//! The words that every layer shares.

mod capabilities;
mod error;
mod event;
mod exit;
mod finding;
mod identity;
mod measurement;
mod pose;
mod prompt;
mod topics;
mod wait;

pub use capabilities::{Capabilities, Quirk, Release, Uarts};
pub use error::{BenchError, Stall};
pub use event::{
    BoardId, CAMPAIGN_LOG, EVENT_LOG, Event, EventKind, Events, GATE, LinkId, Planned, RunInfo,
};
pub use exit::Exit;
pub use finding::{Check, Outcome, Override, Progress, TestResult, Tolerated};
pub use identity::{Firmware, FirmwareVersion, Guid, Identity};
pub use measurement::{Better, Measurement, MeasurementKind};
pub use pose::Pose;
pub use prompt::{Instruction, OperatorAction, Prompt, PromptId, PromptKind};
pub use topics::is_event_topic;
pub use wait::{Deadline, within};
