//! A program on the host, such as one that works a relay or reads a meter.

use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;

use super::boot::await_boot;
use super::expectation::Expectation;
use super::on_board::file_name;
use crate::harness::{Bench, OrFail, Stop};
use crate::host::command::CommandLine;
use crate::host::process;
use crate::host::switch::Position;
use crate::jobs::script::told_of_unit;
use crate::model::{BenchError, within};

/// What a shell or `env` exits with when it cannot start the program that it was given.
const CANNOT_START: [u8; 2] = [126, 127];
const KEPT_BYTES: usize = 64 << 10;

#[derive(Clone, Debug)]
pub struct HostCommand {
    pub line: CommandLine,
    pub limit: Duration,
    /// With `On` the board boots afresh, whether it was off or this one command switches both ways.
    pub power: Option<Position>,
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
        let Self { line, limit, power, .. } = self;
        let program = line.program();
        let command = told_of_unit(bench, &line.in_folder(folder)).or_fail(name)?;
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
            Some(Position::Off) => bench.board.await_silence().await.or_fail(name)?,
            Some(Position::On) => await_power_on(bench).await.or_fail(name)?,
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

/// A board that has run on all the while was never switched.
async fn await_power_on(bench: &Bench) -> Result<(), BenchError> {
    let before = bench.board.epoch();
    await_boot(bench, "switching on").await.map_err(|error| {
        let has_run_on = bench.board.epoch() == before && bench.board.is_present();
        if has_run_on { BenchError::host_from(error) } else { error }
    })
}
