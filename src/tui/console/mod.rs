//! The console: one board's links, shell and queue on one screen.
//!
//! [`App`] is the whole state. It takes messages (`input`, `events`), leaves effects in its outbox,
//! and is drawn by `view`. `driver` alone touches the terminal, the engine and the disk.

mod bindings;
mod card;
mod driver;
mod effect;
mod events;
mod evidence;
mod fixture;
mod header;
mod health;
mod input;
mod layout;
mod panel;
mod profiles;
mod queries;
mod queue;
mod replay;
mod runs;
mod shell;
#[cfg(test)]
mod tests;
mod view;

use ratatui::layout::Rect;

use self::card::Card;
pub use self::driver::{Options, run};
use self::effect::{Effect, Message, Outbox};
use self::fixture::Fixture;
use self::health::{Health, Sample};
use self::panel::{Messages, Panel, UartLines};
pub use self::profiles::Planner;
use self::profiles::ProfileMenu;
use self::queue::{OptionsForm, Queue};
pub use self::replay::Replay;
use self::runs::Runs;
use self::shell::{History, Shell};

use super::widgets::{Dialog, Pager};
use crate::engine::{Command, Plan};
use crate::harness::{Needs, TestKind};
use crate::model::{Exit, Identity, Progress, PromptId};

struct App {
    screen: Rect,
    /// Seconds, on the clock of the engine's events.
    now: f64,
    /// As `fmubench shell` opens it: there is no queue.
    is_shell_only: bool,
    /// It shows a finished run, and has no board.
    is_replay: bool,
    focus: Focus,
    identity: Option<Identity>,
    /// Why the board cannot be reached.
    trouble: Option<String>,
    health: Health,
    shell: Shell,
    queue: Queue,
    /// The tests that can run on these links, which are offered beside those of the plan.
    runnable: Vec<&'static TestKind>,
    runs: Runs,
    progress: Progress,
    fixture: Option<Fixture>,
    messages: Messages,
    uart: UartLines,
    panel: Option<Panel>,
    overlay: Option<Overlay>,
    /// The engine's question, which lies over everything else.
    question: Option<(PromptId, Dialog)>,
    /// The last key was a Ctrl-C in the shell with nothing to stop.
    was_interrupted: bool,
    /// The engine has been told to shut down. This is the exit code if nothing has run.
    leaving: Option<Exit>,
    outbox: Outbox,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Focus {
    Queue,
    Findings,
    Shell,
    ZoomedShell,
    Health,
}

enum Overlay {
    Text(Pager),
    /// With the command to try next.
    Failure(Pager, String),
    Options(OptionsForm),
    Card(Card),
    Profiles(ProfileMenu),
    Quit(Dialog),
}

impl App {
    /// Those of the `registry` that the plan lacks are offered too.
    fn new(
        plan: Option<Plan>,
        registry: &[&'static TestKind],
        link_names: Vec<String>,
        history: History,
    ) -> Self {
        let can_run =
            |kind: &&TestKind| link_names.len() > 1 || !kind.needs.contains(Needs::SECOND_LINK);
        let runnable: Vec<_> = registry.iter().copied().filter(can_run).collect();
        let queue = plan.as_ref().map(|plan| Queue::new(&plan.tests, runnable.iter().copied()));
        Self {
            screen: Rect::default(),
            now: 0.0,
            is_shell_only: plan.is_none(),
            focus: if plan.is_some() { Focus::Queue } else { Focus::ZoomedShell },
            identity: None,
            trouble: None,
            health: Health::new(link_names),
            shell: Shell::new(history),
            queue: queue.unwrap_or_default(),
            runnable,
            runs: Runs::new(plan),
            progress: Progress::default(),
            fixture: None,
            is_replay: false,
            messages: Messages::default(),
            uart: UartLines::default(),
            panel: None,
            overlay: None,
            question: None,
            was_interrupted: false,
            leaving: None,
            outbox: Outbox::default(),
        }
    }

    fn update(&mut self, message: Message) {
        match message {
            Message::Input(input) => self.input(input),
            Message::Event(event) => self.follow(event),
            Message::Sampled(sample) => self.sample(sample),
            Message::Interrupted => self.leave(Exit::Interrupted),
            Message::LineEnded(error) => {
                self.shell.ended(error.as_ref(), self.now, &mut self.outbox);
            }
            Message::NamesRead(vocabulary, names) => {
                self.shell.names_read(vocabulary, names, &mut self.outbox);
            }
            Message::FreeMemory(free) => self.health.memory.answered(free.ok(), self.now),
            Message::Read(reading) => {
                self.health.inspector.iter_mut().for_each(|it| it.read(&reading));
            }
            Message::Evidence(check, text) => self.show_check(&check, Some(text)),
            Message::Listed(folder, listing) => {
                if let Some(Overlay::Card(card)) = &mut self.overlay {
                    card.listed(&folder, listing, &mut self.outbox);
                }
            }
            Message::Params(list) => {
                if let Some(Panel::Params(view)) = &mut self.panel {
                    view.listed(list);
                }
            }
            Message::NoArmingReport(cause) => self.messages.lack_report(cause),
            Message::Planned(Ok(plan)) => self.take_plan(*plan),
            Message::Planned(Err(cause)) => self.error(&cause),
            Message::Saved(Ok(path)) => self.outbox.say(format_args!("Saved {}", path.display())),
            Message::Saved(Err(error)) => self.outbox.warn(error),
            Message::Refused(reason) if self.leaving.is_none() => {
                self.outbox.warn(format_args!("Not done: {reason}."));
            }
            Message::Refused(_) => {}
        }
    }

    fn take_plan(&mut self, plan: Plan) {
        if self.runs.is_running() {
            return self.outbox.say("The profile stays as it is during a run.");
        }
        self.queue = Queue::new(&plan.tests, self.runnable.iter().copied());
        self.focus = Focus::Queue;
        self.runs.replan(plan);
    }

    fn sample(&mut self, sample: Sample) {
        (self.now, self.progress) = (sample.now, sample.progress.clone());
        self.health.sample(sample);
        self.shell.tick(self.now, &mut self.outbox);
        let is_idle = self.shell.is_idle()
            && self.health.is_live()
            && self.health.first().is_some_and(|link| !link.is_armed)
            && self.panel.is_none()
            && !matches!(self.overlay, Some(Overlay::Card(_)));
        let has_shell = self.identity.as_ref().is_some_and(|identity| identity.hw_arch.is_some());
        if is_idle && has_shell && !self.is_shell_only && self.health.memory.ask(self.now) {
            self.outbox.push(Effect::AskFreeMemory);
        }
    }

    /// Cancels, restores and ends. The driver goes on drawing until the engine has let go.
    fn leave(&mut self, exit: Exit) {
        self.leaving.get_or_insert(exit);
        (self.overlay, self.question) = (None, None);
        self.outbox.command(Command::Shutdown);
    }

    fn is_at_gate(&self) -> bool {
        self.queue.running().is_some_and(|row| row.test.is_none())
    }

    fn exit(&self) -> Exit {
        match (self.runs.is_running(), self.runs.last_exit()) {
            (true, _) => Exit::Interrupted,
            (false, last) => last.or(self.leaving).unwrap_or(Exit::Error),
        }
    }
}
