//! What an engine can be told to do, as data, and its reply to each.

use std::collections::BTreeMap;
use std::path::Path;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::FutureExt;
use serde::{Deserialize, Serialize};
use serde_with::{DurationSecondsWithFrac, TryFromInto, serde_as};
use tokio::sync::{mpsc, oneshot};

use super::Plan;
use crate::board::metadata::{ParamTable, Served};
use crate::harness::{PlannedTest, WarnOnly};
use crate::jobs::flash::Flash;
use crate::jobs::restore::RestoreMode;
use crate::jobs::watch::Watched;
use crate::jobs::{Get, Learn, Put, params};
use crate::model::{BenchError, PromptId};
use crate::profile::Profile;
use crate::protocol::params::Params;
use crate::protocol::shell::{Output, Risk};
use crate::suite;
use crate::text::Source;

/// Those up to `Watch` start a job, and are refused while another is under way. A job that is accepted
/// ends in one event with an [exit code](crate::model::EventKind::exit).
#[serde_as]
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::large_enum_variant, reason = "a job sends only a few")]
pub enum Command {
    Run(Plan),
    Flash(Flash),
    Get(Get),
    Put(Put),
    Learn(Learn),
    GetParam(params::Get),
    SetParam(params::Set),
    FindParams(params::Find),
    SaveParams(params::Save),
    DiffParams(params::Diff),
    LoadParams(params::Load),
    Restore(RestoreMode),
    /// Goes on until `CancelRun`. While it does, this changes what is watched.
    Watch(Watched),

    /// Replaces the tests that the run has not yet started.
    Requeue(#[serde_as(as = "Vec<TryFromInto<TestRequest>>")] Vec<PlannedTest>),
    /// Stops the running test, restores the board and goes on.
    CancelTest,
    /// Stops the job. A restore is never cut short.
    CancelRun,
    /// `None` dismisses the prompt.
    Answer {
        id: PromptId,
        typed: Option<String>,
    },

    /// Between jobs: runs a line in the board's shell. Dropping the reply gives up on it.
    Shell {
        line: String,
        mode: ShellMode,
    },
    /// Between jobs: every parameter, with what the board says of it. Dropping the reply gives up.
    ListParams,
    /// Between jobs: has commander report on arming, which comes as an event if it is news.
    CheckArming,
    /// A key for the operator's running line.
    ShellKey(u8),
    /// Between jobs: forgets the board, so that another engine or program can claim it.
    Release,
    /// Cancels, restores, closes the shell, and then ends the stream of events.
    Shutdown,
}

#[serde_as]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ShellMode {
    /// Typed by the operator, who ends it with keys. A hazardous line asks first.
    Operator,
    /// From a script. A hazardous line asks first, unless its risk is `allowed`.
    Script {
        #[serde_as(as = "DurationSecondsWithFrac<f64>")]
        limit: Duration,
        allowed: Option<Risk>,
    },
    /// The front end's own question, such as for completion. It is not mirrored.
    Unseen {
        #[serde_as(as = "DurationSecondsWithFrac<f64>")]
        limit: Duration,
    },
}

#[derive(Debug, PartialEq)]
pub enum Reply {
    Accepted,
    /// With the reason.
    Refused(&'static str),
    /// To a shell line that was accepted, once it has ended.
    Shell(Result<Output, BenchError>),
    Params(Result<ParamList, BenchError>),
}

#[derive(Debug, PartialEq)]
pub struct ParamList {
    pub values: Params,
    pub table: Served<ParamTable>,
}

impl Reply {
    /// The reply to a shell line, with a refusal as an error.
    pub fn into_output(self) -> Result<Output, BenchError> {
        match self {
            Self::Shell(output) => output,
            Self::Refused(reason) => Err(BenchError::host(reason)),
            Self::Accepted | Self::Params(_) => Ok(Output::default()),
        }
    }
}

pub(super) type Request = (Command, oneshot::Sender<Reply>);

#[derive(Clone, Debug)]
pub struct Commands(pub(super) mpsc::UnboundedSender<Request>);

impl Commands {
    /// The command is carried out whether or not its reply is awaited.
    pub fn send(&self, command: Command) -> PendingReply {
        let (reply, replied) = oneshot::channel();
        self.0.send((command, reply)).ok();
        PendingReply(replied)
    }

    pub fn shell(&self, line: &str, mode: ShellMode) -> PendingReply {
        self.send(Command::Shell { line: line.to_owned(), mode })
    }
}

#[derive(Debug)]
pub struct PendingReply(oneshot::Receiver<Reply>);

impl Future for PendingReply {
    type Output = Reply;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Reply> {
        let reply = self.0.poll_unpin(context);
        reply.map(|reply| reply.unwrap_or(Reply::Refused("the engine has stopped")))
    }
}

/// A test as a script names it: `{"test": "soak", "options": {"duration": "60"}}`.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct TestRequest {
    test: String,
    /// For a test that only this profile has.
    profile: Option<String>,
    options: BTreeMap<String, String>,
    skipped: bool,
    required: bool,
    warn_only: WarnOnly,
}

impl From<PlannedTest> for TestRequest {
    fn from(test: PlannedTest) -> Self {
        Self {
            test: test.kind.name().to_owned(),
            options: test.settings().clone(),
            profile: test.kind.profile,
            skipped: test.skipped,
            required: test.required,
            warn_only: test.warn_only,
        }
    }
}

impl TryFrom<TestRequest> for PlannedTest {
    type Error = Source;

    fn try_from(request: TestRequest) -> Result<Self, Source> {
        let profile = request.profile.map(|name| Profile::load(Path::new(&name))).transpose()?;
        let of_profile = profile.map(|profile| profile.tests).unwrap_or_default();
        let mut test = Self::new(suite::find_with(&request.test, &of_profile)?);
        for (option, value) in &request.options {
            test.set(option, value)?;
        }
        test.skipped = request.skipped;
        test.required = request.required;
        test.warn_only = request.warn_only;
        Ok(test)
    }
}
