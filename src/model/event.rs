//! The one stream from which the screen, the output and every report are derived.

use std::fmt::{self, Display};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use tokio::time::Instant;

use super::{
    ArmingReport, BoardEvent, Capabilities, Check, Exit, Firmware, Identity, Instruction,
    LogReport, Measurement, Override, Production, Prompt, PromptId, TestResult, Tolerated,
};
use crate::text;

/// The firmware gate reports like a test of this name, and is not counted as one.
pub const GATE: &str = "preflight";

/// The event log's name in a run's folder.
pub const EVENT_LOG: &str = "events.jsonl";

/// What a campaign's folder has in its place.
pub const CAMPAIGN_LOG: &str = "campaign.jsonl";

/// Tells apart the boards that one process works on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct BoardId(pub u16);

/// The first or the second connection on the command line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LinkId {
    Link1,
    Link2,
}

impl Display for LinkId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Link1 => "link1",
            Self::Link2 => "link2",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// Seconds since the engine started.
    pub t: f64,
    pub board: BoardId,
    #[serde(flatten)]
    pub kind: EventKind,
}

/// A board runs one test at a time, so findings belong to the test that started last.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum EventKind {
    RunStarted(RunInfo),
    /// Follows `RunStarted`, once the reports are written. Its code is final.
    RunFinished {
        exit: Exit,
    },
    /// Ends any other job, and a run that could not start.
    JobFinished {
        exit: Exit,
    },
    /// The job cannot be done, or the tool or the host broke outside any test.
    Error {
        text: String,
    },
    Identified(Identity),
    FirmwareSettled(Firmware),
    Probed(Capabilities),
    /// Between jobs, the board is gone or was never reached. The reason names the next step.
    Disconnected {
        reason: String,
    },

    TestStarted {
        test: String,
        arguments: Vec<String>,
    },
    /// A test that never started, such as one named in `--skip`, only finishes.
    TestFinished(TestResult),
    Check(Check),
    Tolerated(Tolerated),
    /// What this board or its firmware could not be tested for, and why.
    Untested {
        text: String,
    },
    Measured(Measurement),
    /// One point of a plot.
    Point {
        series: String,
        x: f64,
        y: f64,
    },
    Artifact {
        path: PathBuf,
    },
    Note {
        text: String,
    },
    Warning {
        text: String,
    },
    /// A line to show as it is, such as a compiler's.
    Output {
        text: String,
    },
    /// The board is not as it was found: these are still to be put back.
    Unrestored {
        remaining: Vec<String>,
    },

    Asked {
        id: PromptId,
        prompt: Prompt,
    },
    PromptClosed {
        id: PromptId,
    },
    Instructed(Instruction),
    /// The last instruction is over, and this is what the test saw.
    Detected {
        text: String,
    },

    LinkUp {
        link: LinkId,
    },
    LinkDown {
        link: LinkId,
        reason: String,
    },
    /// The time between two of the autopilot's heartbeats. If the host stood still meanwhile,
    /// it says nothing about the board.
    HeartbeatGap {
        link: LinkId,
        seconds: f64,
        host_stalled: bool,
    },
    Rebooted {
        link: LinkId,
    },
    /// `severity` is MAVLink's: 0 is an emergency, 7 is debugging.
    StatusText {
        link: LinkId,
        severity: u8,
        text: String,
    },
    /// What the first link's shell printed, escape codes included.
    Shell {
        text: String,
    },
    BoardEvent(BoardEvent),
    /// Comes when it changes.
    Arming(ArmingReport),
    /// A line from the debug UART.
    DebugUart {
        text: String,
    },
    /// What the test's log holds.
    LogRead(LogReport),
    /// The topics that can be watched, as `name#instance`, with their rates where those are known.
    Topics {
        rates: Vec<(String, Option<u32>)>,
    },
    /// The latest message of the open topic, as names and printed values.
    TopicFields {
        instance: String,
        fields: Vec<(String, String)>,
    },
}

impl EventKind {
    /// The exit code, if this is the last event of a job.
    pub fn exit(&self) -> Option<Exit> {
        match self {
            Self::RunFinished { exit } | Self::JobFinished { exit } => Some(*exit),
            _ => None,
        }
    }

    /// There are too many of these for the debug log, and the event log has them all.
    fn is_bulk(&self) -> bool {
        matches!(
            self,
            Self::Measured(_)
                | Self::Point { .. }
                | Self::HeartbeatGap { .. }
                | Self::Shell { .. }
                | Self::DebugUart { .. }
                | Self::LogRead(_)
                | Self::Topics { .. }
                | Self::TopicFields { .. }
        )
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunInfo {
    /// RFC 3339, in UTC.
    pub started: String,
    pub tool_version: String,
    /// Holds the run's own files. Each test's folder is beside it.
    pub folder: PathBuf,
    pub connections: Vec<String>,
    pub profile: Option<String>,
    pub queue: Vec<Planned>,
    #[serde(default)]
    pub serial: Option<String>,
    #[serde(default)]
    pub overrides: Vec<Override>,
    /// The tests that the profile requires, whether or not they are queued.
    #[serde(default)]
    pub required: Vec<String>,
    /// Of the profile's text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile_sha256: Option<String>,
    #[serde(default, skip_serializing_if = "Production::is_unknown")]
    pub production: Production,
    /// The earlier run, or the folder of runs, that this one must be no worse than.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<PathBuf>,
    /// A test may run before its turn. The summary and the reports keep the queue's order.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_reorder: bool,
}

impl RunInfo {
    /// Puts what is known of each test in the order of the queue, whichever ran first. What is not
    /// in the queue keeps its place.
    pub fn restore_order<T>(&self, results: &mut [T], name: impl Fn(&T) -> &str) {
        if !self.may_reorder {
            return;
        }
        let place = |result: &T| self.queue.iter().position(|planned| planned.test == name(result));
        for queued in results.chunk_by_mut(|a, b| place(a).and(place(b)).is_some()) {
            queued.sort_by_key(place);
        }
    }
}

/// A test's place in a run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Planned {
    pub test: String,
    pub skipped: bool,
    /// A skip of this test is a failure.
    pub required: bool,
    /// The checks and counters that are only to warn.
    #[serde(default)]
    pub warn_only: Vec<String>,
    /// The profile spells it out, even if fmubench has a test of that name too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_profiles_own: bool,
}

/// Where the layers of one board put their events.
#[derive(Clone, Debug)]
pub struct Events {
    board: BoardId,
    origin: Instant,
    sender: mpsc::UnboundedSender<Event>,
}

impl Events {
    pub fn channel(board: BoardId) -> (Self, mpsc::UnboundedReceiver<Event>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (Self { board, origin: Instant::now(), sender }, receiver)
    }

    /// The instant from which `Event::t` counts.
    pub fn origin(&self) -> Instant {
        self.origin
    }

    pub fn emit(&self, kind: EventKind) {
        if !kind.is_bulk() {
            tracing::debug!("{kind:?}");
        }
        let t = self.origin.elapsed().as_secs_f64();
        // Once nobody listens the program is ending, and a restore must still go on.
        self.sender.send(Event { t, board: self.board, kind }).ok();
    }

    pub fn note(&self, text: impl Display) {
        self.emit(EventKind::Note { text: text::one_line(&text.to_string()) });
    }

    pub fn error(&self, text: impl Display) {
        self.emit(EventKind::Error { text: text.to_string() });
    }

    pub fn warn(&self, text: impl Display) {
        self.emit(EventKind::Warning { text: text::one_line(&text.to_string()) });
    }
}
