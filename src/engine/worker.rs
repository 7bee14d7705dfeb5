//! Owns one board: answers commands, and gives the shell to the operator or to a job.

use std::sync::Arc;

use futures_util::future::OptionFuture;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::command::Request;
use super::control::Control;
use super::idle_shell::{IdleShell, Question};
use super::run::Run;
use super::supervisor::Supervisor;
use super::{Command, Plan, Reply, Setup};
use crate::harness::{Bench, BoardContext, Job, Permissions};
use crate::host::task;
use crate::jobs::watch::{Watch, Watched};
use crate::link::Stage;
use crate::model::{EventKind, Exit, Progress};

pub(super) const BUSY: Reply = Reply::Refused("a job has the board");
const IDLE: Reply = Reply::Refused("no job is under way");

pub(super) struct Worker {
    setup: Setup,
    context: BoardContext,
    log_error: watch::Receiver<Option<String>>,
    /// Has the shell whenever there is no job.
    idle_shell: Option<IdleShell>,
    job: Option<JoinHandle<Exit>>,
    /// What the job is to watch, if that is what it does.
    watched: Option<watch::Sender<Watched>>,
    control: Control,
    is_shutting_down: bool,
}

impl Worker {
    pub fn new(
        setup: Setup,
        context: BoardContext,
        log_error: watch::Receiver<Option<String>>,
    ) -> Self {
        Self {
            setup,
            context,
            log_error,
            idle_shell: None,
            job: None,
            watched: None,
            control: Control::default(),
            is_shutting_down: false,
        }
    }

    pub async fn serve(mut self, mut requests: mpsc::UnboundedReceiver<Request>) {
        self.start_idle_shell();
        while !self.is_shutting_down || self.job.is_some() {
            tokio::select! {
                biased;
                request = requests.recv(), if !self.is_shutting_down => match request {
                    Some((command, reply)) => self.handle(command, reply),
                    // A client that has gone still leaves the board restored.
                    None => drop(self.shut_down()),
                },
                Some(exit) = OptionFuture::from(self.job.as_mut()) => {
                    (self.job, self.watched) = (None, None);
                    self.context.progress.send_replace(Progress::default());
                    let exit = exit.unwrap_or(Exit::Error);
                    self.context.events.emit(EventKind::JobFinished { exit });
                    if !self.is_shutting_down {
                        self.start_idle_shell();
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

    fn handle(&mut self, command: Command, reply: oneshot::Sender<Reply>) {
        tracing::debug!("command: {}", serde_json::to_string(&command).unwrap_or_default());
        let answer = match (command, &self.idle_shell) {
            (Command::Shutdown, _) => self.shut_down(),
            (Command::Answer { id, typed }, _) => {
                let was_open = self.context.operator.answer(id, typed);
                if was_open { Reply::Accepted } else { Reply::Refused("that question is closed") }
            }

            (Command::Requeue(_) | Command::CancelTest | Command::CancelRun, Some(_)) => IDLE,
            (Command::Requeue(tests), None) => accept(|| self.control.requeue(tests)),
            (Command::CancelTest, None) => accept(|| self.control.cancel_test()),
            (Command::CancelRun, None) => accept(|| self.control.run.cancel()),

            (Command::Watch(wanted), None) => self
                .watched
                .as_ref()
                .map_or(BUSY, |watched| accept(|| drop(watched.send_replace(wanted)))),
            (_, None) => BUSY,
            (Command::Shell { line, mode }, Some(shell)) => {
                return shell.request(Question::Line { line, mode }, reply);
            }
            (Command::ListParams, Some(shell)) => return shell.request(Question::Params, reply),
            (Command::CheckArming, Some(shell)) => return shell.request(Question::Arming, reply),
            (Command::ShellKey(key), Some(shell)) => accept(|| shell.press(key)),
            (Command::Release, _) => accept(|| self.context.board.release()),
            (Command::Run(plan), _) => self.start_run(plan),
            (Command::Flash(job), _) => self.start_job("flash", job),
            (Command::Get(job), _) => self.start_job("get", job),
            (Command::Put(job), _) => self.start_job("put", job),
            (Command::GetParam(job), _) => self.start_job("params get", job),
            (Command::SetParam(job), _) => self.start_job("params set", job),
            (Command::FindParams(job), _) => self.start_job("params find", job),
            (Command::Watch(wanted), _) => {
                let watch = Watch(self.watched.insert(watch::Sender::new(wanted)).subscribe());
                self.start_job("watch", watch)
            }
            (Command::Learn(job), _) => self.start_job("learn", job),
            (Command::SaveParams(job), _) => self.start_job("params save", job),
            (Command::DiffParams(job), _) => self.start_job("params diff", job),
            (Command::LoadParams(job), _) => self.start_job("params load", job),
            (Command::Restore(job), _) => self.supervise("restore", job, CancellationToken::new()),
        };
        tracing::debug!("reply: {answer:?}");
        reply.send(answer).ok();
    }

    fn shut_down(&mut self) -> Reply {
        self.is_shutting_down = true;
        self.control.run.cancel();
        self.context.operator.leave();
        Reply::Accepted
    }

    fn start_run(&mut self, plan: Plan) -> Reply {
        self.control = Control::default();
        self.control.requeue(plan.tests.clone());
        let connections =
            std::iter::once(&self.setup.connection).chain(&self.setup.second_connection);
        let run = Run {
            context: self.context.clone(),
            plan,
            connections: connections.map(|connection| connection.endpoint.to_string()).collect(),
            interactive: self.setup.interactive,
            control: self.control.clone(),
            log_error: self.log_error.clone(),
        };
        self.start(run.execute())
    }

    fn start_job(&mut self, name: &str, job: impl Job + 'static) -> Reply {
        self.control = Control::default();
        self.supervise(name, job, self.control.new_test_token())
    }

    fn supervise(
        &mut self,
        name: &str,
        job: impl Job + 'static,
        cancel: CancellationToken,
    ) -> Reply {
        let supervisor = Supervisor::new(name, self.bench(), cancel);
        self.start(async move { supervisor.run_alone(Arc::new(job)).await })
    }

    /// A job takes the shell only after the operator's command has been stopped.
    fn start(&mut self, job: impl Future<Output = Exit> + Send + 'static) -> Reply {
        let dismissal = OptionFuture::from(self.idle_shell.take().map(IdleShell::dismiss));
        let BoardContext { board, events, .. } = self.context.clone();
        let reservation = board.link().reserve();
        self.job = Some(task::spawn(async move {
            let ended = task::catch_panic("the engine", async {
                dismissal.await;
                // A job that needs the shell will say what is holding it.
                board.shell().wait_until_idle().await.ok();
                job.await
            });
            let ended = ended.await;
            if let Err(error) = board.switch_back_on().await {
                events.warn(format_args!("the board may be left switched off: {error}"));
            }
            drop(reservation);
            ended.unwrap_or_else(|bug| {
                events.error(bug);
                let is_changed = board.journal().is_ok_and(|journal| journal.is_some());
                if is_changed { Exit::Unrestored } else { Exit::Error }
            })
        }));
        Reply::Accepted
    }

    fn start_idle_shell(&mut self) {
        let events = self.context.events.clone();
        self.idle_shell = Some(IdleShell::start(self.bench(), events, self.setup.interactive));
    }

    /// For work outside a run, which saves no artifacts.
    fn bench(&self) -> Bench {
        Bench::new(&self.context, Permissions::default(), None)
    }
}

fn accept(act: impl FnOnce()) -> Reply {
    act();
    Reply::Accepted
}
