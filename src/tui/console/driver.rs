//! Runs the console: waits on the terminal and the engine, carries out effects, and paces frames.

use std::path::PathBuf;
use std::time::Duration;

use futures_util::future::{BoxFuture, OptionFuture};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep_until};

use super::effect::{Effect, Message};
use super::health::{Reading, Sampler};
use super::shell::HistoryFile;
use super::{App, Planner, queries, view};
use crate::engine::{Command, Engine, PendingReply, Plan, Reply, ShellMode};
use crate::link::{Inbox, Link};
use crate::model::{Event, EventKind, Exit};
use crate::suite;
use crate::tui::Screen;

/// The least time between frames: after a key, and after anything else.
const AFTER_INPUT: Duration = Duration::from_millis(8);
const AFTER_CHANGE: Duration = Duration::from_millis(40);
/// The most time between frames, for the clocks, the charts and a test's progress.
pub(super) const WHILE_BUSY: Duration = Duration::from_millis(125);
const WHILE_IDLE: Duration = Duration::from_millis(500);

#[derive(Debug)]
pub struct Options {
    /// `None` for the shell alone.
    pub plan: Option<Plan>,
    pub planner: Option<Planner>,
    /// What to call each link.
    pub link_names: Vec<String>,
    /// Where the shell's history is kept.
    pub state_dir: Option<PathBuf>,
    /// Shown until the first key.
    pub welcome: Option<&'static str>,
}

struct Driver<'a> {
    screen: &'a mut Screen,
    engine: Engine,
    history: Option<HistoryFile>,
    planner: Option<Planner>,
    /// Where transcripts and plots go.
    save_dir: PathBuf,
    /// The operator's running line. Dropping this gives up on it.
    line: Option<PendingReply>,
    queries: FuturesUnordered<BoxFuture<'static, Option<Message>>>,
    watched: Option<Inbox>,
}

/// Shows the console until the operator quits, or `interrupted` ends, and the engine has let go
/// of the board. Each event goes to `observe` first.
pub async fn run(
    screen: &mut Screen,
    engine: Engine,
    Options { plan, planner, link_names, state_dir, welcome }: Options,
    interrupted: impl Future,
    mut observe: impl FnMut(&Event),
) -> Exit {
    let history = state_dir.as_deref().map(HistoryFile::in_folder);
    let save_dir = plan.as_ref().map(|plan| plan.report_dir.clone()).unwrap_or_default();
    let mut app = App::new(
        plan,
        &suite::all().collect::<Vec<_>>(),
        link_names,
        history.as_ref().map(HistoryFile::load).unwrap_or_default(),
    );
    if let Some(welcome) = welcome {
        app.outbox.say(welcome);
    }
    let mut sampler = Sampler::new(&engine);
    let mut driver = Driver {
        screen,
        engine,
        history,
        planner,
        save_dir,
        line: None,
        queries: FuturesUnordered::new(),
        watched: None,
    };
    let mut interrupted = std::pin::pin!(interrupted.fuse());
    let mut drawn = Instant::now();
    let mut due = Instant::now();
    loop {
        let message = tokio::select! {
            biased;
            _ = &mut interrupted => Some(Message::Interrupted),
            () = sleep_until(due) => Some(Message::Sampled(sampler.sample(driver.engine.progress.borrow().clone()))),
            message = driver.next() => message,
        };
        let Some(message) = message else { return app.exit() };
        if let Message::Event(event) = &message {
            observe(event);
        }
        let pause = match message {
            Message::Sampled(_) => None,
            Message::Input(_) => Some(AFTER_INPUT),
            Message::Read(_)
            | Message::Event(Event {
                kind: EventKind::Point { .. } | EventKind::TopicFields { .. },
                ..
            }) => Some(WHILE_BUSY),
            _ => Some(AFTER_CHANGE),
        };
        app.update(message);
        for effect in std::mem::take(&mut app.outbox.effects) {
            if matches!(effect, Effect::Abort) {
                return app.exit();
            }
            driver.carry_out(effect);
        }
        if let Some(pause) = pause {
            due = due.min(drawn + pause);
        } else {
            driver.screen.draw(|frame| {
                app.screen = frame.area();
                view::render(frame, &app);
            });
            drawn = Instant::now();
            due = drawn
                + if app.runs.is_running() || !app.progress.label.is_empty() {
                    WHILE_BUSY
                } else {
                    WHILE_IDLE
                };
        }
    }
}

