//! Programs on the host.

use std::io;
use std::pin::pin;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use futures_util::stream::{self, Stream, StreamExt};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::model::Deadline;
use crate::text::plain;

/// A longer line is passed on in pieces.
const MAX_LINE_BYTES: u64 = 4096;
/// A server that the program started, such as a compiler cache's, can keep the pipes open.
const LAST_OUTPUT_LIMIT: Duration = Duration::from_millis(500);

/// Passes on each line of output. The caller sets the deadline: dropping the future stops the
/// program and everything that it started.
pub async fn run(mut command: Command, mut show: impl FnMut(&str)) -> io::Result<ExitStatus> {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    #[cfg(unix)]
    command.process_group(0);
    let mut child = ChildGuard(command.spawn()?);
    let output = stream::select(lines(child.0.stdout.take()), lines(child.0.stderr.take()));
    let mut output = pin!(output.fuse());
    let status = loop {
        tokio::select! {
            Some(line) = output.next() => show(&line),
            status = child.0.wait() => break status?,
        }
    };
    let deadline = Deadline::after(LAST_OUTPUT_LIMIT);
    while let Some(Some(line)) = deadline.wait(output.next()).await {
        show(&line);
    }
    Ok(status)
}

/// A child that is stopped, with its process group, if it still runs when this is dropped.
struct ChildGuard(Child);

impl Drop for ChildGuard {
    #[cfg(unix)]
    fn drop(&mut self) {
        use nix::sys::signal::{Signal, killpg};
        // Not SIGKILL: ninja has to stop its compilers and remove their half-written files.
        if let Some(group) = self.0.id() {
            killpg(nix::unistd::Pid::from_raw(group.cast_signed()), Signal::SIGTERM).ok();
        }
    }

    #[cfg(not(unix))]
    fn drop(&mut self) {
        self.0.start_kill().ok();
    }
}

fn lines(pipe: Option<impl AsyncRead + Unpin>) -> impl Stream<Item = String> {
    stream::unfold(pipe.map(BufReader::new), |pipe| async {
        let mut pipe = pipe?;
        let mut line = Vec::new();
        let read = (&mut pipe).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await.ok()?;
        (read > 0).then(|| (plain(&String::from_utf8_lossy(&line)).trim_end().into(), Some(pipe)))
    })
}
