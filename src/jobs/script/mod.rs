//! A test that another program conducts, in lines of JSON. It is either a program that a profile
//! starts, or the one that started us.

mod guard;
pub mod request;
mod session;

use std::path::{Path, PathBuf};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::process::Command;
use tokio::sync::{Mutex, mpsc};

use self::session::Session;
use crate::harness::{Bench, Job, OrFail, Stop};
use crate::host::command::CommandLine;
use crate::host::process::Dialogue;
use crate::model::{BenchError, EventKind, within};

/// The test of the program that started us.
#[derive(Debug)]
pub struct Conducted {
    requests: Mutex<mpsc::Receiver<String>>,
    replies: mpsc::UnboundedSender<String>,
}

impl Conducted {
    /// With the way in for its requests, and the way out for their replies.
    pub fn new() -> (Self, mpsc::Sender<String>, mpsc::UnboundedReceiver<String>) {
        let (to_job, requests) = mpsc::channel(1);
        let (replies, from_job) = mpsc::unbounded_channel();
        (Self { requests: Mutex::new(requests), replies }, to_job, from_job)
    }

    async fn run(&self, bench: &Bench) -> Result<(), Stop> {
        let mut session = Session::new(bench, PathBuf::new());
        let mut requests = self.requests.lock().await;
        bench.doing("waiting for the script");
        while !session.has_ended
            && let Some(line) = requests.recv().await
        {
            if let Some(reply) = session.answer(&line).await {
                self.replies.send(reply).ok();
            }
        }
        session.close().await;
        if !session.has_ended {
            return Err(BenchError::host("the script went away before its end")).or_fail("script");
        }
        session.reason_to_skip().map_or(Ok(()), |reason| Err(Stop::Skip(reason)))
    }
}

impl Job for Conducted {
    fn start<'a>(&'a self, bench: &'a Bench) -> BoxFuture<'a, Result<(), Stop>> {
        self.run(bench).boxed()
    }

    /// The session sees to that when the script does reboot.
    fn reboots(&self) -> bool {
        false
    }
}

/// A program that a profile starts.
#[derive(Clone, Debug)]
pub struct Script {
    pub line: CommandLine,
    pub limit: Duration,
}

impl Script {
    /// Only a check that it reports can fail the board. Any other way of going wrong is an error.
    pub async fn check(&self, bench: &Bench, name: &str, folder: &Path) -> Result<(), Stop> {
        let program = self.line.program();
        let mut command = told_of_unit(bench, &self.line.in_folder(folder)).or_fail(name)?;
        command.env("FMUBENCH_SCRIPT", request::VERSION.to_string());
        let mut session = Session::new(bench, folder.to_owned());
        let had_failed = bench.tally().failed;
        let mut last = "no output".to_owned();
        let conversation = async {
            let mut dialogue = Dialogue::start(command)?;
            let mut show = |line: &str| {
                if !line.is_empty() {
                    last = format!("{line:.160}");
                    bench.emit(EventKind::Output { text: line.to_owned() });
                }
            };
            while let Some(line) = dialogue.next_line(&mut show).await? {
                if let Some(reply) = session.answer(&line).await {
                    dialogue.send(&reply).await;
                }
            }
            dialogue.finish(show).await
        };
        let ended = within(self.limit, format!("the script `{}`", self.line), conversation).await;
        session.close().await;
        let cannot = |error| BenchError::cannot(format_args!("run `{program}`"), error);
        let status =
            ended.map_err(BenchError::host).and_then(|it| it.map_err(cannot)).or_fail(name)?;
        let trouble = match session.reason_to_skip() {
            _ if bench.tally().failed > had_failed => return Ok(()),
            // A script can end in an exception by which it means to skip.
            _ if !status.success() && session.skip.is_none() => {
                format!("`{program}` ended with {status}: {last}")
            }
            Some(reason) => return Err(Stop::Skip(reason)),
            None if !session.has_greeted => format!("`{program}` never spoke to the board: {last}"),
            None => {
                bench.pass(name, "the script ran to its end");
                return Ok(());
            }
        };
        Err(BenchError::host(trouble)).or_fail(name)
    }
}

/// The command, with what it may want to know of the board in its environment.
pub fn told_of_unit(bench: &Bench, line: &CommandLine) -> Result<Command, BenchError> {
    let mut command = line.command();
    command
        .env("FMUBENCH_GUID", bench.board.identity()?.guid.as_str())
        .env("FMUBENCH_SERIAL", bench.unit.serial.as_deref().unwrap_or_default())
        .env("FMUBENCH_SLOT", &bench.unit.slot)
        .env("FMUBENCH_REPORT_DIR", report_dir(bench));
    Ok(command)
}

/// The test's own folder, from any working folder.
fn report_dir(bench: &Bench) -> PathBuf {
    bench.folder().and_then(|folder| std::path::absolute(folder).ok()).unwrap_or_default()
}
