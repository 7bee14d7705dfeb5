//! Reads standard input one line at a time, and only when a line is wanted: a job in the
//! background is stopped if it reads the terminal.

use std::io;
use std::sync::{LazyLock, PoisonError};

use tokio::sync::Mutex;
use tokio::task::{JoinHandle, spawn_blocking};

use crate::text;

type Line = io::Result<Option<String>>;

/// `None` at the end of input. No line is lost if this is cancelled.
pub async fn try_line() -> Line {
    static READING: Mutex<Option<JoinHandle<Line>>> = Mutex::const_new(None);
    let mut reading = READING.lock().await;
    let line = reading.get_or_insert_with(|| spawn_blocking(read_line)).await;
    *reading = None;
    line?.map_err(|error| io::Error::other(format!("cannot read standard input: {error}")))
}

/// The answer to a question. Input that cannot be read is reported, and answers nothing.
pub async fn line() -> Option<String> {
    try_line().await.unwrap_or_else(|error| {
        super::complain(format_args!("warning: {error}"));
        None
    })
}

fn read_line() -> Line {
    static LINES: LazyLock<std::sync::Mutex<text::Lines>> =
        LazyLock::new(std::sync::Mutex::default);
    LINES.lock().unwrap_or_else(PoisonError::into_inner).next(&mut io::stdin().lock())
}
