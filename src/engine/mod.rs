//! Commands in, events out. One engine works on one board, for any client.

mod audit;
mod command;
mod control;
pub mod dialers;
mod idle_shell;
mod one_job;
mod plan;
mod records;
mod run;
mod supervisor;
#[cfg(test)]
pub mod tests;
mod worker;

use std::path::PathBuf;
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::time::Instant;

pub use self::command::{Command, Commands, ParamList, PendingReply, Reply, ShellMode};
use self::dialers::Wiring;
pub use self::dialers::{Connection, SetupError};
pub use self::one_job::OneJob;
pub use self::plan::{Plan, RunKind};
use self::records::Records;
use self::worker::Worker;
use crate::board::{Board, StateDir, Switches};
use crate::crash::Elf;
use crate::harness::{BoardContext, Operator};
use crate::host::debug_log::DebugLog;
use crate::host::task;
use crate::link::{DebugUart, GroundStation, Link};
use crate::model::{BoardId, Event, Events, LinkId, Progress};

#[derive(Clone, Debug)]
pub struct Setup {
    pub board: BoardId,
    pub connection: Connection,
    pub second_connection: Option<Connection>,
    pub connect_timeout: Duration,
    /// Shares the first link. It is read-only during every job.
    pub forward: Option<GroundStation>,
    /// Someone can answer prompts.
    pub attended: bool,
    /// Between runs, keep finding the board and keep its shell open for the operator.
    pub interactive: bool,
    pub equipment: Equipment,
}

/// What the bench has for this board besides its links.
#[derive(Clone, Debug, Default)]
pub struct Equipment {
    pub debug_uart: Option<Connection>,
    /// The firmware's, for naming the functions in a crash.
    pub elf: Option<PathBuf>,
    pub switches: Switches,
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

impl Engine {
    pub fn start(setup: Setup) -> Result<Self, SetupError> {
        setup.equipment.elf.as_deref().map(Elf::open).transpose()?;
        let wiring = Wiring::new(&setup)?;
        let state_dir = wiring.state_dir()?;
        Self::wired(setup, wiring, state_dir)
    }

    pub fn wired(setup: Setup, wiring: Wiring, state_dir: StateDir) -> Result<Self, SetupError> {
        let log = DebugLog::default();
        log.clone().collect_now(|| Self::spawn(setup, wiring, state_dir, log))
    }

    fn spawn(
        setup: Setup,
        wiring: Wiring,
        state_dir: StateDir,
        log: DebugLog,
    ) -> Result<Self, SetupError> {
        tracing::debug!(
            "fmubench {} on {}: {setup:?}",
            env!("CARGO_PKG_VERSION"),
            std::env::consts::OS
        );
        let (sink, mut emitted) = Events::channel(setup.board);
        let (lan, switches) = (wiring.lan(), wiring.switches(&setup));
        let link = Link::start(LinkId::Link1, wiring.first, sink.clone());
        let second_link =
            wiring.second.map(|dialer| Link::start(LinkId::Link2, dialer, sink.clone()));
        let sharing = setup.forward.map(|station| station.share(&link, sink.clone()));
        let sharing = sharing.transpose().map_err(SetupError::Forward)?;
        let debug_uart = wiring.debug_uart.map(|dialer| DebugUart::start(dialer, sink.clone()));
        let board = Board::new(link, second_link, state_dir, sink.clone())
            .with_debugging(debug_uart, setup.equipment.elf.clone())
            .with_switches(switches);
        let links = board.links().cloned().collect();
        let origin = sink.origin();
        let (progress_sender, progress) = watch::channel(Progress::default());
        let context = BoardContext {
            board,
            operator: Operator::new(setup.attended, sink.clone()),
            events: sink.clone(),
            progress: progress_sender,
            connect_timeout: setup.connect_timeout,
            lan,
        };

        let (to_client, events) = mpsc::unbounded_channel();
        let mut records = Records::start(log, sink.clone(), to_client);
        let (commands, requests) = mpsc::unbounded_channel();
        let worker = Worker::new(setup, context, records.log_error()).serve(requests);
        let mut worker = task::spawn_watched("the engine", sink, worker);
        task::spawn(async move {
            loop {
                let event = tokio::select! {
                    biased;
                    Some(event) = emitted.recv() => event,
                    _ = &mut worker => break,
                };
                if let Some(board) = &wiring.virtual_board {
                    dialers::follow_instruction(board, &event);
                }
                records.pass_on(event).await;
            }
            // The worker's last events may have come just after the channel was found empty.
            while let Ok(event) = emitted.try_recv() {
                records.pass_on(event).await;
            }
            drop(sharing);
        });
        Ok(Self { commands: Commands(commands), events, progress, links, origin })
    }
}
