//! The one way to run a job: watched while it runs, with a deadline and with its panics caught, and
//! then audited and undone.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::audit::Audit;
use crate::board::{ConnectError, Expected, Unexpected};
use crate::harness::{Access, Bench, Job, OrFail, Stop, WarnOnly};
use crate::host::task;
use crate::jobs::restore;
use crate::model::{Deadline, EventKind, Exit, Outcome, Progress};

/// px4bench's limit for a whole test is ours for a job that makes no progress.
const IDLE_LIMIT: Duration = Duration::from_mins(15);
const RETURN_LIMIT: Duration = Duration::from_secs(25);

pub(super) struct Supervisor {
    name: String,
    bench: Bench,
    cancel: CancellationToken,
    /// For the job as a whole. Without one, it is stopped only when it makes no progress.
    pub limit: Option<Duration>,
    /// Holds for the job's own checks, and never for those that are made here.
    pub warn_only: WarnOnly,
    /// The board's files can be listed, so its crash reports can be watched.
    pub watch_card: bool,
}

pub(super) struct JobResult {
    pub outcome: Outcome,
    pub reason: String,
    pub restored: bool,
}

/// Why work did not come to its end.
enum Cut {
    Stopped(Stop),
    Unexpected(Unexpected),
    Hung(Duration),
    Cancelled,
}

impl Supervisor {
    pub fn new(name: &str, bench: Bench, cancel: CancellationToken) -> Self {
        bench.begin(name);
        let name = name.to_owned();
        Self { name, bench, cancel, limit: None, warn_only: WarnOnly::default(), watch_card: false }
    }

    /// Runs what comes before a job, while the board may still be away or armed.
    pub async fn prepare<T>(&self, work: impl Future<Output = Result<T, Exit>>) -> Result<T, Exit> {
        let work = async { Ok(work.await?) };
        match self.guard(&[Expected::Absence, Expected::Arming], work).await {
            Ok(prepared) => Ok(prepared),
            Err(cut) => {
                self.report(&cut);
                Err(cut.exit().unwrap_or_else(|| self.result(Some(&cut), true).outcome.into()))
            }
        }
    }

    /// Finds the board, and runs a job that has no run around it.
    pub async fn run_alone(&self, job: Arc<dyn Job>) -> Exit {
        if let Err(exit) = self.prepare(admit(&self.bench, job.access())).await {
            return exit;
        }
        let (cut, restored) = self.see_through(&*job).await;
        let JobResult { outcome, reason, .. } = self.result(cut.as_ref(), restored);
        let exit = cut.and_then(|cut| cut.exit()).unwrap_or_else(|| match outcome {
            Outcome::Skip => {
                self.bench.emit(EventKind::Error { text: reason });
                Exit::Setup
            }
            outcome => outcome.into(),
        });
        Exit::worst([exit].into_iter().chain((!restored).then_some(Exit::Unrestored)))
    }

    /// Runs a test, on the board that its run has found.
    pub async fn run_test(&self, test: &dyn Job) -> JobResult {
        let retries = || {
            let links = self.bench.board.links();
            links.map(|link| link.status(|status| status.totals.retries)).sum::<u64>()
        };
        let retries_before = retries();
        let (cut, restored) = self.see_through(test).await;
        if let retried @ 1.. = retries() - retries_before {
            self.bench.note(format_args!("{retried} requests had to be sent again"));
        }
        let result = self.result(cut.as_ref(), restored);
        if result.outcome == Outcome::Pass && self.bench.tally().passed == 0 {
            let reason = "the test made no check".to_owned();
            return JobResult { outcome: Outcome::Error, reason, ..result };
        }
        result
    }

    /// Gives what cut the job short, if anything did, and whether the board is as it was found.
    async fn see_through(&self, job: &dyn Job) -> (Option<Cut>, bool) {
        let access = job.access();
        let bench = self.bench.tolerating(self.warn_only.clone());
        let work = async {
            if access == Access::Write {
                bench.board.refuse_if_armed().await.or_fail("disarmed")?;
                if job.reboots() {
                    bench.board.journal_running_log().await.or_fail("journal")?;
                }
            }
            job.start(&bench).await
        };
        let expected: &[_] = match access {
            Access::Write => &[],
            Access::Read | Access::AsFound => &[Expected::Arming],
            Access::Bootloader => &[Expected::Arming, Expected::Absence],
        };
        let cut = self.guard(expected, work).await.err();
        if let Some(cut) = &cut {
            self.report(cut);
        }

        let audit = Audit { bench: &self.bench, watch_card: self.watch_card };
        audit.switches().await;
        if matches!(cut, Some(Cut::Hung(_))) {
            audit.evidence().await;
        }
        match &cut {
            Some(Cut::Unexpected(_)) => audit.incidents(true).await,
            // It may have been stopped in the middle of its own reboot.
            Some(Cut::Hung(_) | Cut::Cancelled) if access == Access::Write => {
                bench.board.confirm(bench.link(), RETURN_LIMIT).await.ok();
            }
            Some(Cut::Hung(_) | Cut::Cancelled | Cut::Stopped(Stop::Exit(_))) => {}
            Some(Cut::Stopped(_)) | None => audit.incidents(false).await,
        }
        if access != Access::Write {
            return (cut, true);
        }
        audit.revive().await;
        audit.free_shell().await;
        // Commander acts on a shell command only after that has returned.
        let delay = if job.can_cause_arming() { bench.link().patience() } else { Duration::ZERO };
        let obeyed_by = Instant::now() + delay;
        let is_cancelled = matches!(cut, Some(Cut::Cancelled));
        let restored = self.restore(job, (!is_cancelled).then_some(&audit)).await;
        if !is_cancelled {
            audit.last_look(obeyed_by).await;
        }
        (cut, restored)
    }

