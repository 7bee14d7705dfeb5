//! Between runs: keeps finding the board, and runs the operator's lines in its shell.

use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::worker::BUSY;
use super::{Reply, ShellMode};
use crate::harness::Bench;
use crate::host::task;
use crate::jobs::restore;
use crate::link::{Epoch, Stage, Status};
use crate::model::{BenchError, EventKind, Events, Guid};
use crate::protocol::shell::{CTRL_C, Output, hazard};

/// Short, so that the screen soon says what is in the way.
const SEARCH_LIMIT: Duration = Duration::from_secs(4);
const SEARCH_PAUSE: Duration = Duration::from_millis(200);
/// `top` looks for a key once a second.
const STOP_LIMIT: Duration = Duration::from_secs(2);
const GONE: Duration = Duration::from_secs(5);

pub(super) struct ShellRequest {
    pub line: String,
    pub mode: ShellMode,
    pub reply: oneshot::Sender<Reply>,
}

pub(super) struct IdleShell {
    requests: mpsc::UnboundedSender<ShellRequest>,
    keys: mpsc::UnboundedSender<u8>,
    dismissed: CancellationToken,
    task: JoinHandle<()>,
}

struct IdleTask {
    bench: Bench,
    requests: mpsc::UnboundedReceiver<ShellRequest>,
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
        let task = task::spawn_watched("the shell", events, idle.serve(interactive));
        Self { requests, keys, dismissed, task }
    }

    pub fn request(&self, request: ShellRequest) {
        self.requests.send(request).ok();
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
                continue;
            }
            tokio::select! {
                biased;
                () = dismissed.cancelled() => {}
                () = lose_board(&bench, found), if interactive => found = None,
                Some(ShellRequest { line, mode, mut reply }) = self.requests.recv() => {
                    let stopping = async {
                        dismissed.cancelled().await;
                        sleep(STOP_LIMIT).await;
                    };
                    tokio::select! {
                        biased;
                        () = reply.closed() => {}
                        output = self.run(&line, mode, interactive) => drop(reply.send(Reply::Shell(output))),
                        () = stopping => drop(reply.send(Reply::Refused("the line was cut short"))),
                    }
                }
                never = bench.shell().attend(), if interactive => match never {},
            }
        }
        while let Ok(request) = self.requests.try_recv() {
            request.reply.send(BUSY).ok();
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

    async fn run(
        &mut self,
        line: &str,
        mode: ShellMode,
        is_connected: bool,
    ) -> Result<Output, BenchError> {
        let bench = &self.bench;
        if !is_connected && bench.board.identity().is_err() {
            let connected = bench.board.connect(bench.connect_timeout).await;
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
        if let Some(effect) = hazard(line)
            && !matches!(mode, ShellMode::Script { allowed, .. } if allowed >= Some(effect.risk))
        {
            let body = format!(
                "`{line}` {effect}.\nThis is the real thing, not a simulation. Take the propellers off first."
            );
            if !bench.operator.types("arm", "Send this command?", &body).await {
                return Err(BenchError::host(format!(
                    "`{line}` {effect}, and was not sent without consent"
                )));
            }
        }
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

async fn lose_board(bench: &Bench, found: Option<Epoch>) {
    let is_lost = |status: &Status| {
        Some(status.epoch()) != found || status.stage != Stage::Live || status.silence() > GONE
    };
    bench.link().until(|status| is_lost(status).then_some(())).await;
}
