//! One operator answers for every slot, a question at a time.

use std::collections::VecDeque;

use crate::model::{Prompt, PromptId, PromptKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Asker {
    /// For a serial number.
    Station,
    Engine(PromptId),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Question {
    /// From 0.
    pub slot: usize,
    /// Its title names the slot.
    pub prompt: Prompt,
    pub(super) asker: Asker,
}

impl Question {
    /// A label that is scanned at the wrong moment must not answer "no", and so fail a board.
    pub(super) fn validate(&self, typed: &str) -> Result<(), String> {
        let is_clear = ["y", "yes", "n", "no"].contains(&typed.trim().to_lowercase().as_str());
        if self.prompt.kind == PromptKind::YesNo && !is_clear {
            return Err("answer y or n".to_owned());
        }
        Ok(())
    }
}

/// A slot has one question at most.
#[derive(Debug, Default)]
pub(super) struct Questions(VecDeque<Question>);

impl Questions {
    pub fn first(&self) -> Option<&Question> {
        self.0.front()
    }

    pub fn ask(&mut self, slot: usize, asker: Asker, whose: &str, prompt: Prompt) {
        let prompt = Prompt { title: format!("{} ({whose})", prompt.title), ..prompt };
        self.0.push_back(Question { slot, prompt, asker });
    }

    pub fn ask_for_serial(&mut self, slot: usize, name: &str) {
        let prompt = Prompt {
            title: "Serial number".to_owned(),
            body: "Scan or type this board's serial number.".to_owned(),
            kind: PromptKind::Text { default: String::new() },
        };
        self.ask(slot, Asker::Station, name, prompt);
    }

    pub fn withdraw(&mut self, slot: usize) {
        self.0.retain(|question| question.slot != slot);
    }

    pub fn withdraw_serials(&mut self) {
        self.0.retain(|question| question.asker != Asker::Station);
    }

    pub fn rotate(&mut self) {
        self.0.rotate_left(self.0.len().min(1));
    }
}
