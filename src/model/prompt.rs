//! What the engine asks of the operator.

use std::fmt::Display;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Pose;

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
    /// How the board is to lie meanwhile.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pose: Option<Pose>,
}

impl Instruction {
    /// One that stands alone.
    pub fn new(action: OperatorAction, text: impl Display, limit: Duration) -> Self {
        let text = text.to_string();
        Self { text, action, cycle: (1, 1), seconds_allowed: limit.as_secs_f64(), pose: None }
    }

    /// Makes it the `number`th of `count`, from 1.
    #[must_use]
    pub fn step(self, number: u32, count: u32) -> Self {
        Self { cycle: (number, count), ..self }
    }

    #[must_use]
    pub fn in_pose(self, pose: Pose) -> Self {
        Self { pose: Some(pose), ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum OperatorAction {
    Unplug,
    Replug,
    Wait,
    /// Keep the board still, in a pose.
    Hold,
    /// Turn it round the vertical, in a pose.
    Turn,
    /// Leave a device on a connector.
    Connect,
    /// Move a transmitter's stick.
    Stick,
    /// Hold the safety switch down.
    Press,
}

impl OperatorAction {
    /// The one word to show large.
    pub fn word(self) -> &'static str {
        match self {
            Self::Unplug => "UNPLUG",
            Self::Replug => "REPLUG",
            Self::Wait => "WAIT",
            Self::Hold => "HOLD",
            Self::Turn => "TURN",
            Self::Connect => "CONNECT",
            Self::Stick => "STICK",
            Self::Press => "PRESS",
        }
    }
}
