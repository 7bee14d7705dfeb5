//! A program on the host, such as one that works a relay or reads a meter.

use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;

use serde::Deserialize;
use tokio::process::Command;

use super::boot::await_boot;
use super::expectation::Expectation;
use super::on_board::file_name;
use crate::harness::{Bench, OrFail, Stop};
use crate::host::process;
use crate::model::{BenchError, Deadline, within};

/// What a shell or `env` exits with when it cannot start the program that it was given.
const CANNOT_START: [u8; 2] = [126, 127];
const KEPT_BYTES: usize = 64 << 10;
/// Longer than the time between two heartbeats.
const SILENCE: Duration = Duration::from_secs(2);
const POWER_OFF_LIMIT: Duration = Duration::from_secs(15);

/// What a command does to the board.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Power {
    Off,
    /// It boots afresh, whether it was off or is switched off and on by this one command.
    On,
}

#[derive(Clone, Debug)]
pub struct HostCommand {
    pub program: String,
    pub arguments: Vec<String>,
    pub limit: Duration,
    pub power: Option<Power>,
    /// The exit codes by which the program says that it, and not the board, has failed.
    pub jig_errors: Vec<u8>,
}

impl HostCommand {
    pub async fn check(
        &self,
        bench: &Bench,
        name: &str,
        wanted: &Expectation,
        folder: &Path,
    ) -> Result<(), Stop> {
        let Self { program, arguments, limit, power, .. } = self;
        let is_path = program.contains(std::path::is_separator);
        let mut command = Command::new(if is_path { folder.join(program) } else { program.into() });
        command.args(arguments).current_dir(folder);
        command.env("FMUBENCH_GUID", bench.board.identity().or_fail(name)?.guid.as_str());
        let mut printed = String::new();
        let mut last = "no output".to_owned();
        let running = process::run(command, |line| {
            if printed.len() < KEPT_BYTES {
                printed.extend([line, "\n"]);
            }
            if !line.is_empty() {
                last = format!("{line:.160}");
            }
        });
        let ended = within(*limit, format!("the host's `{program}`"), running).await;
        bench.cite_text(&file_name(name), &printed)?;
        let cannot = |error| BenchError::cannot(format_args!("run `{program}`"), error);
        let status =
            ended.map_err(BenchError::host).and_then(|run| run.map_err(cannot)).or_fail(name)?;
        if !status.success() {
            let ending = format!("`{program}` ended with {status}: {last}");
            let error = if self.blames_jig(status) { BenchError::host } else { BenchError::board };
            return Err(error(ending)).or_fail(name);
        }
        match power {
            Some(Power::Off) => await_silence(bench).await.or_fail(name)?,
            Some(Power::On) => await_power_on(bench).await.or_fail(name)?,
            None => {}
        }
        wanted.judge_text(bench, name, &printed, &last);
        Ok(())
    }

    /// A program that a signal has killed gave no verdict.
    fn blames_jig(&self, status: ExitStatus) -> bool {
        let mut codes = self.jig_errors.iter().chain(&CANNOT_START);
        status.code().is_none_or(|code| codes.any(|&known| code == i32::from(known)))
    }
}

async fn await_silence(bench: &Bench) -> Result<(), BenchError> {
    let link = bench.link();
    let deadline = Deadline::after(POWER_OFF_LIMIT);
    let silent = deadline.wait(link.until(|status| (status.silence() >= SILENCE).then_some(())));
    let stall = || deadline.stall("switching off").on(link).reached("the board is still heard");
    silent.await.ok_or_else(|| BenchError::host(stall()))
}

/// A board that has run on all the while was never switched.
async fn await_power_on(bench: &Bench) -> Result<(), BenchError> {
    let before = bench.board.epoch();
    await_boot(bench, "switching on").await.map_err(|error| {
        let has_run_on = bench.board.epoch() == before && bench.board.is_present();
        if has_run_on { BenchError::host_from(error) } else { error }
    })
}
