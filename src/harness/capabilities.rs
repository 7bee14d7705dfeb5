//! What a board may lack without being broken: a command in its build, or a card.

use std::time::Duration;

use tokio::time::sleep;

use super::{Bench, OrFail, Stop};
use crate::board::nsh::{MavlinkStatus, Memory, Mounts, Unreadable};
use crate::model::{BenchError, Deadline};
use crate::protocol::shell::Output;

pub const COMMAND_LIMIT: Duration = Duration::from_secs(10);

/// Skips, naming the config option, if the build lacks the command that `probe` harmlessly runs.
pub async fn require(bench: &Bench, check: &str, probe: &str, option: &str) -> Result<(), Stop> {
    if has(bench, check, probe).await? {
        return Ok(());
    }
    let lack = lack_of(probe);
    bench.untested("all of it", &lack);
    Err(Stop::Skip(format!("{lack}; build it with {option}=y")))
}

/// Whether the build has the command that `probe` harmlessly runs.
pub async fn has(bench: &Bench, check: &str, probe: &str) -> Result<bool, Stop> {
    let output = bench.shell().query_until(probe, COMMAND_LIMIT, Output::is_not_found);
    Ok(if_built(bench, check, probe, output).await?.is_some())
}

/// What `line` prints, or `None` if the build lacks its command.
pub async fn query(
    bench: &Bench,
    check: &str,
    line: &str,
    limit: Duration,
) -> Result<Option<Output>, Stop> {
    if_built(bench, check, line, bench.shell().query(line, limit)).await
}

/// As [`query`], for a caller that needs `parse` to read it: a lossy link gets more tries.
pub async fn query_parsable<T>(
    bench: &Bench,
    check: &str,
    line: &str,
    limit: Duration,
    parse: fn(&str) -> Result<T, Unreadable>,
) -> Result<Option<Output>, Stop> {
    if_built(bench, check, line, bench.shell().query_parsable(line, limit, parse)).await
}

/// Skips on a board whose build leaves out `command` because the design has no such `part`.
pub async fn require_part(bench: &Bench, command: &str, part: &str) -> Result<(), Stop> {
    bench.heartbeat("connect", bench.link()).await?;
    bench.shell().open().await.or_fail("shell open")?;
    if bench.board.capabilities().await.lacks(command) {
        return Err(Stop::skip(format_args!("{}, and so no {part}", lack_of(command))));
    }
    Ok(())
}

/// What `parse` makes of the output of a line that only reads. The checks that follow rest on it.
pub async fn read<T>(
    bench: &Bench,
    line: &str,
    parse: impl Fn(&str) -> Result<T, Unreadable> + Sync,
) -> Result<T, Stop> {
    let output = bench.shell().query_until(line, COMMAND_LIMIT, |it| parse(&it.raw).is_ok()).await;
    let output = output.or_fail(line)?;
    bench.cite_text(&format!("{}.txt", line.replace(' ', "_")), &output.text())?;
    parse(&output.raw).or_fail(line)
}

/// Skips on a board that has booted into simulation.
pub async fn require_real_devices(bench: &Bench) -> Result<(), Stop> {
    bench.heartbeat("connect", bench.link()).await?;
    if bench.link().status(|status| status.heartbeat).is_some_and(|heartbeat| heartbeat.hil) {
        return Err(Stop::skip("the board is in simulation, where its own sensors are off"));
    }
    Ok(())
}

/// `None` if the build has no `free`.
pub async fn memory(bench: &Bench, check: &str) -> Result<Option<Memory>, Stop> {
    let output = query_parsable(bench, check, "free", COMMAND_LIMIT, Memory::parse).await?;
    output.map(|output| Memory::parse(&output.raw)).transpose().or_fail(check)
}

/// Every build that can be reached has `mavlink status`.
pub async fn mavlink_status(
    bench: &Bench,
    stall_check: &str,
    parse_check: &str,
) -> Result<MavlinkStatus, Stop> {
    let output =
        bench.shell().query_parsable("mavlink status", COMMAND_LIMIT, MavlinkStatus::parse);
    MavlinkStatus::parse(&output.await.or_fail(stall_check)?.raw).or_fail(parse_check)
}

/// The cause, for what could not be tested without `line`.
pub fn lack_of(line: &str) -> String {
    format!("this firmware has no `{}`", name(line))
}

/// A board that is short of RAM says "not found" of commands that `help` lists, and that fails
/// `check`.
async fn if_built(
    bench: &Bench,
    check: &str,
    line: &str,
    running: impl Future<Output = Result<Output, BenchError>>,
) -> Result<Option<Output>, Stop> {
    if bench.board.capabilities().await.lacks(name(line)) {
        return Ok(None);
    }
    let output = running.await.or_fail(check)?;
    if !output.is_not_found() {
        return Ok(Some(output));
    }
    if bench.board.lists_command(name(line), &output).await.or_fail(check)? {
        return Err(Stop::fail(check, format_args!("`help` lists it, yet: {}", output.summary())));
    }
    Ok(None)
}

fn name(line: &str) -> &str {
    line.split(' ').next().unwrap_or(line)
}

pub async fn require_card(bench: &Bench) -> Result<(), Stop> {
    if !has_card(bench).await? {
        return Err(Stop::skip("no SD card is mounted; `--require` makes that a failure"));
    }
    Ok(())
}

/// Listing the card's folder proves nothing: the logger makes that folder even without a card.
pub async fn has_card(bench: &Bench) -> Result<bool, Stop> {
    let output = bench.shell().query("mount", COMMAND_LIMIT).await.or_fail("card")?;
    Ok(match Mounts::parse(&output.raw) {
        Ok(mounts) => mounts.storage().next().is_some(),
        Err(_) => bench.board.card_space().await.is_none_or(|space| space.total_mib > 0.0),
    })
}

/// Waits until the board has been up for so long, and has started all that it has.
pub async fn wait_for_uptime(bench: &Bench, uptime_s: f64) {
    let link = bench.link();
    let left = || {
        let uptime = link.status(|status| status.uptime).unwrap_or_default();
        Duration::try_from_secs_f64(uptime_s - uptime.as_secs_f64()).ok()
    };
    let Some(wait) = left() else { return };
    bench.doing("letting the board settle");
    // A simulator's clock may run slow, and then the wall clock will do.
    let deadline = Deadline::after(wait.saturating_mul(2));
    while let Some(left) = left().filter(|_| !deadline.has_passed()) {
        let patience = link.patience();
        sleep(left.clamp(patience / 4, patience)).await;
        link.round_trip(&deadline).await.ok();
    }
}
