//! Opens a link's shell, sees one line through it, and closes it.

use std::time::Duration;

use tokio::time::Instant;

use super::bound::Bound;
use super::busy::Busy;
use super::marker::Marker;
use super::pipe::{PIPE_BYTES, Piece, Pipe};
use super::running::{MAX_NUDGES, Running, Typed};
use super::transcript::{Dialect, Transcript};
use super::{CTRL_C, MAX_LINE_BYTES, Output, syntax};
use crate::link::{Epoch, Link, Stage, Status};
use crate::model::{BenchError, Deadline, EventKind, Events};

/// A line is typed in pieces this long, which leaves room to ask what became of one.
const PIECE_BYTES: usize = PIPE_BYTES - MAX_NUDGES;
const MAX_GREETING_BYTES: usize = 1 << 10;
const MAX_TYPINGS: usize = 6;
/// `uorb top` takes the longest to heed a key: up to 2 s.
const STOP_LIMIT: Duration = Duration::from_millis(2500);
/// The reset follows `reboot` by 0.4 s, unless something holds it up.
const RESET_LIMIT: Duration = Duration::from_secs(2);

#[derive(Debug)]
enum State {
    /// There may be no shell, or one that another program has left.
    Untouched,
    AtPrompt(Prompt),
    /// A command may be running, or half a line waiting.
    Busy(Busy),
}

#[derive(Clone, Copy, Debug)]
struct Prompt {
    dialect: Dialect,
    open_ifs: usize,
}

#[derive(Debug)]
pub(super) struct Session {
    link: Link,
    pipe: Pipe,
    mirror: Option<Events>,
    state: State,
    /// In which `state` holds.
    epoch: Epoch,
    echoes: Option<bool>,
    commands: u16,
    unseen: bool,
}

impl Session {
    pub fn new(link: Link, mirror: Option<Events>) -> Self {
        Self {
            pipe: Pipe::new(&link),
            link,
            mirror,
            state: State::Untouched,
            epoch: Epoch::default(),
            echoes: None,
            commands: rand::random(),
            unseen: false,
        }
    }

    pub async fn open(&mut self) -> Result<(), BenchError> {
        self.prompt().await.map(drop)
    }

    /// Sees the end of what we have started, and leaves any `if`.
    pub async fn wait_until_idle(&mut self) -> Result<(), BenchError> {
        match self.state() {
            State::AtPrompt(Prompt { open_ifs: 1.., .. }) => self.hang_up(),
            State::Busy(Busy { line: Some(_), .. }) => self.open().await?,
            _ => {}
        }
        Ok(())
    }

    /// Leaves alone a shell that is not ours, and one whose command will not stop.
    pub async fn close(&mut self) {
        let link = self.link.clone();
        let deadline = Deadline::after(self.stop_limit());
        self.state();
        let is_at_prompt = match &mut self.state {
            State::Untouched => false,
            State::AtPrompt(_) => true,
            State::Busy(busy) => {
                let stopped = async { while busy.stop(&mut self.pipe, &link).await.is_none() {} };
                deadline.wait(stopped).await.is_some()
            }
        };
        if is_at_prompt {
            self.hang_up();
        }
    }

