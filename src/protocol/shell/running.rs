//! Decides what may be typed while a command runs, when it has ended, and what it printed. It does
//! no I/O.
//!
//! Nothing is typed ahead, because some commands read their input: `serial_test` quits at a `c`
//! (`src/systemcmds/serial_test/serial_test.c`). After the prompt comes a marker, and the command
//! has ended when that is answered. The one exception is a nudge: an empty line, which brings a
//! new prompt and keeps `$?`, for when the old one may have been lost or buried.
//!
//! NuttX 10 echoes a key when nsh reads it (`apps/system/readline/readline_common.c`). NuttX 12
//! leaves that to PX4, which echoes it on arrival or not at all. So an echo is taken out wherever
//! it lands, and nothing is cut off at one.

use std::time::Duration;

use super::marker::{LONE_QUOTE, LONE_QUOTE_REFUSAL, Marker};
use super::pipe::{BACKSPACE, PIPE_BYTES, Piece};
use super::transcript::{Dialect, HOLE, Transcript};
use super::{CTRL_C, Output};

/// With the longest piece of a line, these many bytes of nudges fill the pipe.
pub(super) const MAX_NUDGES: usize = 14;
const MAX_KEYS: usize = 8;
/// Another task's line can follow the prompt. `dmesg` prints a prompt too, but does not then pause.
const BURIED_PROMPT_SILENCE: Duration = Duration::from_secs(1);

/// A line on its way into the shell.
#[derive(Debug)]
pub(super) struct Typed {
    pub line: String,
    /// How much of it, with its line feed, was in the last frame.
    pub last_piece: usize,
    /// Whether this shell echoes, once a command has shown that.
    pub echoes: Option<bool>,
}

#[derive(Debug)]
pub(super) struct Running {
    pub transcript: Transcript,
    typed: Typed,
    dialect: Dialect,
    marker: Marker,
    /// Bytes that may still be in the pipe: of the line itself, and typed since.
    line_unread: usize,
    typed_since: usize,
    nudges: usize,
    /// An operator's keys, which end up on the next line if the command does not read them.
    keys: usize,
    markers: usize,
    is_marker_due: bool,
    /// Where the transcript stood at the first marker.
    marked_at: Option<usize>,
    /// Each nudge brought a prompt, but every marker that fits the pipe was lost.
    is_out_of_markers: bool,
}

impl Running {
    pub fn new(transcript: Transcript, typed: Typed, dialect: Dialect, marker: Marker) -> Self {
        Self {
            transcript,
            line_unread: typed.last_piece,
            typed,
            dialect,
            marker,
            typed_since: 0,
            nudges: 0,
            keys: 0,
            markers: 0,
            is_marker_due: true,
            marked_at: None,
            is_out_of_markers: false,
        }
    }

    /// From the first marker on, output is held back from the operator until it can be tidied.
    pub fn is_marked(&self) -> bool {
        self.marked_at.is_some()
    }

    pub fn held_back(&self) -> String {
        self.since_marker_without_it().replace(HOLE, "")
    }

    /// At most these many bytes wait in the board's pipe.
    pub fn unread(&self) -> usize {
        self.line_unread + self.typed_since
    }

    /// Takes a piece of output, and gives the marker to type if it ends in a prompt.
    pub fn take(&mut self, piece: &Piece) -> Option<Vec<u8>> {
        self.transcript.push(&piece.text, piece.after_loss);
        if !self.has_begun() {
            return None;
        }
        self.line_unread = 0;
        if !self.is_marker_due || self.transcript.prompting().is_none() {
            return None;
        }
        let marker = self.marker.line(self.markers);
        let typed = self.fitted([vec![BACKSPACE; self.keys], marker.into_bytes()].concat());
        self.is_out_of_markers = typed.is_none() && self.is_marked();
        let typed = typed?;
        self.markers += 1;
        self.is_marker_due = false;
        self.marked_at.get_or_insert(self.transcript.len());
        Some(typed)
    }

