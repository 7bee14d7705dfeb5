//! Owns one board: takes commands, and gives the shell to the operator or to a run.

use std::path::PathBuf;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, OptionFuture};
use tokio::sync::{mpsc, watch};

use super::control::Control;
use super::idle_shell::IdleShell;
use super::run::Run;
use super::{Command, Setup, errand};
use crate::harness::{Bench, BoardContext, Permissions};
use crate::jobs::{get, restore};
use crate::link::Stage;
use crate::model::{EventKind, Exit, Progress};

pub(super) struct Worker {
    setup: Setup,
    context: BoardContext,
    log_trouble: watch::Receiver<Option<String>>,
    /// Has the shell whenever there is no job.
    idle_shell: Option<IdleShell>,
    job: Option<BoxFuture<'static, Exit>>,
    control: Control,
}

impl Worker {
    pub fn new(
        setup: Setup,
        context: BoardContext,
        log_trouble: watch::Receiver<Option<String>>,
    ) -> Self {
        Self {
            setup,
            context,
            log_trouble,
            idle_shell: None,
            job: None,
            control: Control::default(),
        }
    }

    pub async fn serve(mut self, mut commands: mpsc::UnboundedReceiver<Command>) {
        let mut is_open = true;
        self.attend();
        while is_open || self.job.is_some() {
            tokio::select! {
                biased;
                command = commands.recv(), if is_open => {
                    // A front end that has gone still leaves the board restored.
                    is_open = self.handle(command.unwrap_or(Command::Shutdown));
                }
                Some(exit) = OptionFuture::from(self.job.as_mut()) => {
                    self.job = None;
                    self.context.progress.send_replace(Progress::default());
                    self.context.events.emit(EventKind::RunFinished { exit });
                    if is_open {
                        self.attend();
                    }
                }
            }
        }
        OptionFuture::from(self.idle_shell.take().map(IdleShell::dismiss)).await;
        let board = &self.context.board;
        if board.link().status(|status| status.stage == Stage::Live) {
            board.shell().close().await;
        }
    }

    /// Whether to go on taking commands.
    fn handle(&mut self, command: Command) -> bool {
        match command {
            Command::Run(_)
            | Command::Restore(_)
            | Command::Flash(..)
            | Command::Get(_)
            | Command::Release
            | Command::Errand(_)
                if self.job.is_some() => {}
            Command::Run(plan) => {
                self.control = Control::default();
                self.control.requeue(plan.tests.clone());
                let connections =
                    std::iter::once(&self.setup.connection).chain(&self.setup.second_connection);
                let run = Run {
                    context: self.context.clone(),
                    plan,
                    connections: connections
                        .map(|connection| connection.endpoint.to_string())
                        .collect(),
                    interactive: self.setup.interactive,
                    control: self.control.clone(),
                    log_trouble: self.log_trouble.clone(),
                };
                self.start(run.execute());
            }
            Command::Restore(how) => {
                let bench = self.bench();
                self.start(async move { restore::recover(&bench, how).await });
            }
            Command::Flash(file, flash_options) => {
                self.control = Control::default();
                let bench = self.bench();
                let cancel = self.control.new_test_token();
                self.start(async move {
                    let flashing =
                        Box::pin(crate::jobs::flash::flash(&bench, &file, &flash_options));
                    let flashed = cancel.run_until_cancelled(flashing);
                    flashed.await.map_or(Exit::Interrupted, |end| end.err().unwrap_or(Exit::Passed))
                });
            }
            Command::Get(wanted) => {
                self.control = Control::default();
                let bench = self.bench();
                let cancel = self.control.new_test_token();
                self.start(async move {
                    let got = cancel.run_until_cancelled(Box::pin(get::get(&bench, &wanted)));
                    got.await.unwrap_or(Exit::Interrupted)
                });
            }
            Command::Release => self.context.board.release(),
            Command::Errand(job) => {
                self.control = Control::default();
                let bench = self.bench();
                let cancel = self.control.new_test_token();
                self.start(async move { errand::run(&bench, &*job, &cancel).await });
            }
            Command::Requeue(tests) => self.control.requeue(tests),
            Command::CancelTest => self.control.cancel_test(),
            Command::CancelRun => self.control.run.cancel(),
            Command::Answer { id, typed } => self.context.operator.answer(id, typed),
            Command::Shell(request) => {
                if let Some(idle_shell) = &self.idle_shell {
                    idle_shell.request(request);
                }
            }
            Command::ShellKey(key) => {
                self.idle_shell.iter().for_each(|idle_shell| idle_shell.press(key));
            }
            Command::Shutdown => {
                self.control.run.cancel();
                self.context.operator.leave();
                return false;
            }
        }
        true
    }

    /// A job takes the shell only after the operator's command has been stopped.
    fn start(&mut self, job: impl Future<Output = Exit> + Send + 'static) {
        let dismissal = OptionFuture::from(self.idle_shell.take().map(IdleShell::dismiss));
        let reservation = self.context.board.link().reserve();
        let shell = self.context.board.shell().clone();
        let job = async move {
            dismissal.await;
            // A job that needs the shell will say what is holding it.
            shell.wait_until_idle().await.ok();
            job.await
        };
        self.job = Some(job.inspect(|_| drop(reservation)).boxed());
    }

    fn attend(&mut self) {
        self.idle_shell = Some(IdleShell::start(self.bench(), self.setup.interactive));
    }

    /// For work outside a run, which saves no artifacts.
    fn bench(&self) -> Bench {
        Bench::new(&self.context, Permissions::default(), PathBuf::new())
    }
}
