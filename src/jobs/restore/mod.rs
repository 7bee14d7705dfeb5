//! A journal that an earlier run left open.

mod discard;

use self::discard::discard;
use crate::board::Journal;
use crate::board::restore::{self, Restored, Unrestored};
use crate::harness::{Bench, OrFail};
use crate::model::{EventKind, Exit};

const MAX_LISTED: usize = 12;

/// What `fmubench restore` is to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RestoreMode {
    /// Asks first if the board has changed since, unless `regardless`.
    Restore {
        regardless: bool,
    },
    Discard,
}

pub async fn recover(bench: &Bench, recovery: RestoreMode) -> Exit {
    if let Err(error) = bench.board.connect(bench.connect_timeout).await {
        bench.fail("connect", error);
        return Exit::Setup;
    }
    let RestoreMode::Restore { regardless } = recovery else {
        let Some(was_open) = bench.report(discard(bench).or_fail("journal")) else {
            return Exit::Error;
        };
        if !was_open {
            bench.note(NOTHING);
        }
        return Exit::Passed;
    };
    match bench.report(bench.board.journal().or_fail("journal")) {
        Some(Some(journal)) => finish(bench, &journal, !regardless, false).await,
        Some(None) => {
            bench.note(NOTHING);
            Exit::Passed
        }
        None => Exit::Setup,
    }
}

const NOTHING: &str = "this board has no open journal: there is nothing to restore";

/// No test starts on a board with an open journal. Offers the restore, if anyone is there.
pub async fn require_closed_journal(bench: &Bench) -> Result<(), Exit> {
    let Some(journal) =
        bench.report(bench.board.journal().or_fail("journal")).ok_or(Exit::Setup)?
    else {
        return Ok(());
    };
    if restore::is_undone(&bench.board, &journal).await == Ok(true)
        && bench.board.save_params().await.and_then(|()| bench.board.close_journal()).is_ok()
    {
        bench.note("an earlier run left its journal open, but the board is as it was found");
        return Ok(());
    }
    if bench.operator.is_present() && finish(bench, &journal, true, true).await == Exit::Passed {
        return Ok(());
    }
    let remedy = "run `fmubench restore CONNECTION`, or add `--discard` to keep the board as it is";
    bench.fail(
        "journal",
        format_args!("a run at {} left this board changed; {remedy}", journal.opened),
    );
    Err(Exit::Setup)
}

async fn finish(bench: &Bench, journal: &Journal, ask_on_drift: bool, ask_anyway: bool) -> Exit {
    bench.doing("reading the board");
    let preview = restore::preview(&bench.board, journal).await.or_fail("restore");
    let Some(preview) = bench.report(preview) else { return Exit::Unrestored };
    for change in &preview.changes {
        bench.note(format_args!("to restore: {change}"));
    }
    for drift in &preview.drift {
        bench.warn(format_args!("changed since: {drift}"));
    }
    if ask_anyway || (ask_on_drift && !preview.drift.is_empty()) {
        let mut body = format!(
            "A run at {} left this board changed.\n\nTo restore:\n{}",
            journal.opened,
            list(&preview.changes)
        );
        if !preview.drift.is_empty() {
            body = format!("{body}\n\nChanged since, by something else:\n{}", list(&preview.drift));
        }
        if !bench.operator.agrees("Restore the board?", &body).await {
            bench.warn("nothing was restored; `fmubench restore --yes` goes ahead without asking");
            return Exit::Unrestored;
        }
    }
    match put_back(bench, journal).await {
        Ok(_) => Exit::Passed,
        Err(_) => Exit::Unrestored,
    }
}

/// Restores, and says how it went.
pub async fn put_back(bench: &Bench, journal: &Journal) -> Result<Restored, Unrestored> {
    bench.doing("restoring the board");
    let restored = restore::restore(&bench.board, journal).await;
    match &restored {
        Ok(Restored { steps, .. }) if steps.is_empty() => {}
        Ok(Restored { steps, rebooted, mission_lost, .. }) => {
            let proof = if *rebooted && mission_lost.is_none() {
                "read back after a reboot"
            } else {
                "read back"
            };
            bench.note(format_args!("restored, and {proof}: {}", steps.join(", ")));
        }
        Err(Unrestored { error, remaining }) => {
            bench.warn(format_args!("the restore stopped: {error}"));
            bench.emit(EventKind::Unrestored { remaining: remaining.clone() });
        }
    }
    restored
}

fn list(lines: &[String]) -> String {
    let more = lines.len().checked_sub(MAX_LISTED).filter(|&more| more > 0);
    let shown =
        lines.iter().take(MAX_LISTED).cloned().chain(more.map(|more| format!("and {more} more")));
    shown.map(|line| format!("  {line}")).collect::<Vec<_>>().join("\n")
}