    /// The nudge to type after this much silence, if any. The waits double, so that the nudges
    /// last for the whole `limit`.
    pub fn nudge(&mut self, silence: Duration, limit: Duration, saw_loss: bool) -> Option<Vec<u8>> {
        let left = MAX_NUDGES.checked_sub(self.nudges).filter(|&left| left > 0)?;
        let misses_echo = self.typed.echoes != Some(false) && !self.has_begun();
        // A prompt on the first line is the last command's.
        let (_, printed) = self.transcript.as_str().split_once('\n').unwrap_or_default();
        let is_buried = silence >= BURIED_PROMPT_SILENCE && printed.contains(self.dialect.prompt());
        if !(saw_loss || self.is_marked() || misses_echo || is_buried)
            || silence < limit / (1 << left)
        {
            return None;
        }
        self.nudges += 1;
        self.is_marker_due = true;
        // If the last piece was lost, an empty line would run the first on its own.
        let nudge = if self.is_split() && !self.has_begun() { LONE_QUOTE } else { "\n" };
        self.fitted(nudge.into())
    }

    /// What to type for an operator's key. One that could end a line or start an escape sequence
    /// becomes Ctrl-C, which stops `top` just as well and which the line editor drops.
    pub fn press(&mut self, key: u8) -> Option<Vec<u8>> {
        if self.is_marked() || self.typed_since >= PIPE_BYTES / 3 {
            return None;
        }
        let key = if key.is_ascii_graphic() && self.keys < MAX_KEYS { key } else { CTRL_C };
        self.keys += usize::from(key != CTRL_C);
        self.fitted(vec![key])
    }

    pub fn has_ended(&self) -> bool {
        self.is_answered() || self.is_out_of_markers
    }

    /// Nothing that was typed before the answer is still in the pipe.
    pub fn is_answered(&self) -> bool {
        self.answered_at().is_some()
    }

    /// Whether the prompt that follows the answer has come too.
    pub fn is_at_prompt(&self) -> bool {
        let after_answer = self.since_marker().get(self.answered_at().unwrap_or(0)..);
        after_answer.is_some_and(|rest| rest.contains(self.dialect.prompt()))
    }

    /// Whether the shell echoes, going by what became of the marker.
    pub fn echoes(&self) -> Option<bool> {
        let stream = self.before_answer();
        if (0..self.markers).any(|index| stream.contains(&self.marker.line(index))) {
            Some(true)
        } else if self.is_answered() && !stream.contains(HOLE) {
            Some(false)
        } else {
            self.typed.echoes
        }
    }

    /// `None` if the line never reached the shell.
    pub fn output(&self) -> Option<Output> {
        let (before_marker, _) = self.transcript.split_at(self.marked_at.unwrap_or(usize::MAX));
        let stream = before_marker.to_owned() + &self.since_marker_without_it();
        let damaged = stream.contains(HOLE);
        let without_echo = self.without_echo(&stream);
        let printed = without_echo.as_deref().unwrap_or(&stream);
        let printed = printed.rsplit_once(self.dialect.prompt()).map_or(printed, |(it, _)| it);
        let lines = printed.split_inclusive('\n').filter(|line| !self.is_ours(line));
        let raw: String = lines.clone().filter(|line| !line.contains(HOLE)).collect();
        let with_tails = lines.filter_map(|line| line.rsplit(HOLE).next()).collect();

        // Without its echo, a line is known to have run only by its output or by its own prompt.
        let is_in_doubt = without_echo.is_none() && self.nudges > 0;
        let is_silent = raw.trim().is_empty();
        let echoes = self.echoes() != Some(false);
        if is_in_doubt && echoes && !damaged && (is_silent || self.is_split()) {
            return None;
        }
        let may_be_unrun = without_echo.is_none() && damaged || is_in_doubt && is_silent;
        let has_failed = self.marker.finds_failure_in(&raw);
        let succeeded = self.status().filter(|_| !may_be_unrun).map(|ok| ok && !has_failed);
        Some(Output { raw, with_tails, succeeded, damaged })
    }

