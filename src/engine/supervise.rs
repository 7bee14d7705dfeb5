//! One test from start to verdict: watched while it runs, audited and undone when it has ended.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::board::restore::Restored;
use crate::board::{IncidentKind, REBOOT_LIMIT, Unexpected};
use crate::harness::{Bench, Job, OrFail, Stop, TestKind, WarnOnly};
use crate::jobs::restore;
use crate::model::{BenchError, Deadline, Outcome, Progress};
use crate::protocol::command;
use crate::protocol::ftp::Ftp;

/// px4bench's limit for a whole test is ours for one that makes no progress.
const IDLE_LIMIT: Duration = Duration::from_mins(15);
const RETURN_LIMIT: Duration = Duration::from_secs(25);

pub(super) struct Supervision {
    pub bench: Bench,
    pub kind: &'static TestKind,
    pub job: Arc<dyn Job>,
    /// Holds for the test's own checks, and never for those that are made here.
    pub warn_only: WarnOnly,
    pub limit: Option<Duration>,
    pub progress: watch::Receiver<Progress>,
    pub cancel: CancellationToken,
    /// The board's files can be listed, so its crash reports can be watched.
    pub watch_card: bool,
}

pub(super) struct JobResult {
    pub outcome: Outcome,
    pub reason: String,
    pub restored: bool,
}

enum End {
    Finished(Result<(), Stop>),
    Unexpected(Unexpected),
    Hung(Duration),
    Cancelled,
}

impl Supervision {
    pub async fn run(mut self) -> JobResult {
        let retries = |bench: &Bench| {
            bench.board.links().map(|link| link.status(|s| s.totals.retries)).sum::<u64>()
        };
        let retries_before = retries(&self.bench);
        let end = self.await_end().await;
        let bench = &self.bench;
        let cancelled = matches!(end, End::Cancelled);
        let skipped = self.conclude(end).await;
        self.free_shell().await;
        let restored = self.restore(cancelled).await;
        if !cancelled {
            self.last_look().await;
        }
        if let retried @ 1.. = retries(bench) - retries_before {
            bench.note(format_args!("{retried} requests had to be sent again"));
        }
        let tally = bench.tally();
        let (outcome, reason) = match (tally.failure, tally.error, skipped) {
            (Some(failure), ..) => (Outcome::Fail, failure),
            (_, Some(error), _) => (Outcome::Error, error),
            _ if cancelled => (Outcome::Cancelled, "cancelled".to_owned()),
            _ if !restored => (Outcome::Error, "the board could not be restored".to_owned()),
            (_, _, Some(reason)) => (Outcome::Skip, reason),
            _ if tally.passed == 0 => (Outcome::Error, "the test made no check".to_owned()),
            _ => (Outcome::Pass, String::new()),
        };
        JobResult { outcome, reason, restored }
    }

    /// Reports how the test ended. Gives the reason if it skipped.
    async fn conclude(&self, end: End) -> Option<String> {
        let bench = &self.bench;
        let mut skipped = None;
        match end {
            End::Finished(Err(Stop::Skip(reason))) => skipped = Some(reason),
            End::Finished(Err(Stop::Failed)) if bench.tally().has_tolerated => {
                skipped = Some("it cannot go on past a check that is only a warning".to_owned());
            }
            End::Finished(result) => _ = bench.report(result),
            End::Unexpected(unexpected) => {
                if unexpected == Unexpected::Armed {
                    bench.fail("disarmed", "the board is armed, and no test armed it");
                }
                self.audit(true).await;
                return None;
            }
            End::Hung(_) | End::Cancelled => {
                if let End::Hung(after) = end {
                    let test = self.kind.name;
                    let after = after.as_secs_f64();
                    let doing = self.progress.borrow().label.clone();
                    bench.fail(
                        "deadline",
                        format_args!("{test} hung (killed after {after:.0}s), at: {doing}"),
                    );
                }
                // It may have been stopped in the middle of its own reboot.
                bench.board.confirm(bench.link(), RETURN_LIMIT).await.ok();
                return None;
            }
        }
        self.audit(false).await;
        skipped
    }

