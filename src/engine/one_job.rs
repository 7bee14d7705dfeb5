//! An engine that does one job and then lets go of the board, for a client that wants no more.

use super::{Command, Engine};
use crate::model::{Event, EventKind, Exit, Prompt, PromptId};

#[derive(Debug)]
pub struct OneJob {
    pub engine: Engine,
    question: Option<(PromptId, Prompt)>,
    exit: Exit,
}

impl OneJob {
    pub fn start(engine: Engine, job: Command) -> Self {
        engine.commands.send(job);
        Self::follow(engine)
    }

    /// For an engine that is given shell lines instead, until it is stopped.
    pub fn follow(engine: Engine) -> Self {
        Self { engine, question: None, exit: Exit::Error }
    }

    /// `None` once the engine has let go of the board. Nothing is lost if this is cancelled.
    pub async fn next_event(&mut self) -> Option<EventKind> {
        let Event { kind, .. } = self.engine.events.recv().await?;
        match &kind {
            EventKind::Asked { id, prompt } => self.question = Some((*id, prompt.clone())),
            EventKind::PromptClosed { id } => drop(self.question.take_if(|(open, _)| open == id)),
            _ => {}
        }
        if let Some(exit) = kind.exit() {
            self.exit = exit;
            self.stop();
        }
        Some(kind)
    }

    pub fn question(&self) -> Option<&Prompt> {
        self.question.as_ref().map(|(_, prompt)| prompt)
    }

    /// `None` dismisses the question.
    pub fn answer(&mut self, typed: Option<String>) {
        if let Some((id, _)) = self.question.take() {
            self.engine.commands.send(Command::Answer { id, typed });
        }
    }

    pub fn stop(&self) {
        self.engine.commands.send(Command::Shutdown);
    }

    /// The job's exit code, or `Error` if it never finished.
    pub fn exit(&self) -> Exit {
        self.exit
    }
}
