//! One run: the gate, then the queue, then the exit code.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tokio::sync::watch;
use tokio::time::Instant;

use super::control::Control;
use super::supervisor::{JobResult, Supervisor};
use super::{Plan, RunKind};
use crate::harness::{Bench, BoardContext, Needs, OrFail, PlannedTest, Stop};
use crate::host::clock;
use crate::jobs::preflight::{self, Gate};
use crate::jobs::restore;
use crate::model::{
    BenchError, Capabilities, EventKind, Exit, Firmware, GATE, Outcome, Planned, RunInfo,
    TestResult, Unit,
};
use crate::profile::overrides;
use crate::report::folders;

pub(super) struct Run {
    pub context: BoardContext,
    pub plan: Plan,
    pub connections: Vec<String>,
    /// The tests were chosen in the console, and not by flags.
    pub interactive: bool,
    pub control: Control,
    pub log_error: watch::Receiver<Option<String>>,
}

/// What the tests of a run have in common once the gate is passed.
struct RunState {
    folder: PathBuf,
    firmware: Option<Firmware>,
    watch_card: bool,
}

impl Run {
    pub async fn execute(self) -> Exit {
        let folder = match self.begin() {
            Ok(folder) => folder,
            Err(reason) => {
                self.context.events.error(reason);
                return Exit::Setup;
            }
        };
        let exit = match Box::pin(self.admit(&folder)).await {
            Ok(firmware) => {
                let capabilities = self.context.board.capabilities().await;
                self.context.events.emit(EventKind::Probed(capabilities.clone()));
                if let Err(cause) = self.context.board.event_table().await {
                    self.context
                        .events
                        .note(format_args!("PX4's events cannot be read, since {cause}"));
                }
                let watch_card = self.context.board.new_fault_files().await;
                let watch_card = watch_card
                    .inspect_err(|error| {
                        self.context
                            .events
                            .warn(format_args!("crash reports are not watched: {error}"));
                    })
                    .is_ok();
                self.fill_the_wait(&capabilities);
                self.run_queue(&RunState { folder, firmware, watch_card }).await
            }
            Err(exit) => exit,
        };
        self.context.board.links().for_each(|link| link.record(None));
        if let Some(uart) = self.context.board.debug_uart() {
            uart.record(None);
        }
        exit
    }

    /// Makes the run's folder and starts its records.
    fn begin(&self) -> Result<PathBuf, String> {
        let Plan { kind, tests, report_dir, .. } = &self.plan;
        for test in tests.iter().filter(|test| !test.skipped) {
            test.job().map_err(|unset| unset.to_string())?;
        }
        let name = tests
            .first()
            .filter(|_| matches!(kind, RunKind::Single))
            .map_or("suite", |test| test.kind.name());
        let make = || -> io::Result<PathBuf> {
            let folder = self.create_folder(name)?;
            for link in self.context.board.links() {
                link.record(Some(File::create(folder.join(format!("{link}.tlog")))?));
            }
            if let Some(uart) = self.context.board.debug_uart() {
                uart.record(Some(File::create(folder.join("console.log"))?));
            }
            Ok(folder)
        };
        let folder = make().map_err(|error| {
            format!(
                "cannot write reports under {}: {error}; choose another --report-dir",
                report_dir.display()
            )
        })?;
        let planned = |test: &PlannedTest| Planned {
            test: test.kind.name().to_owned(),
            skipped: test.skipped,
            required: test.required,
            warn_only: test.warn_only.names().map(str::to_owned).collect(),
            is_profiles_own: test.kind.profile.is_some(),
        };
        let has_second_link = self.context.board.second_link().is_some();
        let prescribed = self
            .plan
            .profile
            .as_ref()
            .map(|profile| profile.queue(has_second_link))
            .unwrap_or_default();
        let required = prescribed.iter().filter(|test| test.required);
        self.context.events.emit(EventKind::RunStarted(RunInfo {
            started: clock::timestamp(),
            tool_version: env!("CARGO_PKG_VERSION").to_owned(),
            folder: folder.clone(),
            connections: self.connections.clone(),
            profile: self.plan.profile_name().map(str::to_owned),
            queue: tests.iter().map(planned).collect(),
            serial: self.plan.serial.clone(),
            profile_sha256: self.plan.profile.as_ref().map(|it| it.sha256.clone()),
            production: self.plan.production.clone(),
            baseline: self.plan.baseline.clone(),
            may_reorder: self.plan.may_reorder,
            required: required.map(|test| test.kind.name().to_owned()).collect(),
            overrides: overrides::of_queue(&prescribed, tests),
        }));
        Ok(folder)
    }

    fn create_folder(&self, name: &str) -> io::Result<PathBuf> {
        folders::create(&self.plan.report_dir, &folders::name(self.plan.serial.as_deref(), name))
    }

