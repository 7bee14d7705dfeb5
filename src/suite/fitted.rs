//! What a board may lack without being broken: a command in its build, or a card.

use std::time::Duration;

use crate::board::nsh::Mounts;
use crate::harness::{Bench, OrFail, Stop};
use crate::model::Deadline;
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
    if bench.board.lists_command(name(line), output).await.or_fail(check)? {
        return Err(Stop::fail(check, format_args!("`help` lists it, yet: {}", output.summary())));
    }
    Ok(true)
}

fn name(line: &str) -> &str {
    line.split(' ').next().unwrap_or(line)
}

pub async fn require_card(bench: &Bench) -> Result<(), Stop> {
    if !has_card(bench).await? {
        return Err(Stop::refuse("no SD card is mounted; `--require` makes that a failure"));
    }
    Ok(())
}

/// Listing the card's folder proves nothing: the logger makes that folder even without a card.
pub async fn has_card(bench: &Bench) -> Result<bool, Stop> {
    let output = bench.shell().query("mount", COMMAND_LIMIT).await.or_fail("card")?;
    Ok(match Mounts::parse(&output.raw) {
        Ok(mounts) => {
            mounts.types.iter().any(|(path, kind)| path.starts_with("/fs/") && kind != "tmpfs")
        }
        Err(_) => bench.board.card_space().await.is_none_or(|space| space.total_mib > 0.0),
    })
}

/// Waits until the board has been up for so long, and has started all that it has.
pub async fn let_settle(bench: &Bench, uptime_s: f64) {
    let uptime = bench.link().status(|status| status.uptime).unwrap_or_default().as_secs_f64();
    if let Ok(wait) = Duration::try_from_secs_f64(uptime_s - uptime) {
        bench.doing("letting the board settle");
        let settled =
            bench.link().until(|status| status.uptime.filter(|up| up.as_secs_f64() >= uptime_s));
        // A simulator's clock may run slow, and then the wall clock will do.
        Deadline::after(wait.saturating_mul(2)).wait(settled).await;
    }
}
