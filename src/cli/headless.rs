//! Sees one job through the engine on a plain terminal, or on none.

use crate::engine::{Command, Commands, Engine, Setup};
use crate::link::GroundStation;
use crate::model::{EventKind, Exit, Prompt, PromptId, PromptKind};
use crate::report::{Layout, Lines, Recorder};
use crate::terminal::{self, Input, Interruption};
use crate::text;

/// Prints the job's events until it has finished and the engine has let go of the board.
pub async fn drive(setup: Setup, job: Command, layout: Layout) -> Exit {
    let mut interruptions = terminal::interruptions();
    // What a ground station sent between the verdict and our exit would be in no report.
    let setup = Setup { forward: setup.forward.map(GroundStation::read_only), ..setup };
    let mut engine = match Engine::start(setup) {
        Ok(engine) => engine,
        Err(error) => return terminal::setup_error(error),
    };
    engine.commands.send(job);
    let mut lines = Lines::new(layout);
    let mut dialog = Dialog::default();
    let mut recorder = Recorder::default();
    let mut exit = Exit::Error;
    let mut is_stopping = false;
    loop {
        tokio::select! {
            event = engine.events.recv() => {
                let Some(event) = event else { return exit };
                if let Err(unwritable) = recorder.record(&event) {
                    terminal::complain(format_args!("error: {unwritable}"));
                }
                terminal::print(lines.of(&event.kind));
                dialog.follow(&event.kind);
                match event.kind {
                    EventKind::Disconnected { reason } => drop(terminal::setup_error(reason)),
                    EventKind::RunFinished { exit: finished } => {
                        exit = recorder.settle(finished);
                        engine.commands.send(Command::Shutdown);
                    }
                    _ => {}
                }
            }
            () = dialog.answer(&engine.commands) => {}
            Some(interruption) = interruptions.recv() => {
                if !std::mem::replace(&mut is_stopping, true) {
                    terminal::complain("\nstopping, and restoring the board; Ctrl-C again leaves it as it is");
                    engine.commands.send(Command::Shutdown);
                } else if interruption == Interruption::Key {
                    terminal::complain("\nstopped; run `fmubench restore CONNECTION` before the board flies");
                    return Exit::Interrupted;
                }
            }
        }
    }
}

/// The engine's prompts, as questions on the terminal.
#[derive(Debug, Default)]
pub struct Dialog {
    pub input: Input,
    open: Option<PromptId>,
}

impl Dialog {
    pub fn follow(&mut self, event: &EventKind) {
        match event {
            EventKind::Asked { id, prompt } => {
                self.open = Some(*id);
                terminal::print_open(text::plain(&question(prompt)));
            }
            EventKind::PromptClosed { .. } => self.open = None,
            EventKind::Instructed(_) if terminal::is_attended() => terminal::print_open('\x07'),
            _ => {}
        }
    }

    /// Passes on the next line typed, once a prompt is open.
    pub async fn answer(&mut self, commands: &Commands) {
        let Some(id) = self.open else { return std::future::pending().await };
        let typed = self.input.line().await;
        self.open = None;
        commands.send(Command::Answer { id, typed });
    }
}

pub fn question(Prompt { title, body, kind }: &Prompt) -> String {
    let request = match kind {
        PromptKind::Word(word) => format!("Type '{word}' to continue, anything else to skip: "),
        PromptKind::YesNo => "[y/N] ".to_owned(),
        PromptKind::Continue => "Press Enter to continue: ".to_owned(),
        PromptKind::Text { default } if default.is_empty() => "> ".to_owned(),
        PromptKind::Text { default } => format!("[{default}] > "),
        PromptKind::Menu(entries) => {
            let numbered =
                (1..).zip(entries).map(|(number, entry)| format!("  [{number}] {entry}"));
            numbered.chain(["  [q] abort\n> ".to_owned()]).collect::<Vec<_>>().join("\n")
        }
    };
    format!("\n{title}\n{body}\n{request}")
}
