//! A program on the host, such as one that works a relay or reads a meter.

use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use tokio::process::Command;

use super::expectation::Expectation;
use super::on_board::file_name;
use crate::board::REBOOT_LIMIT;
use crate::harness::{Bench, OrFail, Stop};
use crate::model::{Deadline, Fault, process, within};
use crate::protocol::params;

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
}

impl HostCommand {
    pub async fn check(
        &self,
        bench: &Bench,
        name: &str,
        wanted: &Expectation,
        folder: &Path,
    ) -> Result<(), Stop> {
        let Self { program, arguments, limit, power } = self;
        let is_path = program.contains(std::path::is_separator);
        let mut command = Command::new(if is_path { folder.join(program) } else { program.into() });
        command.args(arguments).current_dir(folder);
        command.env("FMUBENCH_GUID", bench.board.identity().or_fail(name)?.guid);
        let (mut printed, mut last) = (String::new(), "no output".to_owned());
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
        let cannot = |error| Fault::cannot(format_args!("run `{program}`"), error);
        let status = ended.or_fail(name)?.map_err(cannot).or_fail(name)?;
        if !status.success() {
            return Err(Stop::fail(name, format_args!("`{program}` ended with {status}: {last}")));
        }
        match power {
            Some(Power::Off) => await_silence(bench).await.or_fail(name)?,
            Some(Power::On) => await_boot(bench).await.or_fail(name)?,
            None => {}
        }
        wanted.judge_text(bench, name, &printed, &last);
        Ok(())
    }
}

async fn await_silence(bench: &Bench) -> Result<(), Fault> {
    let (link, deadline) = (bench.link(), Deadline::after(POWER_OFF_LIMIT));
    let silent = deadline.wait(link.until(|status| (status.silence() >= SILENCE).then_some(())));
    let stall = || deadline.stall("switching off").on(link).reached("the board is still heard");
    Ok(silent.await.ok_or_else(stall)?)
}

/// The restart is proved by the board's uptime.
async fn await_boot(bench: &Bench) -> Result<(), Fault> {
    let (link, deadline, reboots) =
        (bench.link(), Deadline::after(REBOOT_LIMIT), bench.board.epoch().reboots);
    let restarted = deadline.wait(link.until(|status| (status.reboots != reboots).then_some(())));
    let stall = || deadline.stall("switching on").on(link).reached("the board did not boot afresh");
    restarted.await.ok_or_else(stall)?;
    bench.board.confirm(link, REBOOT_LIMIT).await?;
    Ok(params::wait_for_boot(link).await?)
}
