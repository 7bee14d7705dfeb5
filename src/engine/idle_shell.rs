//! Between runs: keeps finding the board, and runs the operator's lines in its shell.

use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::worker::BUSY;
use super::{ParamList, Reply, ShellMode};
use crate::harness::Bench;
use crate::host::task;
use crate::jobs::restore;
use crate::link::{Epoch, Stage, Status};
use crate::model::{BenchError, EventKind, Events, Guid, Measurement, RAM_IN_USE};
use crate::protocol::params;
use crate::protocol::shell::{CTRL_C, Output};

/// Short, so that the screen soon says what is in the way.
const SEARCH_LIMIT: Duration = Duration::from_secs(4);
const SEARCH_PAUSE: Duration = Duration::from_millis(200);
/// `top` looks for a key once a second.
const STOP_LIMIT: Duration = Duration::from_secs(2);
const GONE: Duration = Duration::from_secs(5);

/// What the board can be asked between jobs.
pub(super) enum Question {
    Line { line: String, mode: ShellMode },
    Params,
    Arming,
}

type Request = (Question, oneshot::Sender<Reply>);

pub(super) struct IdleShell {
    requests: mpsc::UnboundedSender<Request>,
    keys: mpsc::UnboundedSender<u8>,
    dismissed: CancellationToken,
    task: JoinHandle<()>,
}

struct IdleTask {
    bench: Bench,
    requests: mpsc::UnboundedReceiver<Request>,
    keys: mpsc::UnboundedReceiver<u8>,
    dismissed: CancellationToken,
    /// The board whose open journal has been brought up.
    offered: Option<Guid>,
}

impl IdleShell {
    /// Unless `interactive`, it touches the board only when asked to run a line.
    pub fn start(bench: Bench, events: Events, interactive: bool) -> Self {
        let (requests, requested) = mpsc::unbounded_channel();
        let (keys, pressed) = mpsc::unbounded_channel();
        let dismissed = CancellationToken::new();
        let idle = IdleTask {
            bench,
            requests: requested,
            keys: pressed,
            dismissed: dismissed.clone(),
            offered: None,
        };
        let decoding = dismissed
            .clone()
            .run_until_cancelled_owned(keep_events_readable(idle.bench.clone(), interactive));
        let serving = futures_util::future::join(idle.serve(interactive), decoding);
        let task = task::spawn_watched("the shell", events, serving.map(drop));
        Self { requests, keys, dismissed, task }
    }

    pub fn request(&self, question: Question, reply: oneshot::Sender<Reply>) {
        self.requests.send((question, reply)).ok();
    }

    pub fn press(&self, key: u8) {
        self.keys.send(key).ok();
    }

    /// Stops the operator's command if it can be stopped, and lets go of the shell.
    pub async fn dismiss(self) {
        self.dismissed.cancel();
        self.press(CTRL_C);
        self.task.await.ok();
    }
}

impl IdleTask {
    async fn serve(mut self, interactive: bool) {
        let bench = self.bench.clone();
        let dismissed = self.dismissed.clone();
        let mut found = None;
        while !dismissed.is_cancelled() {
            if interactive && found != Some(bench.link().status(Status::epoch)) {
                found = dismissed.run_until_cancelled(self.find_board()).await;
                self.offer_restore().await;
                self.measure_without_shell().await;
                continue;
            }
            tokio::select! {
                biased;
                () = dismissed.cancelled() => {}
                () = lose_board(&bench, found), if interactive => found = None,
                Some((question, mut reply)) = self.requests.recv() => {
                    let stopping = async {
                        dismissed.cancelled().await;
                        sleep(STOP_LIMIT).await;
                    };
                    tokio::select! {
                        biased;
                        () = reply.closed() => {}
                        answer = self.answer(question, interactive) => drop(reply.send(answer)),
                        () = stopping => drop(reply.send(Reply::Refused("the line was cut short"))),
                    }
                }
                never = bench.shell().attend(), if interactive => match never {},
            }
        }
        while let Ok((_, reply)) = self.requests.try_recv() {
            reply.send(BUSY).ok();
        }
    }

