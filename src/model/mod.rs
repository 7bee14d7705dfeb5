//! The words that every layer shares.

mod capabilities;
mod error;
mod event;
mod exit;
mod finding;
mod identity;
mod log_report;
mod measurement;
mod pose;
mod prompt;
mod series;
mod topics;
mod unit;
mod wait;

pub use capabilities::{Capabilities, Quirk, Release, Uarts};
pub use error::{BenchError, Stall};
pub use event::{
    BoardId, CAMPAIGN_LOG, EVENT_LOG, Event, EventKind, Events, GATE, LinkId, Planned, RunInfo,
};
pub use exit::Exit;
pub use finding::{
    ArmingReport, BoardEvent, Check, Explanation, Outcome, Override, Progress, TestResult,
    Tolerated,
};
pub use identity::{Firmware, FirmwareVersion, Guid, Identity};
pub use log_report::{Chart, LogLine, LogReport, Severity};
pub use measurement::{Better, Measurement, MeasurementKind, RAM_IN_USE};
pub use pose::Pose;
pub use prompt::{Instruction, OperatorAction, Prompt, PromptId, PromptKind};
pub use series::Series;
pub use topics::{has_steady_rate, is_event_topic};
pub use unit::{Production, Unit};
pub use wait::{Deadline, within};
