//! Opens a link's shell and sees one line through it.

use std::time::Duration;

use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::Instant;

use super::pipe::{PIPE_BYTES, Piece, Pipe};
use super::running::{MAX_NUDGES, Running};
use super::transcript::{Dialect, Transcript};
use super::{MAX_LINE_BYTES, Output};
use crate::link::{Epoch, Link, Stage, Status};
use crate::model::{Deadline, EventKind, Events, Fault, Stall};

/// A line is typed in pieces this long, which leaves room to ask what became of one.
const PIECE_BYTES: usize = PIPE_BYTES - MAX_NUDGES;
const MAX_OUTPUT_BYTES: usize = 1 << 20;
const MAX_GREETING_BYTES: usize = 1 << 10;
/// Output is slowest on a 57600-baud radio that it shares with telemetry.
const TIME_PER_BYTE: Duration = Duration::from_micros(700);
const MAX_TYPINGS: usize = 6;

/// What ends a command that does not end by itself.
pub(super) enum Bound<'a> {
    Limit(Duration),
    /// A limit, for a command that is kept from the mirror.
    Unseen(Duration),
    Operator(&'a mut UnboundedReceiver<u8>),
}

#[derive(Debug)]
pub(super) struct Session {
    link: Link,
    pipe: Pipe,
    mirror: Option<Events>,
    /// `None` while a command may be running, or half a line waiting.
    at_prompt: Option<(Dialect, Epoch)>,
    commands: u16,
    unseen: bool,
}

impl Session {
    pub fn new(link: Link, mirror: Option<Events>) -> Self {
        Self {
            pipe: Pipe::new(&link),
            link,
            mirror,
            at_prompt: None,
            commands: rand::random(),
            unseen: false,
        }
    }

    pub async fn open(&mut self) -> Result<Dialect, Fault> {
        self.unseen = false;
        let epoch = self.link.status(Status::epoch);
        if let Some((dialect, _)) = self.at_prompt.filter(|(_, opened_in)| *opened_in == epoch) {
            return Ok(dialect);
        }
        let deadline = Deadline::after(self.link.stall_limit() * 2);
        for attempt in (0..).take_while(|_| !deadline.has_passed()) {
            // A new shell greets an empty write. An old one stays silent, and is closed rather
            // than woken, since a line feed would run whatever was left half typed. The first
            // write after a close can be lost, and SITL's shell prompts only after a line.
            self.show_unasked();
            match attempt % 6 {
                1 | 3 => self.pipe.close(),
                4 => self.pipe.write(b"\n"),
                _ => {}
            }
            self.pipe.write(b"");
            let mut greeting = Transcript::default();
            let patience = Deadline::after(self.link.patience());
            while greeting.len() < MAX_GREETING_BYTES
                && let Some(piece) = self.read_shown(&patience).await
            {
                greeting.push(&piece.text, false);
                if let Some(dialect) = greeting.prompting() {
                    self.at_prompt = Some((dialect, epoch));
                    return Ok(dialect);
                }
            }
            patience.wait(std::future::pending::<()>()).await;
        }
        let is_heard = self.link.status(|status| status.silence() < Duration::from_secs(2));
        let reached = if is_heard { "heartbeats, but no prompt" } else { "no prompt" };
        Err(deadline.stall("opening the shell").on(&self.link).reached(reached).into())
    }

    pub fn close(&mut self) {
        self.at_prompt = None;
        self.pipe.close();
    }

    pub async fn mirror_until_reconnected(&mut self) {
        let link = self.link.clone();
        let epoch =
            link.until(|status| (status.stage == Stage::Live).then(|| status.epoch())).await;
        let mirroring = async {
            // A board without a shell is tried again after its next boot, or at the next command.
            self.open().await.ok();
            loop {
                let piece = self.pipe.read().await;
                self.show(&piece.text);
            }
        };
        tokio::select! {
            () = link.until(|status| (status.epoch() != epoch).then_some(())) => {}
            () = mirroring => {}
        }
    }

