//! What the engine asks of the operator.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PromptId(pub u64);

/// A question. Front ends pass on what was typed; the engine alone decides what it means.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Prompt {
    pub title: String,
    /// May hold several lines.
    pub body: String,
    pub kind: PromptKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PromptKind {
    /// Consent to something dangerous: only this word, typed out, gives it.
    Word(String),
    /// `y` or `yes` agrees.
    YesNo,
    /// Any answer goes on.
    Continue,
    /// Answered by an entry's number, from 1.
    Menu(Vec<String>),
    /// Free text; an empty answer takes the default.
    Text { default: String },
}

/// Something for the operator to do, which the test sees for itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Instruction {
    pub text: String,
    pub action: OperatorAction,
    /// This cycle, from 1, and how many there are.
    pub cycle: (u32, u32),
    pub seconds_allowed: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum OperatorAction {
    Unplug,
    Replug,
    Wait,
}

impl OperatorAction {
    /// The one word to show large.
    pub fn word(self) -> &'static str {
        match self {
            Self::Unplug => "UNPLUG",
            Self::Replug => "REPLUG",
            Self::Wait => "WAIT",
        }
    }
}
