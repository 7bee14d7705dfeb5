//! Runs the console: waits on the terminal and the engine, carries out effects, and paces frames.

use std::path::PathBuf;
use std::time::Duration;

use futures_util::future::{BoxFuture, OptionFuture, ready};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep_until};

use super::effect::{Effect, Message};
use super::health::{Reading, Sampler};
use super::shell::HistoryFile;
use super::{App, queries, view};
use crate::engine::{Engine, Plan, ShellMode};
use crate::link::{Inbox, Link};
use crate::model::{BenchError, Event, Exit};
use crate::protocol::shell::Output;
use crate::suite;
use crate::tui::Screen;

/// The least time between frames: after a key, and after anything else.
const AFTER_INPUT: Duration = Duration::from_millis(8);
const AFTER_CHANGE: Duration = Duration::from_millis(40);
/// The most time between frames, for the clocks, the charts and a test's progress.
const WHILE_BUSY: Duration = Duration::from_millis(125);
const WHILE_IDLE: Duration = Duration::from_millis(500);

#[derive(Debug)]
pub struct Options {
    /// `None` for the shell alone.
    pub plan: Option<Plan>,
    /// What to call each link.
    pub link_names: Vec<String>,
    /// Where the shell's history is kept.
    pub state_dir: Option<PathBuf>,
}

struct Driver<'a> {
    screen: &'a mut Screen,
    engine: Engine,
    history: Option<HistoryFile>,
    /// Where transcripts go.
    save_dir: PathBuf,
    /// The operator's running line. Dropping this gives up on it.
    line: Option<oneshot::Receiver<Result<Output, BenchError>>>,
    queries: FuturesUnordered<BoxFuture<'static, Message>>,
    watched: Option<Inbox>,
}

/// Shows the console until the operator quits, or `interrupted` ends, and the engine has let go
/// of the board. Each event goes to `observe` first, which may amend it.
pub async fn run(
    screen: &mut Screen,
    engine: Engine,
    Options { plan, link_names, state_dir }: Options,
    interrupted: impl Future,
    mut observe: impl FnMut(&mut Event) -> Result<(), String>,
) -> Exit {
    let history = state_dir.as_deref().map(HistoryFile::in_folder);
    let save_dir = plan.as_ref().map(|plan| plan.report_dir.clone()).unwrap_or_default();
    let mut app = App::new(
        plan,
        &suite::all().collect::<Vec<_>>(),
        link_names,
        history.as_ref().map(HistoryFile::load).unwrap_or_default(),
    );
    let mut sampler = Sampler::new(&engine);
    let mut driver = Driver {
        screen,
        engine,
        history,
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
        let Some(mut message) = message else { return app.exit() };
        if let Message::Event(event) = &mut message
            && let Err(trouble) = observe(event)
        {
            app.update(Message::Troubled(trouble));
        }
        let pause = match message {
            Message::Sampled(_) => None,
            Message::Input(_) => Some(AFTER_INPUT),
            Message::Read(_) => Some(WHILE_BUSY),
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
    /// `None` once the engine has ended. A command's output comes before the news of its end.
    async fn next(&mut self) -> Option<Message> {
        tokio::select! {
            biased;
            input = self.screen.input() => Some(input.map_or(Message::Interrupted, Message::Input)),
            event = self.engine.events.recv() => event.map(Message::Event),
            Some(reply) = OptionFuture::from(self.line.as_mut()) => {
                self.line = None;
                let reply = reply.unwrap_or_else(|_| Err(BenchError::Host("the line was cut short".into())));
                Some(Message::LineEnded(reply.err()))
            }
            Some(message) = self.queries.next() => Some(message),
            Some(received) = OptionFuture::from(self.watched.as_mut().map(Inbox::next)) => {
                Some(Message::Read(Reading::of(&received.frame, self.engine.origin.elapsed().as_secs_f64())))
            }
        }
    }

    fn carry_out(&mut self, effect: Effect) {
        let commands = self.engine.commands.clone();
        let links = &self.engine.links;
        match effect {
            Effect::Engine(command) => commands.send(*command),
            Effect::Send(line) => self.line = Some(commands.shell(&line, ShellMode::Operator)),
            Effect::Abandon => self.line = None,
            // A history that cannot be kept is no reason to stop work.
            Effect::Remember(line) => drop(self.history.as_ref().map(|file| file.append(&line))),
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
                let learn = |link| queries::learn(vocabulary, commands, link).boxed();
                self.queries.extend(links.first().cloned().map(learn));
            }
            Effect::List(folder) => {
                let list = |link| queries::list(folder, link).boxed();
                self.queries.extend(links.first().cloned().map(list));
            }
            Effect::AskFreeMemory => self.queries.push(queries::free_memory(commands).boxed()),
            Effect::OpenEvidence(check, path) => {
                self.queries.push(ready(queries::evidence(check, &path)).boxed());
            }
            Effect::SaveTranscript(text) => {
                self.queries.push(ready(queries::save_transcript(&self.save_dir, &text)).boxed());
            }
            Effect::Abort => {}
        }
    }
}
