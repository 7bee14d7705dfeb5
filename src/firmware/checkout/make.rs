//! Runs a checkout's own build.

use std::path::PathBuf;
use std::pin::pin;
use std::process::Stdio;
use std::time::Duration;

use futures_util::stream::{self, Stream, StreamExt};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::process::{Child, Command};

use super::{Build, BuildError};
use crate::model::Deadline;
use crate::model::text::plain;

/// A longer line is passed on in pieces.
const MAX_LINE_BYTES: u64 = 4096;
/// A compiler cache's server can keep the pipes open long after make has ended.
const LAST_OUTPUT_LIMIT: Duration = Duration::from_millis(500);

impl Build {
    /// Passes on each line of output, and returns the image's path. The caller sets the deadline:
    /// dropping the future stops make and everything that it started.
    pub async fn make(&self, mut show: impl FnMut(&str)) -> Result<PathBuf, BuildError> {
        let mut command = Command::new("make");
        command.arg(self.target.to_string()).current_dir(&self.root).stdin(Stdio::null());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        #[cfg(unix)]
        command.process_group(0);
        let mut make = Job(command.spawn().map_err(BuildError::NoMake)?);
        let output = stream::select(lines(make.0.stdout.take()), lines(make.0.stderr.take()));
        let mut output = pin!(output.fuse());
        let status = loop {
            tokio::select! {
                Some(line) = output.next() => show(&line),
                status = make.0.wait() => break status.map_err(BuildError::NoMake)?,
            }
        };
        let deadline = Deadline::after(LAST_OUTPUT_LIMIT);
        while let Some(Some(line)) = deadline.wait(output.next()).await {
            show(&line);
        }
        if !status.success() {
            return Err(BuildError::Failed(self.target.clone(), status));
        }
        let name = format!("{}_{}", self.board.name, self.variant);
        let image = self.root.join("build").join(&name).join(format!("{name}.px4"));
        if image.is_file() { Ok(image) } else { Err(BuildError::NoImage(image)) }
    }
}

/// A child that is stopped, with its process group, if it still runs when this is dropped.
struct Job(Child);

impl Drop for Job {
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
        let (mut pipe, mut line) = (pipe?, Vec::new());
        let read = (&mut pipe).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await.ok()?;
        (read > 0).then(|| (plain(&String::from_utf8_lossy(&line)).trim_end().into(), Some(pipe)))
    })
}
