//! A job outside a run: no gate, no queue and no report.

use tokio_util::sync::CancellationToken;

use crate::harness::{Bench, Job, OrFail, Stop};
use crate::jobs::restore;
use crate::model::{EventKind, Exit};

pub(super) async fn run(bench: &Bench, job: &dyn Job, cancel: &CancellationToken) -> Exit {
    match cancel.run_until_cancelled(admit(bench)).await {
        Some(Ok(())) => {}
        Some(Err(exit)) => return exit,
        None => return Exit::Interrupted,
    }
    let exit = match cancel.run_until_cancelled(job.start(bench)).await {
        None => Exit::Interrupted,
        Some(Err(Stop::Skip(reason))) => {
            bench.emit(EventKind::Disconnected { reason });
            Exit::Setup
        }
        Some(ended) => {
            bench.report(ended);
            match bench.tally() {
                tally if tally.failure.is_some() => Exit::Failed,
                tally if tally.error.is_some() => Exit::Error,
                _ => Exit::Passed,
            }
        }
    };
    let is_restored = match bench.report(bench.board.journal().or_fail("journal")) {
        Some(Some(journal)) => restore::put_back(bench, &journal).await.is_ok(),
        nothing_open => nothing_open.is_some(),
    };
    if is_restored || exit == Exit::Failed { exit } else { Exit::Unrestored }
}

async fn admit(bench: &Bench) -> Result<(), Exit> {
    if let Err(error) = bench.board.connect(bench.connect_timeout).await {
        bench.fail("connect", error);
        return Err(Exit::Setup);
    }
    restore::require_closed_journal(bench).await
}