    async fn admit(&self, folder: &Path) -> Result<Option<Firmware>, Exit> {
        let bench = Bench::new(&self.context, self.plan.permissions, Some(folder.to_owned()));
        let started = Instant::now();
        let cancel = self.control.new_test_token();
        let name = match &self.plan.kind {
            RunKind::Suite(_) => GATE,
            RunKind::Single => self.plan.tests.first().map_or(GATE, |test| test.kind.name()),
        };
        if name == GATE {
            bench.emit(EventKind::TestStarted { test: GATE.to_owned(), arguments: Vec::new() });
        }
        let supervisor = Supervisor::new(name, bench.clone(), cancel);
        let admitted = Box::pin(supervisor.prepare(self.open_gate(&bench, folder))).await;
        let tally = bench.tally();
        let (outcome, reason) = match (&admitted, tally.failure, tally.error) {
            (Ok(_), ..) => (Outcome::Pass, String::new()),
            (_, Some(failure), _) => (Outcome::Fail, failure),
            (_, _, Some(error)) => (Outcome::Error, error),
            _ => (Outcome::Cancelled, "cancelled".to_owned()),
        };
        if name == GATE || admitted.is_err() {
            self.finish(name, outcome, reason, started);
        }
        admitted
    }

    async fn open_gate(&self, bench: &Bench, folder: &Path) -> Result<Option<Firmware>, Exit> {
        let firmware = match &self.plan.kind {
            RunKind::Suite(choice) => Some(self.pass_gate(bench, choice).await?),
            RunKind::Single => self.connect_alone(bench).await.map(|()| None)?,
        };
        self.stamp(folder, firmware.as_ref()).map_err(|cause| {
            bench.report::<()>(Err(cause));
            Exit::Error
        })?;
        Ok(firmware)
    }

    async fn pass_gate(&self, bench: &Bench, choice: &Gate) -> Result<Firmware, Exit> {
        let firmware = preflight::pass(bench, choice).await?;
        bench.emit(EventKind::FirmwareSettled(firmware.clone()));
        Ok(firmware)
    }

    /// To a single test, as to px4bench's scripts, a missing board is a failure.
    async fn connect_alone(&self, bench: &Bench) -> Result<(), Exit> {
        let test = self.plan.tests.first().ok_or(Exit::Skipped)?;
        bench.emit(EventKind::TestStarted {
            test: test.kind.name().to_owned(),
            arguments: test.arguments(),
        });
        if let Err(error) = bench.connect().await {
            let error = BenchError::from(error);
            bench.blame(test.kind.connect_check, &error);
            return Err(if matches!(error, BenchError::Host(_)) {
                Exit::Setup
            } else {
                Exit::Failed
            });
        }
        restore::require_closed_journal(bench).await
    }

    fn stamp(&self, folder: &Path, firmware: Option<&Firmware>) -> Result<(), Stop> {
        let identity = self.context.board.identity().or_fail("firmware.json")?;
        let unwritable =
            |error| BenchError::cannot(format_args!("write to {}", folder.display()), error);
        folders::stamp(folder, &identity, firmware).map_err(unwritable).or_fail("firmware.json")
    }

    fn fill_the_wait(&self, capabilities: &Capabilities) {
        if self.plan.may_reorder
            && let Some(uptime) = self.context.board.link().status(|status| status.uptime)
            && let Some(test) = self.control.fill_the_wait(uptime.as_secs_f64(), capabilities)
        {
            self.context.events.note(format_args!("{test} runs first, while the board settles"));
        }
    }

    async fn run_queue(&self, state: &RunState) -> Exit {
        let mut outcomes = Vec::new();
        let mut restored = true;
        // Those of an earlier run are not this one's to remove.
        self.context.board.take_own_logs();
        while let Some(test) = self.control.next_test().or_else(|| self.repeat(&outcomes)) {
            let started = Instant::now();
            let result = match self.obstacle(&test, restored, &outcomes) {
                Some((outcome, reason)) => JobResult { outcome, reason, restored },
                None => self.run_test(&test, state).await,
            };
            restored = result.restored;
            if !outcomes.contains(&result.outcome) {
                outcomes.push(result.outcome);
            }
            self.finish(test.kind.name(), result.outcome, result.reason, started);
            if result.outcome == Outcome::Fail
                && (self.plan.stop_on_fail || self.plan.repeat_until_failure)
            {
                break;
            }
        }
        exit_of(&outcomes, restored, self.control.run.is_cancelled())
    }

    fn repeat(&self, outcomes: &[Outcome]) -> Option<PlannedTest> {
        let is_clean = outcomes.contains(&Outcome::Pass)
            && outcomes.iter().all(|o| matches!(o, Outcome::Pass | Outcome::Skip));
        if !self.plan.repeat_until_failure || !is_clean || self.control.run.is_cancelled() {
            return None;
        }
        self.control.requeue(self.plan.tests.clone());
        self.control.next_test()
    }

