//! A journal that an earlier run left open.

mod discard;

use std::convert::Infallible;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use self::discard::discard;
use crate::board::Journal;
use crate::board::restore::{self, Restart, Restored, Unrestored};
use crate::harness::{Access, Bench, Job, OrFail, Stop};
use crate::host::task;
use crate::model::{BenchError, EventKind, Exit, within};

/// Every step has a deadline of its own. This is for them all, over a slow radio.
const RESTORE_LIMIT: Duration = Duration::from_hours(1);
const MAX_LISTED: usize = 12;

/// What `fmubench restore` is to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RestoreMode {
    /// Asks first if the board has changed since, unless `regardless`.
    Restore {
        regardless: bool,
    },
    Discard,
}

impl Job for RestoreMode {
    fn start<'a>(&'a self, bench: &'a Bench) -> BoxFuture<'a, Result<(), Stop>> {
        recover(bench, *self).boxed()
    }

    fn access(&self) -> Access {
        Access::AsFound
    }
}

async fn recover(bench: &Bench, mode: RestoreMode) -> Result<(), Stop> {
    let RestoreMode::Restore { regardless } = mode else {
        if !discard(bench).await.or_fail("journal")? {
            bench.note(NOTHING);
        }
        return Ok(());
    };
    if is_marked_by_another(bench).await {
        return Err(Exit::Unrestored.into());
    }
    match bench.report(bench.board.journal().or_fail("journal")).ok_or(Exit::Setup)? {
        Some(journal) => finish(bench, &journal, !regardless, false).await?,
        None => bench.note(NOTHING),
    }
    Ok(())
}

const NOTHING: &str = "this board has no open journal: there is nothing to restore";

/// No test starts on a board with an open journal. Offers the restore, if anyone is there.
pub async fn require_closed_journal(bench: &Bench) -> Result<(), Exit> {
    if is_marked_by_another(bench).await {
        return Err(Exit::Setup);
    }
    let Some(journal) =
        bench.report(bench.board.journal().or_fail("journal")).ok_or(Exit::Setup)?
    else {
        return Ok(());
    };
    if restore::is_undone(&bench.board, &journal).await == Ok(true)
        && bench.board.save_params().await.is_ok()
        && bench.board.close_journal().await.is_ok()
    {
        bench.note("an earlier run left its journal open, but the board is as it was found");
        return Ok(());
    }
    if bench.operator.is_present() && finish(bench, &journal, true, true).await.is_ok() {
        return Ok(());
    }
    bench.cite_lines(vec![format!("its journal was opened on the firmware {}", journal.git_hash)]);
    let remedy = "run `fmubench restore CONNECTION`, or add `--discard` to keep the board as it is";
    bench.fail(
        "journal",
        format_args!("a run at {} left this board changed; {remedy}", journal.opened),
    );
    Err(Exit::Setup)
}

/// Fails a check if it is. A journal that cannot be read is reported by its own cause instead.
async fn is_marked_by_another(bench: &Bench) -> bool {
    let marks = bench.board.foreign_marks().await;
    let Some(mark) = marks.first().filter(|_| bench.board.journal().is_ok()) else { return false };
    bench.cite_lines(vec![format!("the card has the folder {}", mark.path)]);
    bench.fail(
        "journal",
        format_args!(
            "a job on the computer {} left this board changed, and its journal is not here; run \
             `fmubench restore CONNECTION` there, or here with `--discard` to keep the board as it is",
            mark.computer
        ),
    );
    true
}

async fn finish(
    bench: &Bench,
    journal: &Journal,
    ask_on_drift: bool,
    ask_anyway: bool,
) -> Result<(), Exit> {
    bench.doing("reading the board");
    let preview = restore::preview(&bench.board, journal).await.or_fail("restore");
    let preview = bench.report(preview).ok_or(Exit::Unrestored)?;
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
            return Err(Exit::Unrestored);
        }
    }
    put_back(bench, journal).await.map(drop).map_err(|_| Exit::Unrestored)
}

/// Restores, and says how it went.
pub async fn put_back(bench: &Bench, journal: &Journal) -> Result<Restored, Unrestored> {
    bench.doing("restoring the board");
    let restoring = task::catch_panic("the restore", restore_by_any_means(bench, journal));
    let restored = tokio::select! {
        ended = within(RESTORE_LIMIT, "the restore", restoring) => {
            let ended = ended.map_err(BenchError::from).flatten();
            ended.unwrap_or_else(|error| Err(Unrestored::of(error, journal, None)))
        }
        never = show_life(bench) => match never {},
    };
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

/// A board can hang in the restore's own reboots, or restart by itself. That fails the test, and
/// the restore gets one more try.
async fn restore_by_any_means(bench: &Bench, journal: &Journal) -> Result<Restored, Unrestored> {
    // One that is away already has had its power cycle.
    let was_present = bench.board.is_present();
    let (unrestored, restart) = match restore::restore(&bench.board, journal, Restart::Reboot).await
    {
        Err(unrestored) if was_present && bench.revive().await => (unrestored, Restart::Power),
        Err(unrestored) if was_present && has_come_back(bench).await => {
            (unrestored, Restart::Reboot)
        }
        ended => return ended,
    };
    if bench.keeps_files() {
        bench.blame("restore", &unrestored.error);
    }
    let left = bench.board.journal().ok().flatten();
    restore::restore(&bench.board, left.as_ref().unwrap_or(journal), restart).await
}

async fn has_come_back(bench: &Bench) -> bool {
    let board = &bench.board;
    let has_left = !board.is_present() && !board.is_unplugged();
    has_left && board.incident().await.is_some() && board.is_present()
}

/// The restore has a deadline of its own, so the job around it is not to be taken for hung.
async fn show_life(bench: &Bench) -> Infallible {
    loop {
        sleep(Duration::from_mins(1)).await;
        bench.show_life();
    }
}

fn list(lines: &[String]) -> String {
    let more = lines.len().checked_sub(MAX_LISTED).filter(|&more| more > 0);
    let shown =
        lines.iter().take(MAX_LISTED).cloned().chain(more.map(|more| format!("and {more} more")));
    shown.map(|line| format!("  {line}")).collect::<Vec<_>>().join("\n")
}