    /// `None` if the line was not echoed. What comes before the echo is output too, unless a
    /// prompt shows that it is an earlier command's.
    fn without_echo(&self, stream: &str) -> Option<String> {
        let (before, after) = stream.split_once(&format!("{}\n", self.typed.line))?;
        let is_stale = before.contains(self.dialect.prompt()) || before.ends_with(HOLE);
        let is_echo = before.is_empty() || self.echoes() != Some(false);
        is_echo.then(|| if is_stale { after.to_owned() } else { format!("{before}{after}") })
    }

    /// Whether the line comes of our nudges and markers, and not of the command.
    fn is_ours(&self, line: &str) -> bool {
        let is_of_nudge = self.nudges > 0
            && self.is_split()
            && (line.contains(LONE_QUOTE_REFUSAL)
                || line.strip_suffix(LONE_QUOTE).is_some_and(|it| self.dialect.is_bare_prompt(it)));
        self.dialect.is_bare_prompt(line) || self.marker.is_in(line) || is_of_nudge
    }

    /// Only the first marker's `$?` is the command's, and only if no earlier answer can be lost.
    fn status(&self) -> Option<bool> {
        let stream = self.since_marker();
        let (at, succeeded) = self.marker.answer(0, stream)?;
        stream.find(HOLE).is_none_or(|hole| hole > at).then_some(succeeded)
    }

    /// The line has been taken, or the signs of that may have been lost.
    fn has_begun(&self) -> bool {
        self.transcript.as_str().contains(['\n', HOLE])
            || self.typed.echoes != Some(true) && self.transcript.prompting().is_some()
    }

    fn is_split(&self) -> bool {
        self.typed.last_piece <= self.typed.line.len()
    }

    fn since_marker(&self) -> &str {
        self.transcript.split_at(self.marked_at.unwrap_or(usize::MAX)).1
    }

    fn answered_at(&self) -> Option<usize> {
        let answers = (0..self.markers).filter_map(|n| self.marker.answer(n, self.since_marker()));
        answers.map(|(at, _)| at).min()
    }

    fn before_answer(&self) -> &str {
        let stream = self.since_marker();
        self.answered_at().and_then(|at| stream.get(..at)).unwrap_or(stream)
    }

    fn since_marker_without_it(&self) -> String {
        let echoes = (0..self.markers).map(|index| self.marker.line(index));
        echoes.fold(self.before_answer().to_owned(), |text, echo| text.replace(&echo, ""))
    }

    fn fitted(&mut self, bytes: Vec<u8>) -> Option<Vec<u8>> {
        (self.unread() + bytes.len() <= PIPE_BYTES).then(|| {
            self.typed_since += bytes.len();
            bytes
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_that_another_tasks_line_has_buried_is_asked_for_again() {
        let typed = Typed { line: "logger status".to_owned(), last_piece: 14, echoes: Some(true) };
        let marker = Marker::new(Dialect::Nsh, false, 1);
        let mut running = Running::new(Transcript::default(), typed, Dialect::Nsh, marker);
        let piece = |text: &str| Piece { text: text.to_owned(), after_loss: false };
        let limit = Duration::from_secs(10);
        assert_eq!(running.take(&piece("nsh> logger status\nNot logging\n")), None);
        assert_eq!(running.nudge(limit / 2, limit, false), None);
        assert_eq!(running.take(&piece("nsh> INFO  [logger] closed logfile\n")), None);
        assert_eq!(running.nudge(limit / 100, limit, false), None);
        assert_eq!(running.nudge(limit / 10, limit, false), Some(b"\n".to_vec()));
        assert_eq!(running.take(&piece("\nnsh> ")), Some(b"echo @0010 $?\n".to_vec()));
    }
}
