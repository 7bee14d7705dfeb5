//! Programs on the host.

use std::io;
use std::pin::pin;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use futures_util::stream::{self, BoxStream, Fuse, Stream, StreamExt};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, Command};

use crate::model::Deadline;
use crate::text::plain;

/// A longer line is passed on in pieces.
const MAX_LINE_BYTES: u64 = 4096;
const MAX_DIALOGUE_LINE_BYTES: u64 = 1 << 20;
/// A server that the program started, such as a compiler cache's, can keep the pipes open.
const LAST_OUTPUT_LIMIT: Duration = Duration::from_millis(500);

/// Passes on each line of output. The caller sets the deadline: dropping the future stops the
/// program and everything that it started.
pub async fn run(mut command: Command, show: impl FnMut(&str)) -> io::Result<ExitStatus> {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    #[cfg(unix)]
    command.process_group(0);
    let mut child = ChildGuard(command.spawn()?);
    let output = stream::select(lines(child.0.stdout.take()), lines(child.0.stderr.take()));
    follow(&mut child, output, show).await
}

async fn follow(
    child: &mut ChildGuard,
    output: impl Stream<Item = String>,
    mut show: impl FnMut(&str),
) -> io::Result<ExitStatus> {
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

/// A program that is spoken to, a line at a time. Dropping this stops it, as with [`run`].
pub struct Dialogue {
    child: ChildGuard,
    input: Option<ChildStdin>,
    output: BoxStream<'static, String>,
    remarks: Fuse<BoxStream<'static, String>>,
}

impl Dialogue {
    pub fn start(mut command: Command) -> io::Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        #[cfg(unix)]
        command.process_group(0);
        let mut child = ChildGuard(command.spawn()?);
        let output = raw_lines(child.0.stdout.take(), MAX_DIALOGUE_LINE_BYTES).boxed();
        let remarks = lines(child.0.stderr.take()).boxed().fuse();
        Ok(Self { input: child.0.stdin.take(), child, output, remarks })
    }

    /// Of its standard output, until that or the program ends. Its standard error goes to `show`.
    pub async fn next_line(&mut self, mut show: impl FnMut(&str)) -> io::Result<Option<String>> {
        loop {
            tokio::select! {
                biased;
                Some(remark) = self.remarks.next() => show(&remark),
                line = self.output.next() => return Ok(line),
                status = self.child.0.wait() => {
                    status?;
                    return Ok(Deadline::after(LAST_OUTPUT_LIMIT).wait(self.output.next()).await.flatten());
                }
            }
        }
    }

    /// A program that no longer listens says why by its exit status.
    pub async fn send(&mut self, line: &str) {
        if let Some(input) = &mut self.input {
            input.write_all(format!("{line}\n").as_bytes()).await.ok();
        }
    }

    pub async fn finish(mut self, show: impl FnMut(&str)) -> io::Result<ExitStatus> {
        self.input = None;
        follow(&mut self.child, self.remarks, show).await
    }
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
    raw_lines(pipe, MAX_LINE_BYTES).map(|line| plain(&line).trim_end().to_owned())
}

fn raw_lines(pipe: Option<impl AsyncRead + Unpin>, most: u64) -> impl Stream<Item = String> {
    stream::unfold(pipe.map(BufReader::new), move |pipe| async move {
        let mut pipe = pipe?;
        let mut line = Vec::new();
        let read = (&mut pipe).take(most).read_until(b'\n', &mut line).await.ok()?;
        (read > 0).then(|| (String::from_utf8_lossy(&line).into_owned(), Some(pipe)))
    })
}
