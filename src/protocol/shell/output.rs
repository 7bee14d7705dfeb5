//! What a command printed.

use crate::text;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Output {
    /// As printed, escape codes included, less any line that a lost frame may have cut.
    pub raw: String,
    /// As `raw`, with the ends of the cut lines too, for a parser that knows each line by its
    /// first word. On a lossy link, most lines that follow a long silence count as cut.
    pub with_tails: String,
    /// The exit status, unless it was lost.
    pub succeeded: Option<bool>,
    pub(super) damaged: bool,
}

impl Output {
    /// Of a command that takes the shell with it.
    pub(super) fn of_success() -> Self {
        Self { succeeded: Some(true), ..Self::default() }
    }

    pub fn text(&self) -> String {
        text::plain(&self.raw)
    }

    /// No frame was lost while it was printed, and it is of one run of the command.
    pub fn is_whole(&self) -> bool {
        !self.damaged && self.succeeded.is_some()
    }

    /// The shell has no such command (`apps/nshlib/nsh_parse.c`, and SITL's `pxh.cpp`).
    pub fn is_not_found(&self) -> bool {
        self.raw.contains(": command not found") || self.raw.contains("Invalid command: ")
    }

    /// Its last words, for a message.
    pub fn summary(&self) -> String {
        let text = self.text();
        let last = text.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("no output");
        text::one_line(last).chars().take(160).collect()
    }

    pub(super) fn mended_by(self, again: Self) -> Self {
        if again.is_whole() {
            return again;
        }
        let succeeded = again.succeeded.or(self.succeeded);
        let raw = self.raw + &again.raw;
        let with_tails = self.with_tails + &again.with_tails;
        Self { raw, with_tails, succeeded, damaged: true }
    }
}
