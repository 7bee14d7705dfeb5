//! What a board may lack without being broken: a command in its build, or a card.

use std::time::Duration;

use crate::board::nsh::{Help, Mounts};
use crate::harness::{Bench, OrFail, Stop};
use crate::protocol::shell::Output;

pub const COMMAND_LIMIT: Duration = Duration::from_secs(10);

/// Skips, naming the config option, if the build lacks the command that `probe` harmlessly runs.
pub async fn require(bench: &Bench, check: &str, probe: &str, option: &str) -> Result<(), Stop> {
    let output = bench
        .shell()
        .query_until(probe, COMMAND_LIMIT, Output::is_not_found)
        .await
        .or_fail(check)?;
    if is_left_out(bench, check, probe, &output).await? {
        return Err(Stop::Skip(format!(
            "this firmware has no `{}`; build it with {option}=y",
            name(probe)
        )));
    }
    Ok(())
}

/// Whether `line` was not found because the build lacks it. A board that is short of RAM says
/// "not found" of commands that `help` lists, and that fails `check`.
pub async fn is_left_out(
    bench: &Bench,
    check: &str,
    line: &str,
    output: &Output,
) -> Result<bool, Stop> {
    if !output.is_not_found() {
        return Ok(false);
    }
    let help = bench.shell().query("help", COMMAND_LIMIT).await.or_fail(check)?;
    if Help::parse(&help.raw).is_ok_and(|help| help.commands.contains(name(line))) {
        return Err(Stop::fail(check, format_args!("`help` lists it, yet: {}", output.summary())));
    }
    Ok(true)
}

fn name(line: &str) -> &str {
    line.split(' ').next().unwrap_or(line)
}

/// Skips if no card is mounted. Listing its folder proves nothing: the logger makes that folder
/// even without a card.
pub async fn require_card(bench: &Bench) -> Result<(), Stop> {
    let output = bench.shell().query("mount", COMMAND_LIMIT).await.or_fail("card")?;
    let is_mounted = match Mounts::parse(&output.raw) {
        Ok(mounts) => {
            mounts.types.iter().any(|(path, kind)| path.starts_with("/fs/") && kind != "tmpfs")
        }
        Err(_) => bench.board.card_space().await.is_none_or(|space| space.total_mib > 0.0),
    };
    if !is_mounted {
        return Err(Stop::Skip(
            "no SD card is mounted; `--require` makes that a failure".to_owned(),
        ));
    }
    Ok(())
}
