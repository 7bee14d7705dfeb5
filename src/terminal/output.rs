//! One thread writes all output, in order. A reader that stalls holds up only that thread.

use std::io::{self, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{LazyLock, OnceLock};
use std::thread;
use std::time::Duration;

use super::signals;

/// How long output may stand still once a signal has asked the program to end.
const PATIENCE: Duration = Duration::from_secs(1);

static QUEUE: LazyLock<mpsc::Sender<Item>> = LazyLock::new(|| {
    let (sender, items) = mpsc::channel();
    thread::spawn(move || items.into_iter().for_each(deliver));
    sender
});
static WAITING: AtomicUsize = AtomicUsize::new(0);
/// Why the first output that was lost could not be written.
static LOSS: OnceLock<io::Error> = OnceLock::new();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Out,
    Error,
    /// The console's frames, on standard output. Nothing is lost with one of these.
    Screen,
}

enum Item {
    Bytes(Stream, Vec<u8>),
    Flush(mpsc::Sender<()>),
}

pub fn write(stream: Stream, bytes: impl Into<Vec<u8>>) {
    WAITING.fetch_add(1, Ordering::Relaxed);
    QUEUE.send(Item::Bytes(stream, bytes.into())).ok();
}

pub fn is_behind() -> bool {
    WAITING.load(Ordering::Relaxed) > 0
}

/// Blocks until all is written. `false` if that was given up, after a signal.
pub fn flush() -> bool {
    let (done, written) = mpsc::channel();
    QUEUE.send(Item::Flush(done)).ok();
    loop {
        let waiting = WAITING.load(Ordering::Relaxed);
        if written.recv_timeout(PATIENCE) != Err(RecvTimeoutError::Timeout) {
            return true;
        }
        if signals::has_come() && WAITING.load(Ordering::Relaxed) == waiting {
            return false;
        }
    }
}

pub fn loss() -> Option<&'static io::Error> {
    LOSS.get()
}

/// A reader that has closed its pipe, as `head` does, wants no more and has lost nothing.
pub fn note_loss(written: io::Result<()>) {
    if let Some(error) = written.err().filter(|error| error.kind() != io::ErrorKind::BrokenPipe) {
        LOSS.set(error).ok();
    }
}

fn deliver(item: Item) {
    let (stream, bytes) = match item {
        Item::Bytes(stream, bytes) => (stream, bytes),
        Item::Flush(done) => return done.send(()).unwrap_or_default(),
    };
    let written = match stream {
        Stream::Error => io::stderr().write_all(&bytes),
        Stream::Out | Stream::Screen => {
            io::stdout().write_all(&bytes).and_then(|()| io::stdout().flush())
        }
    };
    if stream != Stream::Screen {
        note_loss(written);
    }
    WAITING.fetch_sub(1, Ordering::Relaxed);
}
