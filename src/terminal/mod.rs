//! Printing, reading and signals. None of it may stop a restore, so output that cannot be written
//! is only remembered, and changes the exit code at the end.

use std::fmt::Display;
use std::future::poll_fn;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};
use std::task::{Context, Poll};
use std::time::Duration;

use crossterm::cursor::MoveToColumn;
use crossterm::execute;
use crossterm::style::Print;
use crossterm::terminal::{Clear, ClearType};
use tokio::sync::mpsc;
use tokio::time::Instant;

use crate::model::Exit;
use crate::text;

/// Why the first output that was lost could not be written.
static LOST_OUTPUT: OnceLock<io::Error> = OnceLock::new();

pub fn is_attended() -> bool {
    io::stdin().is_terminal()
}

pub fn print(lines: impl IntoIterator<Item = impl Display>) {
    let mut stdout = io::stdout().lock();
    let mut lines = lines.into_iter().map(|line| text::plain(&line.to_string()));
    remember_loss(lines.try_for_each(|line| writeln!(stdout, "{line}")));
}

/// Prints without ending the line.
pub fn print_open(text: impl Display) {
    let mut stdout = io::stdout().lock();
    remember_loss(write!(stdout, "{text}").and_then(|()| stdout.flush()));
}

pub fn complain(message: impl Display) {
    remember_loss(writeln!(io::stderr(), "{}", text::plain(&message.to_string())));
}

/// A reader that has closed its pipe, as `head` does, wants no more and has lost nothing.
pub fn remember_loss(written: io::Result<()>) {
    if let Some(error) = written.err().filter(|error| error.kind() != io::ErrorKind::BrokenPipe) {
        LOST_OUTPUT.set(error).ok();
    }
}

pub fn has_lost_output() -> bool {
    LOST_OUTPUT.get().is_some()
}

/// The program's exit code: a job whose output was lost has not succeeded.
pub fn settle(exit: Exit) -> Exit {
    let Some(error) = LOST_OUTPUT.get() else { return exit };
    complain(format_args!("error: cannot write the output: {error}"));
    if matches!(exit, Exit::Passed | Exit::Skipped) { Exit::Error } else { exit }
}

/// Shows passing news in place of the last, if standard error is a terminal.
pub fn status(text: &str) {
    static IS_SHOWN: AtomicBool = AtomicBool::new(false);
    let was_shown = IS_SHOWN.swap(!text.is_empty(), Ordering::Relaxed);
    if (was_shown || !text.is_empty()) && io::stderr().is_terminal() {
        let rest = Clear(ClearType::UntilNewLine);
        execute!(io::stderr(), MoveToColumn(0), Print(text), rest).ok();
    }
}

/// Says why the job cannot be done.
pub fn setup_error(cause: impl Display) -> Exit {
    // A line feed in a file's name must not start what looks like a result line.
    complain(format_args!("error: {}", cause.to_string().replace('\n', "\n  ")));
    Exit::Setup
}

/// Reads standard input one line at a time, and only when a line is wanted: a job in the
/// background is stopped if it reads the terminal.
#[derive(Debug, Default)]
pub struct Input {
    reading: Option<tokio::task::JoinHandle<io::Result<Option<String>>>>,
}

impl Input {
    /// `None` at the end of input. No line is lost if this is cancelled.
    pub async fn try_line(&mut self) -> io::Result<Option<String>> {
        let line = self.reading.get_or_insert_with(|| tokio::task::spawn_blocking(read_line)).await;
        self.reading = None;
        line?.map_err(|error| io::Error::other(format!("cannot read standard input: {error}")))
    }

    /// The answer to a question. Input that cannot be read is reported, and answers nothing.
    pub async fn line(&mut self) -> Option<String> {
        self.try_line().await.unwrap_or_else(|error| {
            complain(format_args!("warning: {error}"));
            None
        })
    }
}

fn read_line() -> io::Result<Option<String>> {
    static LINES: LazyLock<Mutex<text::Lines>> = LazyLock::new(Mutex::default);
    LINES.lock().unwrap_or_else(PoisonError::into_inner).next(&mut io::stdin().lock())
}

/// One message for each Ctrl-C or SIGTERM, and for a closed terminal.
pub fn interruptions() -> mpsc::UnboundedReceiver<Interruption> {
    use Interruption::{Key, System};

    let (sender, receiver) = mpsc::unbounded_channel();
    #[cfg(unix)]
    {
        use tokio::signal::unix::{Signal, SignalKind, signal};
        forward(signal(SignalKind::interrupt()), Signal::poll_recv, Key, &sender);
        for kind in [SignalKind::terminate(), SignalKind::hangup(), SignalKind::quit()] {
            forward(signal(kind), Signal::poll_recv, System, &sender);
        }
    }
    #[cfg(windows)]
    {
        use tokio::signal::windows::{self, CtrlBreak, CtrlC, CtrlClose, CtrlShutdown};
        forward(windows::ctrl_c(), CtrlC::poll_recv, Key, &sender);
        forward(windows::ctrl_break(), CtrlBreak::poll_recv, System, &sender);
        // Windows ends the process some seconds after these two, restored or not.
        forward(windows::ctrl_close(), CtrlClose::poll_recv, System, &sender);
        forward(windows::ctrl_shutdown(), CtrlShutdown::poll_recv, System, &sender);
    }
    receiver
}

fn forward<S: Send + 'static>(
    signals: io::Result<S>,
    poll: fn(&mut S, &mut Context<'_>) -> Poll<Option<()>>,
    interruption: Interruption,
    sender: &mpsc::UnboundedSender<Interruption>,
) {
    /// `timeout` signals both the process and its group.
    const ECHO: Duration = Duration::from_millis(150);

    let (Ok(mut signals), sender) = (signals, sender.clone()) else { return };
    tokio::spawn(async move {
        let mut last: Option<Instant> = None;
        while poll_fn(|context| poll(&mut signals, context)).await.is_some() {
            if last.replace(Instant::now()).is_none_or(|last| last.elapsed() > ECHO) {
                sender.send(interruption).ok();
            }
        }
    });
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interruption {
    /// A second one insists. A supervisor that repeats its signal does not mean that.
    Key,
    System,
}
