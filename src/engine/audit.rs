//! Looks at the board after a job, for what the job itself could not see.

use tokio::time::{Instant, sleep_until};

use crate::board::restore::Restored;
use crate::board::{IncidentKind, REBOOT_LIMIT};
use crate::harness::{Bench, OrFail, Stop, crash_report};
use crate::protocol::command;

pub(super) struct Audit<'a> {
    pub bench: &'a Bench,
    /// The board's files can be listed, so its crash reports can be watched.
    pub watch_card: bool,
}

impl Audit<'_> {
    /// Keeps evidence before any reboot wipes it.
    pub async fn incidents(&self, unexpected: bool) {
        let bench = self.bench;
        bench.cite(None);
        if unexpected || bench.tally().stalled {
            self.evidence().await;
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

    pub async fn evidence(&self) {
        let bench = self.bench;
        if bench.keeps_files() {
            bench.doing("gathering evidence");
            let evidence = bench.board.describe_evidence().await;
            if let Some(path) = bench.report(bench.save("stall.txt", &evidence)) {
                bench.note(format_args!("evidence: {}", path.display()));
                bench.cite(Some(path));
            }
        }
    }

    /// A board that the job has left switched off is not blamed for being away.
    pub async fn switches(&self) {
        let Bench { board, .. } = self.bench;
        match board.switch_back_on().await {
            Ok(true) => drop(board.confirm(board.link(), REBOOT_LIMIT).await),
            Ok(false) => {}
            Err(error) => {
                self.bench.blame("power", &error);
                self.bench.distrust_jig();
            }
        }
    }

    /// Comes after the evidence, which the power takes with it.
    pub async fn revive(&self) {
        if self.bench.revive().await && self.watch_card {
            self.bench.report(self.fetch_fault_files().await);
        }
    }

    async fn fetch_fault_files(&self) -> Result<(), Stop> {
        let bench = self.bench;
        for path in bench.board.new_fault_files().await.or_fail("fault_files")? {
            let judge = |crash: &str| {
                bench
                    .fail("fault_files", format_args!("the board crashed, and left {path}{crash}"));
            };
            crash_report::fetch(bench, "fault_files", &path, judge).await?;
        }
        Ok(())
    }

    /// No list of what can arm is complete, and the next heartbeat may be a second away.
    pub async fn last_look(&self, not_before: Instant) {
        let bench = self.bench;
        if bench.tally().failure.is_some() || !bench.board.is_present() {
            return;
        }
        sleep_until(not_before).await;
        let heartbeat = command::fresh_heartbeat(bench.link()).await.or_fail("disarmed");
        if bench.report(heartbeat).is_some_and(|heartbeat| heartbeat.armed) {
            bench.fail("disarmed", "the test has left the board armed; disarm it now");
        }
    }

    /// Nothing but a restart ends a command that hangs, and it would fail every test after this.
    pub async fn free_shell(&self) {
        let bench = self.bench;
        if bench.board.is_present()
            && let Err(error) = bench.shell().wait_until_idle().await
        {
            bench.warn(format_args!("restarting the board, since {error}"));
            match bench.board.reboot(REBOOT_LIMIT).await {
                Err(error) if bench.board.may_cut_power() => {
                    bench.recover_by_power(&error).await;
                }
                Err(error) => bench.warn(error),
                Ok(_) => {}
            }
        }
    }

    /// The restore's reboots try the board too, and after the last test nothing else would look.
    pub async fn restored(&self, restored: &Restored) {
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
}
