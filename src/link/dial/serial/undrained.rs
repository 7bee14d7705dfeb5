//! A port that never waits for its output to leave. Flushing, shutting down or closing one
//! blocks the thread for as long as a wedged board refuses data.

use std::io;
use std::pin::Pin;
use std::sync::mpsc;
use std::task::{Context, Poll};
use std::thread;
use std::time::Duration;

use serialport::{ClearBuffer, SerialPort};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_serial::SerialStream;

use crate::host::task;

/// A sound port closes well within this, and so is free for whoever opens it next.
const CLOSE_LIMIT: Duration = Duration::from_millis(200);

/// Holds its port until it is dropped.
pub struct Undrained(Option<SerialStream>);

impl Undrained {
    pub fn new(port: SerialStream) -> Self {
        Self(Some(port))
    }

    fn port(&mut self) -> io::Result<Pin<&mut SerialStream>> {
        Ok(Pin::new(self.0.as_mut().ok_or(io::ErrorKind::NotConnected)?))
    }
}

impl AsyncRead for Undrained {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.port()?.poll_read(context, buffer)
    }
}

impl AsyncWrite for Undrained {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.port()?.poll_write(context, bytes)
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

impl Drop for Undrained {
    fn drop(&mut self) {
        let Some(port) = self.0.take() else { return };
        // Before Linux 6.6, cdc-acm cannot discard output, and closing waits 30 s for it.
        wait_at_most(CLOSE_LIMIT, move || drop(port.clear(ClearBuffer::Output)));
    }
}

/// Runs `job` and drops what it holds on a thread of its own, which is left behind after `limit`.
fn wait_at_most(limit: Duration, job: impl FnOnce() + Send + 'static) {
    let (done, awaited) = mpsc::channel();
    let run = move || {
        job();
        done.send(()).ok();
    };
    if thread::Builder::new().spawn(run).is_ok() {
        task::blocking(|| awaited.recv_timeout(limit).ok());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_close_that_hangs_is_left_behind_and_still_ends() {
        let (unplug, unplugged) = mpsc::channel();
        let (close, closed) = mpsc::channel();
        wait_at_most(Duration::from_millis(1), move || {
            unplugged.recv().unwrap();
            close.send(()).unwrap();
        });
        assert!(closed.try_recv().is_err());
        unplug.send(()).unwrap();
        closed.recv().unwrap();
    }

    #[test]
    fn a_sound_close_is_waited_for() {
        let (close, closed) = mpsc::channel();
        wait_at_most(Duration::from_mins(1), move || close.send(()).unwrap());
        assert!(closed.try_recv().is_ok());
    }
}