    /// `work` has been dropped when this returns, so it cannot race the restore.
    async fn guard<T>(
        &self,
        expected: &[Expected],
        work: impl Future<Output = Result<T, Stop>>,
    ) -> Result<T, Cut> {
        let board = &self.bench.board;
        let _expected: Vec<_> = expected.iter().map(|what| board.expect(*what)).collect();
        tokio::select! {
            biased;
            () = self.cancel.cancelled() => Err(Cut::Cancelled),
            ended = task::catch_panic(&self.name, work) => {
                ended.or_fail("tool").flatten().map_err(Cut::Stopped)
            }
            unexpected = board.watch() => Err(Cut::Unexpected(unexpected)),
            after = hang(self.limit, self.bench.progress()) => Err(Cut::Hung(after)),
        }
    }

    fn report(&self, cut: &Cut) {
        let bench = &self.bench;
        match cut {
            Cut::Stopped(Stop::Error { check, error }) => bench.blame(check, error),
            Cut::Unexpected(Unexpected::Armed) => {
                bench.fail("disarmed", "the board is armed, and no test armed it");
            }
            Cut::Hung(after) => {
                let name = &self.name;
                let after = after.as_secs_f64();
                let doing = bench.progress().borrow().label.clone();
                let detail = format_args!("{name} hung (killed after {after:.0}s), at: {doing}");
                bench.fail("deadline", detail);
            }
            Cut::Stopped(_) | Cut::Unexpected(Unexpected::Absent) | Cut::Cancelled => {}
        }
    }

    /// Whether the board is as it was found. A job that was cancelled has no `audit`.
    async fn restore(&self, job: &dyn Job, audit: Option<&Audit<'_>>) -> bool {
        let bench = &self.bench;
        bench.cite(None);
        let journal = match bench.report(bench.board.journal().or_fail("journal")) {
            Some(Some(journal)) => journal,
            nothing_open => return nothing_open.is_some(),
        };
        let restored = restore::put_back(bench, &journal).await;
        if let Some(audit) = audit {
            job.finish(bench, &restored);
            if let Ok(restored) = &restored {
                audit.restored(restored).await;
            }
        }
        restored.is_ok()
    }

    fn result(&self, cut: Option<&Cut>, restored: bool) -> JobResult {
        let tally = self.bench.tally();
        let (outcome, reason) = match (&tally.failure, &tally.error, cut) {
            (Some(failure), ..) => (Outcome::Fail, failure.as_str()),
            (_, Some(error), _) => (Outcome::Error, error.as_str()),
            (.., Some(Cut::Cancelled)) => (Outcome::Cancelled, "cancelled"),
            _ if !restored => (Outcome::Error, "the board could not be restored"),
            (.., Some(Cut::Stopped(Stop::Skip(reason)))) => (Outcome::Skip, reason.as_str()),
            (.., Some(Cut::Stopped(Stop::Failed))) if tally.has_tolerated => {
                (Outcome::Skip, "it cannot go on past a check that is only a warning")
            }
            (.., Some(_)) => (Outcome::Error, "it stopped early, and did not say why"),
            (.., None) => (Outcome::Pass, ""),
        };
        JobResult { outcome, reason: reason.to_owned(), restored }
    }
}

impl Cut {
    /// The exit code, where that does not follow from the checks.
    fn exit(&self) -> Option<Exit> {
        match self {
            Self::Stopped(Stop::Exit(exit)) => Some(*exit),
            Self::Cancelled => Some(Exit::Interrupted),
            _ => None,
        }
    }
}

async fn admit(bench: &Bench, access: Access) -> Result<(), Exit> {
    if access == Access::Bootloader {
        return Ok(());
    }
    bench.doing("connecting");
    match bench.connect().await {
        Ok(_) => {}
        Err(ConnectError::Switch(error)) => {
            bench.emit(EventKind::Error { text: error.to_string() });
            return Err(Exit::Setup);
        }
        Err(error) => {
            bench.fail("connect", error);
            return Err(Exit::Setup);
        }
    }
    if access == Access::AsFound { Ok(()) } else { restore::require_closed_journal(bench).await }
}

async fn hang(limit: Option<Duration>, mut progress: watch::Receiver<Progress>) -> Duration {
    if let Some(limit) = limit {
        sleep(limit).await;
        return limit;
    }
    while Deadline::after(IDLE_LIMIT)
        .wait(progress.changed())
        .await
        .is_some_and(|changed| changed.is_ok())
    {}
    IDLE_LIMIT
}