    /// Gives the epoch in which the board was found.
    async fn find_board(&self) -> Epoch {
        let bench = &self.bench;
        let mut last_reason = None;
        loop {
            match bench.board.connect(SEARCH_LIMIT).await {
                Ok(_) => return bench.board.epoch(),
                Err(error) if last_reason.as_ref() == Some(&error) => {}
                Err(error) => {
                    bench.emit(EventKind::Disconnected { reason: error.to_string() });
                    last_reason = Some(error);
                }
            }
            sleep(SEARCH_PAUSE).await;
        }
    }

    /// A dismissal waits for this, so that no restore is cut short.
    async fn offer_restore(&mut self) {
        let guid = self.bench.board.identity().ok().map(|identity| identity.guid);
        if self.dismissed.is_cancelled()
            || std::mem::replace(&mut self.offered, guid.clone()) == guid
        {
            return;
        }
        if self.bench.board.journal().is_ok_and(|journal| journal.is_some()) {
            let _reservation = self.bench.link().reserve();
            restore::require_closed_journal(&self.bench).await.ok();
            self.bench.doing("");
        }
    }

    /// A dismissal waits for this too, since it has to be undone.
    async fn measure_without_shell(&self) {
        let board = &self.bench.board;
        let has_no_shell = board.identity().is_ok_and(|identity| identity.hw_arch.is_none());
        if has_no_shell
            && !self.dismissed.is_cancelled()
            && let Ok(used) = board.ram_from_telemetry().await
        {
            self.bench.measure(Measurement::new(RAM_IN_USE, used, "%"));
        }
    }

    async fn answer(&mut self, question: Question, is_connected: bool) -> Reply {
        let board = &self.bench.board;
        match question {
            Question::Line { line, mode } => {
                Reply::Shell(self.run(&line, mode, is_connected).await)
            }
            Question::Params => {
                Reply::Params(match params::download(board.link(), &|_, _| {}).await {
                    Ok(values) => Ok(ParamList { values, table: board.param_table().await }),
                    Err(error) => Err(error),
                })
            }
            Question::Arming => board.arming_report().await.map_or(
                Reply::Refused("the board gave no report on arming that can be read"),
                |_| Reply::Accepted,
            ),
        }
    }

    async fn run(
        &mut self,
        line: &str,
        mode: ShellMode,
        is_connected: bool,
    ) -> Result<Output, BenchError> {
        let bench = &self.bench;
        if !is_connected && bench.board.identity().is_err() {
            let connected = bench.connect().await;
            connected.map_err(BenchError::host_from)?;
            if bench.board.journal()?.is_some() {
                bench.warn(
                    "an earlier run left this board changed; `fmubench restore` puts it back",
                );
            }
        } else if !is_connected && !bench.board.is_present() {
            // The line before may have been `reboot`.
            bench.board.confirm(bench.link(), bench.connect_timeout).await?;
        }
        let allowed = if let ShellMode::Script { allowed, .. } = mode { allowed } else { None };
        bench.consent_to(line, allowed).await?;
        match mode {
            ShellMode::Script { limit, .. } => bench.shell().run_for(line, limit).await,
            ShellMode::Unseen { limit } => bench.shell().run_unseen(line, limit).await,
            ShellMode::Operator => {
                while !self.dismissed.is_cancelled() && self.keys.try_recv().is_ok() {}
                bench.shell().run_attended(line, &mut self.keys).await
            }
        }
    }
}

/// Has the words for the events of whichever firmware is there, while the operator goes on working.
async fn keep_events_readable(bench: Bench, interactive: bool) {
    let board = &bench.board;
    let mut known = None;
    if !interactive {
        return;
    }
    loop {
        let is_new = |_: &Status| board.identity().ok().filter(|it| known.as_ref() != Some(it));
        known = Some(bench.link().until(is_new).await);
        // The messages' view says why there is none.
        board.event_table().await.ok();
    }
}

async fn lose_board(bench: &Bench, found: Option<Epoch>) {
    let is_lost = |status: &Status| {
        Some(status.epoch()) != found || status.stage != Stage::Live || status.silence() > GONE
    };
    bench.link().until(|status| is_lost(status).then_some(())).await;
}