    /// The test's task has ended when this returns, so it cannot race the restore.
    async fn await_end(&mut self) -> End {
        let bench = self.bench.tolerating(self.warn_only.clone());
        let job = self.job.clone();
        let reboots = self.kind.reboots;
        let mut task = tokio::spawn(async move {
            bench.board.refuse_if_armed().await.or_fail("disarmed")?;
            if reboots {
                bench.board.journal_running_log().await.or_fail("journal")?;
            }
            job.start(&bench).await
        });
        let end = tokio::select! {
            biased;
            () = self.cancel.cancelled() => End::Cancelled,
            ended = &mut task => return End::Finished(ended.unwrap_or_else(|panic| {
                Err(BenchError::Host(format!("the test broke: {panic}"))).or_fail("tool")
            })),
            unexpected = self.bench.board.watch() => End::Unexpected(unexpected),
            after = hang(self.limit, &mut self.progress) => End::Hung(after),
        };
        task.abort();
        task.await.ok();
        end
    }

    /// Looks for what the test could not see, and keeps evidence before any reboot wipes it.
    async fn audit(&self, unexpected: bool) {
        let bench = &self.bench;
        bench.cite(None);
        if unexpected || bench.tally().stalled {
            bench.doing("gathering evidence");
            let evidence = bench.board.describe_evidence().await;
            if let Some(path) = bench.report(bench.save("stall.txt", &evidence)) {
                bench.note(format_args!("evidence: {}", path.display()));
                bench.cite(Some(path));
            }
        }
        match bench.board.incident().await {
            Some(incident) => {
                bench.fail(incident.kind.check(), &incident.detail);
                if incident.kind != IncidentKind::Reboot {
                    return;
                }
            }
            None if unexpected && bench.tally().failure.is_none() => {
                bench.fail(
                    IncidentKind::LinkLost.check(),
                    format_args!("{} dropped out and came back", bench.link()),
                );
            }
            None => {}
        }
        if self.watch_card {
            bench.report(self.fetch_fault_files().await);
        }
    }

    async fn fetch_fault_files(&self) -> Result<(), Stop> {
        let bench = &self.bench;
        for path in bench.board.new_fault_files().await.or_fail("fault_files")? {
            let copy = bench.artifact_path(&path)?;
            bench.cite(Some(copy.clone()));
            bench.fail("fault_files", format_args!("the board crashed, and left {path}"));
            Ftp::new(bench.link())
                .download(&path, &copy, Duration::ZERO, &|_, _| {})
                .await
                .or_fail("fault_files")?;
        }
        Ok(())
    }

    /// No list of what can arm is complete, and the next heartbeat may be a second away.
    async fn last_look(&self) {
        let bench = &self.bench;
        if bench.tally().failure.is_some() || !bench.board.is_present() {
            return;
        }
        // Commander acts on a shell command only after that has returned.
        sleep(bench.link().patience()).await;
        let heartbeat = command::fresh_heartbeat(bench.link()).await.or_fail("disarmed");
        if bench.report(heartbeat).is_some_and(|heartbeat| heartbeat.armed) {
            bench.fail("disarmed", "the test has left the board armed; disarm it now");
        }
    }

    /// Nothing but a restart ends a command that hangs, and it would fail every test after this.
    async fn free_shell(&self) {
        let bench = &self.bench;
        if bench.board.is_present()
            && let Err(error) = bench.shell().wait_until_idle().await
        {
            bench.warn(format_args!("restarting the board, since {error}"));
            if let Err(error) = bench.board.reboot(REBOOT_LIMIT).await {
                bench.warn(error);
            }
        }
    }

    /// The restore's reboots try the board too, and after the last test nothing else would look.
    async fn audit_restore(&self, restored: &Restored) {
        if let Some(difference) = &restored.mission_lost {
            self.bench.fail(
                "mission_persistence",
                format_args!("a reboot spoils the stored mission: {difference}"),
            );
        }
        if restored.rebooted && self.watch_card {
            self.bench.report(self.fetch_fault_files().await);
        }
    }

    /// Whether the board is as it was found.
    async fn restore(&self, cancelled: bool) -> bool {
        let bench = &self.bench;
        bench.cite(None);
        match bench.report(bench.board.journal().or_fail("journal")) {
            Some(Some(journal)) => {
                let restored = restore::put_back(bench, &journal).await;
                if !cancelled {
                    self.job.finish(bench, &restored);
                    if let Ok(restored) = &restored {
                        self.audit_restore(restored).await;
                    }
                }
                restored.is_ok()
            }
            nothing_open => nothing_open.is_some(),
        }
    }
}

async fn hang(limit: Option<Duration>, progress: &mut watch::Receiver<Progress>) -> Duration {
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
