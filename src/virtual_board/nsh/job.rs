//! A running command: what it prints, when, and what it does with its input.

use std::collections::VecDeque;
use std::time::Duration;

use super::ESCAPE;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Success,
    Failure,
    /// The command starts over, as `top` does.
    Again,
}

enum Input {
    Unread,
    /// Any byte is eaten and ends the command.
    AnyKey,
    /// Every byte is eaten. A few end the command, with a farewell for the time that it ran.
    QuitKeys(Box<dyn Fn(Duration) -> String + Send>),
}

pub struct Process {
    /// Each text, with the time from the start at which it is printed.
    texts: VecDeque<(Duration, String)>,
    length: Duration,
    ending: Ending,
    input: Input,
    started_at: Option<Duration>,
}

impl Process {
    /// A command that prints `text` and succeeds, unless more is added to it.
    pub fn prints(text: impl Into<String>) -> Self {
        Self {
            texts: [(Duration::ZERO, text.into())].into(),
            length: Duration::ZERO,
            ending: Ending::Success,
            input: Input::Unread,
            started_at: None,
        }
    }

    pub fn silent() -> Self {
        Self::prints("")
    }

    pub fn fails(text: impl Into<String>) -> Self {
        Self { ending: Ending::Failure, ..Self::prints(text) }
    }

    pub fn hangs() -> Self {
        Self::silent().then(Duration::MAX, "")
    }

    pub fn floods(line: &str) -> Self {
        Self { ending: Ending::Again, ..Self::prints(line) }
    }

    pub fn then(mut self, pause: Duration, text: impl Into<String>) -> Self {
        self.length = self.length.saturating_add(pause);
        self.texts.push_back((self.length, text.into()));
        self
    }

    /// As nsh's `time` runs it.
    pub fn timed(self) -> Self {
        let seconds = format!("\n{:.4} sec\n", self.length.as_secs_f64());
        if self.ending == Ending::Success { self.then(Duration::ZERO, seconds) } else { self }
    }

    pub fn stopped_by_any_key(self) -> Self {
        Self { input: Input::AnyKey, ..self }
    }

    pub fn repeated(self) -> Self {
        Self { ending: Ending::Again, ..self.stopped_by_any_key() }
    }

    pub fn stopped_by_quit_keys(
        self,
        farewell: impl Fn(Duration) -> String + Send + 'static,
    ) -> Self {
        Self { input: Input::QuitKeys(Box::new(farewell)), ..self }
    }

    /// Prints what is due, and says how the command ended if it has.
    pub fn run(
        &mut self,
        uptime: Duration,
        input: &mut VecDeque<u8>,
        output: &mut VecDeque<u8>,
    ) -> Option<Ending> {
        let ran = uptime.saturating_sub(*self.started_at.get_or_insert(uptime));
        while let Some((_, text)) = self.texts.pop_front_if(|(at, _)| *at <= ran) {
            output.extend(text.as_bytes());
        }
        match &self.input {
            Input::AnyKey if input.pop_front().is_some() => return Some(Ending::Success),
            Input::QuitKeys(farewell) => {
                let mut typed = std::iter::from_fn(|| input.pop_front());
                if typed.any(|key| [0x03, ESCAPE, b'c', b'q'].contains(&key)) {
                    output.extend(farewell(ran).as_bytes());
                    return Some(Ending::Success);
                }
            }
            Input::AnyKey | Input::Unread => {}
        }
        self.texts.is_empty().then_some(self.ending)
    }
}