    pub async fn mirror_until_reconnected(&mut self) {
        let link = self.link.clone();
        let epoch =
            link.until(|status| (status.stage == Stage::Live).then(|| status.epoch())).await;
        let mirroring = async {
            // A board without a shell is tried again after its next boot, or at the next command.
            if self.open().await.is_err() {
                return std::future::pending().await;
            }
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

    pub async fn run(&mut self, line: &str, mut bound: Bound<'_>) -> Result<Output, BenchError> {
        if line.len() > MAX_LINE_BYTES || !line.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            return Err(BenchError::host(format!(
                "nsh takes one line of at most {MAX_LINE_BYTES} printable ASCII characters"
            )));
        }
        for _ in 0..MAX_TYPINGS {
            let before = self.prompt().await?;
            self.unseen = matches!(bound, Bound::Unseen(_));
            if self.unseen && before.open_ifs > 0 {
                return Err(BenchError::host("the shell is inside an `if`"));
            }
            if syntax::runs(line, "exit") {
                return self.exit(line, before);
            }
            if let Some(output) = self.attempt(line, before, &mut bound).await? {
                return Ok(output);
            }
            self.link.count_retry();
        }
        Err(BenchError::board(format_args!(
            "`{line}` was typed {MAX_TYPINGS} times and never echoed"
        )))
    }

    /// What is known of the shell in this epoch.
    fn state(&mut self) -> &State {
        let epoch = self.link.status(Status::epoch);
        if std::mem::replace(&mut self.epoch, epoch) != epoch {
            self.state = State::Untouched;
        }
        &self.state
    }

    fn stop_limit(&self) -> Duration {
        STOP_LIMIT + self.link.patience() * 4
    }

    async fn prompt(&mut self) -> Result<Prompt, BenchError> {
        self.unseen = false;
        let link = self.link.clone();
        let stop_limit = self.stop_limit();
        let is_lossy = link.status(|status| status.totals.lost > 0);
        let usual_limit = link.stall_limit() * if is_lossy { 4 } else { 2 };
        let mut deadline = Deadline::after(match self.state() {
            State::Busy(Busy { line: Some(_), due, .. }) if !is_lossy => {
                due.remaining() + stop_limit
            }
            State::Busy(busy) => busy.due.remaining() + usual_limit,
            _ => usual_limit,
        });
        let mut has_reopened = false;
        loop {
            self.state();
            match &mut self.state {
                State::AtPrompt(prompt) => return Ok(*prompt),
                _ if deadline.has_passed() => return Err(self.unopened(&deadline)),
                State::Untouched => self.greet().await,
                State::Busy(busy) => match busy.stop(&mut self.pipe, &link).await {
                    // It may be inside an `if`, or in another folder.
                    Some(Dialect::Nsh) if !has_reopened => {
                        self.hang_up();
                        has_reopened = true;
                        deadline = Deadline::after(usual_limit);
                    }
                    Some(dialect) => {
                        self.show(dialect.prompt());
                        self.state = State::AtPrompt(Prompt { dialect, open_ifs: 0 });
                    }
                    None => {}
                },
            }
        }
    }

    /// A new shell greets an empty write. An old one stays silent, and so does SITL's.
    async fn greet(&mut self) {
        self.state = State::Busy(Busy::new(None, Duration::ZERO));
        self.show_unasked();
        let mut greeting = Transcript::default();
        // The first write after a close can be lost.
        for _ in 0..2 {
            self.pipe.write(b"");
            let patience = Deadline::after(self.link.patience());
            while greeting.len() < MAX_GREETING_BYTES
                && let Some(piece) = patience.wait(self.pipe.read()).await
            {
                greeting.push(&piece.text, false);
                if let Some(dialect) = greeting.prompting()
                    && greeting.as_str().contains("NuttShell")
                {
                    self.show(greeting.as_str());
                    self.state = State::AtPrompt(Prompt { dialect, open_ifs: 0 });
                    return;
                }
            }
        }
    }

    fn unopened(&self, deadline: &Deadline) -> BenchError {
        let is_heard = self.link.status(|status| status.silence() < Duration::from_secs(2));
        let reached = match &self.state {
            _ if !is_heard => "no prompt".to_owned(),
            State::Busy(Busy { line: Some(line), .. }) => {
                format!("`{line}` is still running, and does not heed Ctrl-C")
            }
            _ => "heartbeats, but no prompt; if an earlier command is still running, wait for it \
                  or restart the board"
                .to_owned(),
        };
        deadline.stall("opening the shell").on(&self.link).reached(reached).into()
    }

    /// Only at an empty prompt.
    fn hang_up(&mut self) {
        self.pipe.close();
        self.state = State::Untouched;
    }

    /// PX4 does not notice that its shell has ended, and would start no other
    /// (`src/modules/mavlink/mavlink_shell.cpp`). So it is closed instead.
    fn exit(&mut self, line: &str, prompt: Prompt) -> Result<Output, BenchError> {
        if line.contains(';') || prompt.open_ifs > 0 {
            return Err(BenchError::host("`exit` must be a line of its own, outside any `if`"));
        }
        self.show(&format!("{line}\n"));
        self.hang_up();
        Ok(Output::of_success())
    }

    /// `None` if the line did not reach the shell.
    async fn attempt(
        &mut self,
        line: &str,
        Prompt { dialect, open_ifs }: Prompt,
        bound: &mut Bound<'_>,
    ) -> Result<Option<Output>, BenchError> {
        // If this future is dropped, the next command finds the shell busy.
        self.state = State::Busy(Busy::new(Some(line), bound.limit().unwrap_or_default()));
        self.show_unasked();
        let Some((echo, typed)) = self.type_line(line).await else { return Ok(None) };
        let open_ifs = syntax::open_ifs(line, open_ifs);
        self.commands = self.commands.wrapping_add(1);
        let marker = Marker::new(dialect, open_ifs > 0, self.commands);
        let mut running = Running::new(echo, typed, dialect, marker);

        let reboots = syntax::runs(line, "reboot");
        let watched = self.link.clone();
        let epoch = self.epoch;
        let departure = watched.until(|status| {
            (status.epoch() != epoch || reboots && !status.stage.is_open()).then_some(())
        });
        let mut departure = std::pin::pin!(departure);
        tokio::select! {
            biased;
            finished = self.finish(line, &mut running, bound) => finished?,
            () = &mut departure => {
                self.state = State::Untouched;
                let error = || BenchError::board(format_args!("the board went away during `{line}`"));
                return reboots.then(|| Some(Output::of_success())).ok_or_else(error);
            }
        }
        self.echoes = running.echoes();
        let output = running.output();
        if running.is_answered() {
            let has_left = output.as_ref().is_some_and(|it| syntax::has_left_all_ifs(&it.raw));
            let open_ifs = if has_left { 0 } else { open_ifs };
            self.state = State::AtPrompt(Prompt { dialect, open_ifs });
        }
        if reboots && output.as_ref().is_some_and(|output| output.succeeded == Some(true)) {
            Deadline::after(RESET_LIMIT).wait(departure).await;
        }
        Ok(output)
    }

    /// `None` if a piece before the last may not have arrived, so that the line is in doubt.
    async fn type_line(&mut self, line: &str) -> Option<(Transcript, Typed)> {
        let mut echo = Transcript::default();
        let mut rest = line;
        while let Some((piece, more)) = rest.split_at_checked(PIECE_BYTES) {
            self.pipe.write(piece.as_bytes());
            let deadline = Deadline::after(self.link.patience() * 2);
            if self.echoes == Some(false) {
                self.link.round_trip(&deadline).await.ok()?;
            } else {
                while !echo.as_str().contains(line.strip_suffix(more)?) {
                    echo.push(&self.read_shown(&deadline).await?.text, false);
                }
            }
            rest = more;
        }
        self.pipe.write(format!("{rest}\n").as_bytes());
        if self.echoes == Some(false) {
            self.show(&format!("{line}\n"));
        }
        let typed =
            Typed { line: line.to_owned(), last_piece: rest.len() + 1, echoes: self.echoes };
        Some((echo, typed))
    }

    async fn finish(
        &mut self,
        line: &str,
        running: &mut Running,
        bound: &mut Bound<'_>,
    ) -> Result<(), BenchError> {
        let lost = self.link.status(|status| status.totals.lost);
        let started = Instant::now();
        let mut last_activity = Instant::now();
        let mut key_pressed = false;
        while !running.has_ended() {
            if let Err(error) = bound.enforce(&self.link, line, started, running) {
                let interrupt = running.press(CTRL_C);
                self.type_during(running, interrupt);
                if let State::Busy(busy) = &mut self.state {
                    busy.due = Deadline::after(Duration::ZERO);
                }
                return Err(error);
            }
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
                    let (limit, saw_loss) = match bound.limit() {
                        Some(limit) => (limit, saw_loss),
                        None => (self.link.stall_limit(), saw_loss && key_pressed),
                    };
                    let nudge = running.nudge(last_activity.elapsed(), limit, saw_loss);
                    nudge.inspect(|_| last_activity = Instant::now())
                },
                Some(key) = bound.next_key() => {
                    key_pressed = true;
                    running.press(key)
                }
            };
            self.type_during(running, typed);
        }
        // The prompt that follows the marker's answer must not be left for the next command.
        let patience = Deadline::after(self.link.patience());
        while !running.is_at_prompt()
            && let Some(piece) = patience.wait(self.pipe.read()).await
        {
            running.transcript.push(&piece.text, false);
        }
        self.show(&running.held_back());
        Ok(())
    }

    fn type_during(&mut self, running: &Running, bytes: Option<Vec<u8>>) {
        if let State::Busy(busy) = &mut self.state {
            busy.unread = running.unread();
        }
        if let Some(bytes) = bytes {
            self.pipe.write(&bytes);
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