impl Driver<'_> {
    /// `None` once the engine has ended. A command's output comes before its reply.
    async fn next(&mut self) -> Option<Message> {
        tokio::select! {
            biased;
            input = self.screen.input() => Some(input.map_or(Message::Interrupted, Message::Input)),
            event = self.engine.events.recv() => event.map(Message::Event),
            Some(reply) = OptionFuture::from(self.line.as_mut()) => {
                self.line = None;
                Some(Message::LineEnded(reply.into_output().err()))
            }
            Some(message) = next_answer(&mut self.queries) => Some(message),
            Some(received) = OptionFuture::from(self.watched.as_mut().map(Inbox::next)) => {
                Some(Message::Read(Reading::of(&received.frame, self.engine.origin.elapsed().as_secs_f64())))
            }
        }
    }

    fn carry_out(&mut self, effect: Effect) {
        let commands = self.engine.commands.clone();
        let links = &self.engine.links;
        match effect {
            Effect::Engine(command) => self.ask(commands.send(*command).map(|reply| match reply {
                Reply::Refused(reason) => Some(Message::Refused(reason)),
                _ => None,
            })),
            Effect::Send(line) => self.line = Some(commands.shell(&line, ShellMode::Operator)),
            Effect::Abandon => self.line = None,
            // A history that cannot be kept is no reason to stop work.
            Effect::Remember(line) => {
                if let Some(file) = self.history.clone() {
                    spawn_blocking(move || file.append(&line));
                }
            }
            Effect::Bell => self.screen.ring_bell(),
            Effect::Watch(id) => {
                let carries = |link: &&Link, id| {
                    link.status(|status| status.rates.messages.contains_key(&id))
                };
                self.watched = id.and_then(|id| {
                    Some(links.iter().find(|link| carries(link, id))?.subscribe(&[id]))
                });
            }
            Effect::Learn(vocabulary) => {
                let learn = |link| queries::learn(vocabulary, commands, link).map(Some).boxed();
                self.queries.extend(links.first().cloned().map(learn));
            }
            Effect::List(folder) => {
                let list = |link| queries::list(folder, link).map(Some).boxed();
                self.queries.extend(links.first().cloned().map(list));
            }
            Effect::AskFreeMemory => self.ask(queries::free_memory(commands).map(Some)),
            Effect::OpenEvidence(check, path) => {
                self.ask(spawn_blocking(move || queries::evidence(check, &path)).map(Result::ok));
            }
            Effect::Save(name, text) => {
                let folder = self.save_dir.clone();
                self.ask(
                    spawn_blocking(move || queries::save(&folder, name, &text)).map(Result::ok),
                );
            }
            Effect::ListParams => self.ask(queries::params(commands).map(Some)),
            Effect::CheckArming => {
                self.ask(commands.send(Command::CheckArming).map(|reply| match reply {
                    Reply::Refused(cause) => Some(Message::NoArmingReport(cause)),
                    _ => None,
                }));
            }
            Effect::Plan(profile) => {
                if let Some(Planner(plan)) = self.planner.clone() {
                    let planning = move || Message::Planned(plan(profile).map(Box::new));
                    self.ask(spawn_blocking(planning).map(Result::ok));
                }
            }
            Effect::Abort => {}
        }
    }

    fn ask(&self, query: impl Future<Output = Option<Message>> + Send + 'static) {
        self.queries.push(query.boxed());
    }
}

async fn next_answer(
    queries: &mut FuturesUnordered<BoxFuture<'static, Option<Message>>>,
) -> Option<Message> {
    queries.filter_map(std::future::ready).next().await
}
