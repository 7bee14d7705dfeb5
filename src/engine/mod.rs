//! Commands in, events out. One engine works on one board, for either front end.

mod control;
pub mod dialers;
mod errand;
mod idle_shell;
mod plan;
mod run;
mod supervise;
#[cfg(test)]
pub mod tests;
mod worker;

use std::path::PathBuf;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::Instant;

use self::dialers::Wiring;
pub use self::dialers::{Connection, SetupError};
pub use self::plan::{Plan, RunKind};
use self::worker::Worker;
use crate::board::{Board, StateDir};
use crate::harness::{BoardContext, Job, Operator, PlannedTest};
use crate::jobs::Get;
use crate::jobs::flash::FlashOptions;
use crate::jobs::restore::RestoreMode;
use crate::link::{GroundStation, Link};
use crate::model::{BenchError, BoardId, Event, Events, LinkId, Progress, PromptId};
use crate::protocol::shell::{Output, Risk};
use crate::report::event_log;

#[derive(Clone, Debug)]
pub struct Setup {
    pub board: BoardId,
    pub connection: Connection,
    pub second_connection: Option<Connection>,
    pub connect_timeout: Duration,
    /// Shares the first link. It is read-only during every job that ends in `RunFinished`.
    pub forward: Option<GroundStation>,
    /// Someone can answer prompts.
    pub attended: bool,
    /// Between runs, keep finding the board and keep its shell open for the operator.
    pub interactive: bool,
}

#[derive(Debug)]
pub enum Command {
    /// Ends in `RunFinished`. Ignored while a run or a restore is under way, as is `Restore`.
    Run(Plan),
    /// Replaces the tests that the run has not yet started.
    Requeue(Vec<PlannedTest>),
    /// Stops the running test, restores the board and goes on.
    CancelTest,
    CancelRun,
    /// Ends in `RunFinished` too.
    Restore(RestoreMode),
    /// Flashes a file, outside a run. Ends in `RunFinished` too.
    Flash(PathBuf, FlashOptions),
    /// Copies a file from the board, or lists a folder. Ends in `RunFinished` too.
    Get(Get),
    /// Between jobs: forgets the board, so that another engine or program can claim it.
    Release,
    /// Does one job outside a run, and undoes what it leaves journalled. Ends in `RunFinished` too.
    Errand(Box<dyn Job>),
    /// `None` dismisses the prompt.
    Answer {
        id: PromptId,
        typed: Option<String>,
    },
    /// The shell's commands are dropped while a run holds it.
    Shell(ShellRequest),
    /// A key for the operator's running command.
    ShellKey(u8),
    /// Cancels, restores, closes the shell, and then ends the stream of events.
    Shutdown,
}

#[derive(Debug)]
pub struct ShellRequest {
    pub line: String,
    pub mode: ShellMode,
    /// Dropped unanswered if the line is never run.
    pub reply: oneshot::Sender<Result<Output, BenchError>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShellMode {
    /// Typed by the operator, who ends it with keys. A hazardous line asks first.
    Operator,
    /// From a script. A hazardous line asks first, unless its risk is `allowed`.
    Script { limit: Duration, allowed: Option<Risk> },
    /// The front end's own question, such as for completion. It is not mirrored.
    Unseen { limit: Duration },
}

/// The front end's side of a running engine.
#[derive(Debug)]
pub struct Engine {
    pub commands: Commands,
    /// Every event, in order. It ends after `Shutdown`.
    pub events: mpsc::UnboundedReceiver<Event>,
    pub progress: watch::Receiver<Progress>,
    /// For sampling health and watching telemetry.
    pub links: Vec<Link>,
    /// The instant from which `Event::t` counts.
    pub origin: Instant,
}

#[derive(Clone, Debug)]
pub struct Commands(mpsc::UnboundedSender<Command>);

impl Commands {
    pub fn send(&self, command: Command) {
        // After `Shutdown` there is nothing left to command.
        self.0.send(command).ok();
    }

    /// Runs a line in the board's shell. Dropping the receiver gives up on it.
    pub fn shell(
        &self,
        line: &str,
        mode: ShellMode,
    ) -> oneshot::Receiver<Result<Output, BenchError>> {
        let (reply, replied) = oneshot::channel();
        self.send(Command::Shell(ShellRequest { line: line.to_owned(), mode, reply }));
        replied
    }
}

impl Engine {
    pub fn start(setup: Setup) -> Result<Self, SetupError> {
        let wiring = Wiring::new(&setup)?;
        let state_dir = wiring.state_dir()?;
        Self::wired(setup, wiring, state_dir)
    }

    pub fn wired(setup: Setup, wiring: Wiring, state_dir: StateDir) -> Result<Self, SetupError> {
        let (sink, emitted) = Events::channel(setup.board);
        let link = Link::start(LinkId::Link1, wiring.first, sink.clone());
        let second_link =
            wiring.second.map(|dialer| Link::start(LinkId::Link2, dialer, sink.clone()));
        let sharing = setup.forward.map(|station| station.share(&link, sink.clone()));
        let sharing = sharing.transpose().map_err(SetupError::Forward)?;
        let board = Board::new(link, second_link, state_dir, sink.clone());
        let links = board.links().cloned().collect();
        let origin = sink.origin();
        let (progress_sender, progress) = watch::channel(Progress::default());
        let context = BoardContext {
            board,
            operator: Operator::new(setup.attended, sink.clone()),
            events: sink,
            progress: progress_sender,
            connect_timeout: setup.connect_timeout,
        };
        let (commands, commanded) = mpsc::unbounded_channel();
        let (forward, events) = mpsc::unbounded_channel();
        let mut log = event_log::EventLog::default();
        let worker = Worker::new(setup, context, log.trouble()).serve(commanded);
        let pass_on = move |event: Event| {
            log.record(&event);
            if let Some(board) = &wiring.virtual_board {
                dialers::follow_instruction(board, &event);
            }
            forward.send(event).ok();
        };
        tokio::spawn(relay(worker, emitted, pass_on).inspect(|()| drop(sharing)));
        Ok(Self { commands: Commands(commands), events, progress, links, origin })
    }
}

/// Passes on every event for as long as the worker runs.
async fn relay(
    worker: impl Future<Output = ()>,
    mut emitted: mpsc::UnboundedReceiver<Event>,
    mut pass_on: impl FnMut(Event),
) {
    let mut worker = std::pin::pin!(worker);
    loop {
        tokio::select! {
            biased;
            () = &mut worker => break,
            Some(event) = emitted.recv() => pass_on(event),
        }
    }
    std::iter::from_fn(|| emitted.try_recv().ok()).for_each(pass_on);
}
