//! Decides what may be typed while a command runs, and when it has ended. It does no I/O.
//!
//! Nothing is typed ahead, because some commands read their input: `serial_test` quits at a `c`
//! (`src/systemcmds/serial_test/serial_test.c`). After the prompt comes a marker, and the command
//! has ended when that is answered. The one exception is a nudge: an empty line, which brings a
//! new prompt and keeps `$?`, for when a lost frame may have held the old one.

use std::time::Duration;

use super::pipe::{PIPE_BYTES, Piece};
use super::transcript::{Answer, Dialect, Transcript};
use super::{CTRL_C, Output};

/// With the longest piece of a line, this many fill the pipe.
pub(super) const MAX_NUDGES: usize = 14;
const MAX_KEYS: usize = 8;
const BACKSPACE: u8 = 0x08;

#[derive(Debug)]
pub(super) struct Running {
    pub transcript: Transcript,
    dialect: Dialect,
    /// Starts each of this command's markers.
    stem: String,
    /// Bytes that may still be in the pipe: of the line itself, and typed since.
    line_unread: usize,
    typed_since: usize,
    nudges: usize,
    /// An operator's keys, which end up on the next line if the command does not read them.
    keys: usize,
    markers: usize,
    marker_due: bool,
    /// Each nudge brought a prompt, but every marker that fits the pipe was lost.
    is_out_of_markers: bool,
    /// Where the transcript stood at the first marker.
    marked_at: Option<usize>,
}

impl Running {
    pub fn new(transcript: Transcript, line_unread: usize, dialect: Dialect, number: u16) -> Self {
        Self {
            transcript,
            dialect,
            stem: format!("@{:03x}", number & 0xfff),
            line_unread,
            typed_since: 0,
            nudges: 0,
            keys: 0,
            markers: 0,
            marker_due: true,
            is_out_of_markers: false,
            marked_at: None,
        }
    }

    /// From the first marker on, output is held back from the operator until it can be tidied.
    pub fn is_marked(&self) -> bool {
        self.marked_at.is_some()
    }

    pub fn held_back(&self) -> String {
        self.marked_at.map(|at| self.transcript.unmarked(at, &self.stem)).unwrap_or_default()
    }

    /// Takes a piece of output, and gives the marker to type if it ends in a prompt.
    pub fn take(&mut self, piece: &Piece) -> Option<Vec<u8>> {
        self.transcript.push(&piece.text, piece.after_loss);
        if !self.transcript.has_begun() {
            return None;
        }
        self.line_unread = 0;
        if !self.marker_due || self.transcript.prompting().is_none() {
            return None;
        }
        let marker = self.dialect.marker_line(&self.marker(self.markers));
        let typed = self.fitted([vec![BACKSPACE; self.keys], marker.into_bytes()].concat());
        self.is_out_of_markers = typed.is_none() && self.is_marked();
        let typed = typed?;
        self.markers += 1;
        self.marker_due = false;
        self.marked_at.get_or_insert(self.transcript.len());
        Some(typed)
    }

    /// The nudge to type after this much silence, if any. The waits double, so that the nudges
    /// last for the whole `limit`.
    pub fn nudge(&mut self, silence: Duration, limit: Duration, saw_loss: bool) -> Option<Vec<u8>> {
        let left = MAX_NUDGES.checked_sub(self.nudges).filter(|&left| left > 0)?;
        let in_doubt = saw_loss || self.is_marked() || !self.transcript.has_begun();
        if !in_doubt || silence < limit / (1 << left) {
            return None;
        }
        self.nudges += 1;
        self.marker_due = true;
        self.fitted(vec![b'\n'])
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
        (0..self.markers).any(|index| self.answer(index).is_some())
    }

    /// `None` if the line never reached the shell. Only the first marker's `$?` is the command's.
    pub fn output(&self, line: &str) -> Option<Output> {
        self.transcript.output(
            line,
            self.dialect,
            &self.stem,
            self.answer(0).and_then(|answer| answer.succeeded),
        )
    }

    fn answer(&self, index: usize) -> Option<Answer> {
        self.transcript.answer_to(&self.marker(index), self.marked_at?)
    }

    fn marker(&self, index: usize) -> String {
        format!("{}{index}", self.stem)
    }

    fn fitted(&mut self, bytes: Vec<u8>) -> Option<Vec<u8>> {
        let fits = self.line_unread + self.typed_since + bytes.len() <= PIPE_BYTES;
        fits.then(|| {
            self.typed_since += bytes.len();
            bytes
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::seeded;

    const LIMIT: Duration = Duration::from_secs(10);

    fn running() -> Running {
        Running::new(Transcript::default(), 5, Dialect::Nsh, 1)
    }

    fn piece(text: &str) -> Piece {
        Piece { text: text.to_owned(), after_loss: false }
    }

    #[test]
    fn nothing_is_typed_before_the_prompt_on_a_clean_link() {
        let mut running = running();
        assert_eq!(running.take(&piece("free\nworking\n")), None);
        assert_eq!(running.nudge(LIMIT, LIMIT, false), None);
        assert_eq!(running.take(&piece("nsh> ")).unwrap(), b"echo @0010 $?\n");
        assert!(!running.has_ended());
        running.take(&piece("echo @0010 $?\n@0010 0\n"));
        assert!(running.has_ended());
    }

    #[test]
    fn keys_that_the_command_left_unread_are_erased_before_the_marker() {
        let mut running = running();
        running.take(&piece("perf\n"));
        assert_eq!((running.press(b'q'), running.press(b'\n')), (Some(vec![b'q']), Some(vec![3])));
        assert_eq!(running.take(&piece("nsh> q")).unwrap(), b"\x08echo @0010 $?\n");
    }

    #[test]
    fn a_command_whose_markers_are_all_lost_ends_without_a_status() {
        let mut running = running();
        running.take(&piece("free\none\n"));
        while running.take(&piece("nsh> \nnsh> ")).is_some() {
            assert!(!running.has_ended());
            running.nudge(LIMIT, LIMIT, true).unwrap();
        }
        assert!(running.has_ended() && !running.is_answered());
        let output = running.output("free").unwrap();
        assert!(output.raw.starts_with("one\n") && !output.is_whole());
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_shell_that_never_reads_is_never_overfilled(steps: Vec<(u8, u8)>) {
            let (mut running, mut typed) = (running(), 0);
            for (step, key) in steps {
                let bytes = match step % 3 {
                    0 => running.take(&piece("\nnsh> ")),
                    1 => running.nudge(LIMIT, LIMIT, true),
                    _ => running.press(key),
                };
                typed += bytes.map_or(0, |bytes| bytes.len());
            }
            prop_assert!(typed <= PIPE_BYTES);
        }
    }
}