    /// Why the test is not to be started, and what that makes it.
    fn obstacle(
        &self,
        test: &PlannedTest,
        restored: bool,
        so_far: &[Outcome],
    ) -> Option<(Outcome, String)> {
        let is_clean = so_far.iter().all(|it| matches!(it, Outcome::Pass | Outcome::Skip));
        let (outcome, reason) = if test.skipped {
            (Outcome::Skip, if self.interactive { "not selected" } else { "skipped via --skip" })
        } else if self.control.run.is_cancelled() {
            (Outcome::Cancelled, "not run: cancelled")
        } else if !restored {
            (Outcome::Cancelled, "not run: the board is not restored")
        } else if self.has_lost_board(so_far) {
            (Outcome::Cancelled, "not run: the board is gone")
        } else if self.log_error.borrow().is_some() {
            (Outcome::Error, "not run: the event log cannot be written")
        } else if test.kind.needs.contains(Needs::NO_FAILURE) && !is_clean {
            (Outcome::Skip, "not run: an earlier test did not pass")
        } else {
            return None;
        };
        Some((outcome, reason.to_owned()))
    }

    /// A board that a broken jig has left switched off must not fail the tests that follow.
    fn has_lost_board(&self, so_far: &[Outcome]) -> bool {
        let board = &self.context.board;
        (so_far.contains(&Outcome::Fail) && board.is_unplugged())
            || (so_far.contains(&Outcome::Error) && !board.is_present())
    }

    async fn run_test(&self, test: &PlannedTest, state: &RunState) -> JobResult {
        let kind = &test.kind;
        let is_single = matches!(self.plan.kind, RunKind::Single);
        let unrun = |outcome, reason: String| JobResult { outcome, reason, restored: true };
        let folder = if is_single {
            Ok(state.folder.clone())
        } else {
            self.context.events.emit(EventKind::TestStarted {
                test: kind.name().to_owned(),
                arguments: test.arguments(),
            });
            self.create_folder(kind.name())
        };
        let (folder, job) = match (folder, test.job()) {
            (Ok(folder), Ok(job)) => (folder, job),
            (Err(error), _) => {
                return unrun(Outcome::Error, format!("cannot make the test's folder: {error}"));
            }
            (_, Err(unset)) => return unrun(Outcome::Error, unset.to_string()),
        };
        let mut bench = Bench::new(&self.context, self.plan.permissions, Some(folder.clone()));
        let slot =
            self.plan.slot.as_ref().or(self.connections.first()).cloned().unwrap_or_default();
        bench.unit = Unit { serial: self.plan.serial.clone(), slot };
        bench.doing("starting");
        let mut result =
            if kind.needs.contains(Needs::SECOND_LINK) && bench.board.second_link().is_none() {
                unrun(Outcome::Skip, "it needs a second connection".to_owned())
            } else {
                let mut supervisor =
                    Supervisor::new(kind.name(), bench.clone(), self.control.new_test_token());
                supervisor.limit = self.plan.per_test_timeout;
                supervisor.warn_only = test.warn_only.clone();
                supervisor.watch_card = state.watch_card;
                supervisor.run_test(&*job).await
            };
        if result.outcome == Outcome::Skip && test.required {
            result.reason = format!("this test may not skip, but {}", result.reason);
            result.outcome = Outcome::Fail;
            bench.fail("required", &result.reason);
        }
        // A test that saved nothing leaves no folder.
        if !is_single
            && fs::remove_dir(&folder).is_err()
            && let Err(cause) = self.stamp(&folder, state.firmware.as_ref())
        {
            bench.report::<()>(Err(cause));
        }
        result
    }

    fn finish(&self, test: &str, outcome: Outcome, reason: String, started: Instant) {
        let result = TestResult {
            test: test.to_owned(),
            outcome,
            reason,
            seconds: started.elapsed().as_secs_f64(),
        };
        self.context.events.emit(EventKind::TestFinished(result));
    }
}

fn exit_of(outcomes: &[Outcome], restored: bool, interrupted: bool) -> Exit {
    let ended = outcomes.iter().filter(|outcome| **outcome != Outcome::Cancelled);
    let exits = ended.map(|outcome| Exit::from(*outcome));
    let exits = exits.chain((!restored).then_some(Exit::Unrestored));
    let exit = Exit::worst(exits.chain(interrupted.then_some(Exit::Interrupted)));
    // A test is also cancelled by what went wrong before it, which then says more.
    if outcomes.contains(&Outcome::Cancelled) { exit.or(Exit::Interrupted) } else { exit }
}