    pub async fn run(&mut self, line: &str, mut bound: Bound<'_>) -> Result<Output, Fault> {
        if line.len() > MAX_LINE_BYTES || !line.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            return Err(Fault::Host(format!(
                "nsh takes one line of at most {MAX_LINE_BYTES} printable ASCII characters"
            )));
        }
        for _ in 0..MAX_TYPINGS {
            let dialect = self.open().await?;
            // If this future is dropped, the next command finds the shell in doubt.
            let at_prompt = self.at_prompt.take();
            self.show_unasked();
            self.unseen = matches!(bound, Bound::Unseen(_));
            if let Some(mut running) = self.type_line(line, dialect).await {
                self.finish(line, &mut running, &mut bound).await?;
                self.at_prompt = at_prompt.filter(|_| running.is_answered());
                if let Some(output) = running.output(line) {
                    return Ok(output);
                }
            }
            self.link.count_retry();
        }
        Err(Fault::board(format_args!("`{line}` was typed {MAX_TYPINGS} times and never echoed")))
    }

    /// `None` if a piece before the last was not echoed, so that the line is in doubt.
    async fn type_line(&mut self, line: &str, dialect: Dialect) -> Option<Running> {
        let (mut echo, mut rest) = (Transcript::default(), line);
        while let Some((piece, more)) = rest.split_at_checked(PIECE_BYTES) {
            self.pipe.write(piece.as_bytes());
            let deadline = Deadline::after(self.link.patience() * 2);
            while !echo.contains(line.strip_suffix(more)?) {
                echo.push(&self.read_shown(&deadline).await?.text, false);
            }
            rest = more;
        }
        self.pipe.write(format!("{rest}\n").as_bytes());
        self.commands = self.commands.wrapping_add(1);
        Some(Running::new(echo, rest.len() + 1, dialect, self.commands))
    }

    async fn finish(
        &mut self,
        line: &str,
        running: &mut Running,
        bound: &mut Bound<'_>,
    ) -> Result<(), Fault> {
        let (epoch, lost) = self.link.status(|status| (status.epoch(), status.totals.lost));
        let (started, mut last_activity, mut key_pressed) = (Instant::now(), Instant::now(), false);
        while !running.has_ended() {
            if self.link.status(Status::epoch) != epoch {
                return Err(Fault::board(format_args!("the board went away during `{line}`")));
            }
            self.enforce(bound, line, started, running)?;
            let patience = Deadline::after(self.link.patience());
            let typed = tokio::select! {
                piece = patience.wait(self.pipe.read()) => if let Some(piece) = piece {
                    if !running.is_marked() {
                        self.show(&piece.text);
                    }
                    last_activity = Instant::now();
                    running.take(&piece)
                } else {
                    let saw_loss = self.link.status(|status| status.totals.lost != lost);
                    // A nudge would stop an operator's `top`, unless they have asked for that.
                    let (limit, saw_loss) = match bound {
                        Bound::Limit(limit) | Bound::Unseen(limit) => (*limit, saw_loss),
                        Bound::Operator(_) => (self.link.stall_limit(), saw_loss && key_pressed),
                    };
                    let nudge = running.nudge(last_activity.elapsed(), limit, saw_loss);
                    nudge.inspect(|_| last_activity = Instant::now())
                },
                Some(key) = bound.next_key() => {
                    key_pressed = true;
                    running.press(key)
                }
            };
            if let Some(bytes) = typed {
                self.pipe.write(&bytes);
            }
        }
        // The prompt that follows the marker's answer must not be left for the next command.
        let patience = Deadline::after(self.link.patience());
        while running.transcript.prompting().is_none()
            && let Some(piece) = patience.wait(self.pipe.read()).await
        {
            running.transcript.push(&piece.text, false);
        }
        self.show(&running.held_back());
        Ok(())
    }

    fn enforce(
        &self,
        bound: &Bound<'_>,
        line: &str,
        started: Instant,
        running: &mut Running,
    ) -> Result<(), Fault> {
        let bytes = running.transcript.len();
        let on_the_link = TIME_PER_BYTE * bytes as u32 + self.link.patience();
        match bound {
            Bound::Operator(_) if bytes > MAX_OUTPUT_BYTES && !running.is_marked() => {
                running.transcript.forget_all_but(PIPE_BYTES);
                Ok(())
            }
            _ if bytes > MAX_OUTPUT_BYTES => Err(Fault::board(format_args!(
                "`{line}` floods the shell: over {MAX_OUTPUT_BYTES} B"
            ))),
            Bound::Limit(limit) | Bound::Unseen(limit)
                if started.elapsed().saturating_sub(on_the_link) > *limit =>
            {
                let stall = Stall::new(format_args!("`{line}`"), started.elapsed());
                Err(stall.on(&self.link).reached(format_args!("{bytes} B of output")).into())
            }
            _ => Ok(()),
        }
    }

    async fn read_shown(&mut self, deadline: &Deadline) -> Option<Piece> {
        deadline.wait(self.pipe.read()).await.inspect(|piece| self.show(&piece.text))
    }

    fn show_unasked(&mut self) {
        let text = self.pipe.drain();
        self.show(&text);
    }

    fn show(&self, text: &str) {
        if let Some(events) = self.mirror.as_ref().filter(|_| !text.is_empty() && !self.unseen) {
            events.emit(EventKind::Shell { text: text.to_owned() });
        }
    }
}

impl Bound<'_> {
    async fn next_key(&mut self) -> Option<u8> {
        match self {
            Self::Limit(_) | Self::Unseen(_) => None,
            Self::Operator(keys) => keys.recv().await,
        }
    }
}
