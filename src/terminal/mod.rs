//! Standard output, standard input and signals. None of it ever blocks its caller, so nothing here
//! can hold up a signal, a key or a restore.

pub mod input;
pub mod output;
mod signals;

use std::fmt::Display;
use std::io::{self, IsTerminal};
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::cursor::MoveToColumn;
use crossterm::queue;
use crossterm::style::Print;
use crossterm::terminal::{Clear, ClearType};

use self::output::Stream;
pub use self::signals::{Interruption, interruptions};
use crate::model::Exit;
use crate::text;

pub fn is_attended() -> bool {
    io::stdin().is_terminal()
}

pub fn print(lines: impl IntoIterator<Item = impl Display>) {
    for line in lines {
        output::write(Stream::Out, text::plain(&line.to_string()) + "\n");
    }
}

/// Prints without ending the line.
pub fn print_open(text: impl Display) {
    output::write(Stream::Out, text.to_string());
}

pub fn complain(message: impl Display) {
    output::write(Stream::Error, text::plain(&message.to_string()) + "\n");
}

/// Shows a passing line in place of the last, if standard error is a terminal.
pub fn status(line: &str) {
    static IS_SHOWN: AtomicBool = AtomicBool::new(false);
    let was_shown = IS_SHOWN.swap(!line.is_empty(), Ordering::Relaxed);
    if (was_shown || !line.is_empty()) && io::stderr().is_terminal() {
        let mut bytes = Vec::new();
        queue!(bytes, MoveToColumn(0), Print(line), Clear(ClearType::UntilNewLine)).ok();
        output::write(Stream::Error, bytes);
    }
}

pub fn error(cause: impl Display) {
    // A line feed in a file's name must not start what looks like a result line.
    complain(format_args!("error: {}", cause.to_string().replace('\n', "\n  ")));
}

/// Says why the job cannot be done.
pub fn setup_error(cause: impl Display) -> Exit {
    error(cause);
    Exit::Setup
}

/// Waits for the output to be written, and gives the program's exit code: a job whose output was
/// lost has not succeeded.
pub fn finish(exit: Exit) -> Exit {
    if !output::flush() {
        return exit.or(Exit::Interrupted);
    }
    let Some(loss) = output::loss() else { return exit };
    error(format_args!("cannot write the output: {loss}"));
    output::flush();
    exit.or(Exit::Error)
}
