//! Brings a shell that may be busy back to its prompt, which is the only safe place to close it.
//!
//! Closing the pipes stops nothing. `listener` then spins on POLLHUP above MAVLink's priority and
//! hangs the board (`src/systemcmds/topic_listener/listener_main.cpp`), `top` stays behind for
//! good, and nsh runs whatever is half typed (`apps/system/readline/readline_common.c`).

use std::time::Duration;

use super::CTRL_C;
use super::marker::{LONE_QUOTE, LONE_QUOTE_REFUSAL};
use super::pipe::{BACKSPACE, PIPE_BYTES, Pipe};
use super::transcript::{Dialect, Transcript};
use crate::link::Link;
use crate::model::Deadline;

/// For a command that does not fall silent. `uorb top` looks for a key this often.
const LONGEST_LISTEN: Duration = Duration::from_secs(1);
/// What a command leaves unread stays in the pipe for the next program too, so little is typed.
const MAX_INTERRUPTS: usize = 3;
/// Of half a pipe each: more than the longest line.
const MAX_ERASURES: usize = 6;
const KEPT_BYTES: usize = 256;

#[derive(Debug)]
pub(super) struct Busy {
    /// `None` for whatever another program left running.
    pub line: Option<String>,
    /// When the line should have ended by itself.
    pub due: Deadline,
    /// At most these many bytes of ours wait in the board's pipe.
    pub unread: usize,
    interrupts: usize,
    /// Since the last interrupt.
    heard: Transcript,
}

impl Busy {
    pub fn new(line: Option<&str>, limit: Duration) -> Self {
        Self {
            line: line.map(str::to_owned),
            due: Deadline::after(limit),
            unread: 0,
            interrupts: 0,
            heard: Transcript::default(),
        }
    }

    /// Takes one step. Gives the kind of shell once it has proved to be at an empty prompt.
    pub async fn stop(&mut self, pipe: &mut Pipe, link: &Link) -> Option<Dialect> {
        self.heard.push(&pipe.drain(), false);
        if self.answer().is_none() && self.is_worth_interrupting(link) {
            self.interrupt(pipe, link).await;
        }
        // This starts a shell where there is none.
        pipe.write(b"");
        self.listen(pipe, link).await;
        self.answer()
    }

    fn is_worth_interrupting(&mut self, link: &Link) -> bool {
        if self.heard.prompting().is_some() {
            (self.unread, self.interrupts) = (0, 0);
        }
        // Output may be from the next command of a chain, which needs a key of its own.
        let is_talking = self.heard.len() > 0 && self.interrupts < MAX_INTERRUPTS;
        self.interrupts == 0 || is_talking || link.status(|status| status.totals.lost > 0)
    }

    /// Ctrl-C stops the commands that read their input, and the line editor drops it.
    async fn interrupt(&mut self, pipe: &mut Pipe, link: &Link) {
        let mut keys = vec![CTRL_C, BACKSPACE];
        // Only a backspace that erases something is echoed.
        for _ in 0..MAX_ERASURES {
            if self.unread + keys.len() + LONE_QUOTE.len() > PIPE_BYTES {
                return;
            }
            self.heard = Transcript::default();
            self.type_in(pipe, &keys);
            self.listen(pipe, link).await;
            if !self.heard.as_str().contains(char::from(BACKSPACE)) {
                break;
            }
            self.unread = 0;
            keys = vec![BACKSPACE; PIPE_BYTES / 2];
        }
        self.heard = Transcript::default();
        self.type_in(pipe, LONE_QUOTE.as_bytes());
        self.interrupts += 1;
    }

    fn type_in(&mut self, pipe: &Pipe, bytes: &[u8]) {
        self.unread += bytes.len();
        pipe.write(bytes);
    }

    async fn listen(&mut self, pipe: &mut Pipe, link: &Link) {
        let end = Deadline::after(LONGEST_LISTEN.max(link.patience()));
        while let Some(piece) =
            Deadline::after(link.patience().min(end.remaining())).wait(pipe.read()).await
        {
            self.heard.push(&piece.text, false);
            self.heard.forget_all_but(KEPT_BYTES);
        }
    }

    fn answer(&self) -> Option<Dialect> {
        let refusals = [LONE_QUOTE_REFUSAL, "Invalid command: "];
        let is_refused = refusals.iter().any(|refusal| self.heard.as_str().contains(refusal));
        self.heard.prompting().filter(|_| is_refused)
    }
}
