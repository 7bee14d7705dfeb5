//! A running test's view of the board, the operator and the record.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use super::explanation::Failure;
use super::{Operator, OrFail, Stop, WarnOnly};
use crate::board::Board;
use crate::host::file;
use crate::link::{Lan, Link, Status};
use crate::model::{
    BenchError, Check, EventKind, Events, Instruction, Measurement, Progress, Tolerated, Unit,
};
use crate::protocol::command;
use crate::protocol::shell::Shell;
use crate::text;

/// What the user allowed on the command line. A profile cannot grant these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag of its own")]
pub struct Permissions {
    pub arming: bool,
    /// `output_sweep` and a profile may drive the board's real outputs.
    pub outputs: bool,
    /// Starting a log may make PX4 delete old ones.
    pub log_deletion: bool,
    /// A profile may run programs on the host.
    pub host_commands: bool,
}

/// What all the tests on one board share.
#[derive(Clone, Debug)]
pub struct BoardContext {
    pub board: Board,
    pub operator: Operator,
    pub events: Events,
    pub progress: watch::Sender<Progress>,
    pub connect_timeout: Duration,
    pub lan: Arc<dyn Lan>,
}

#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub passed: usize,
    /// The checks that have failed, with those that only warn.
    pub failed: usize,
    /// The first failed check, as `name: detail`.
    pub failure: Option<String>,
    /// The first error of the host's.
    pub error: Option<String>,
    pub stalled: bool,
    pub has_tolerated: bool,
    has_broken_jig: bool,
    evidence: Option<PathBuf>,
    /// The part of it that matters, where the test knows that.
    evidence_lines: Vec<String>,
    test: String,
}

#[derive(Clone, Debug)]
pub struct Bench {
    pub board: Board,
    pub operator: Operator,
    pub permissions: Permissions,
    pub connect_timeout: Duration,
    pub lan: Arc<dyn Lan>,
    pub unit: Unit,
    events: Events,
    progress: watch::Sender<Progress>,
    /// Made when the first artifact is saved. A job outside a run has none.
    folder: Option<PathBuf>,
    warn_only: WarnOnly,
    tally: Arc<Mutex<Tally>>,
}

impl Bench {
    pub fn new(context: &BoardContext, permissions: Permissions, folder: Option<PathBuf>) -> Self {
        let BoardContext { board, operator, events, progress, connect_timeout, lan } =
            context.clone();
        Self {
            board,
            operator,
            permissions,
            connect_timeout,
            lan,
            events,
            progress,
            folder,
            unit: Unit::default(),
            warn_only: WarnOnly::default(),
            tally: Arc::default(),
        }
    }

    /// The same bench, on which these checks warn instead of failing.
    pub fn tolerating(&self, warn_only: WarnOnly) -> Self {
        Self { warn_only, ..self.clone() }
    }

    pub fn link(&self) -> &Link {
        self.board.link()
    }

    pub fn shell(&self) -> &Shell {
        self.board.shell()
    }

    /// Passes `check` on a heartbeat that is known to be fresh.
    pub async fn heartbeat(&self, check: &str, link: &Link) -> Result<(), Stop> {
        command::fresh_heartbeat(link).await.or_fail(check)?;
        self.pass(check, format_args!("heartbeat from system {} on {link}", link.target().0));
        Ok(())
    }

    /// Records a check, and gives back whether it passed.
    pub fn check(&self, name: impl Display, passed: bool, detail: impl Display) -> bool {
        let is_warning = !passed && self.tolerate(&name, &detail);
        !is_warning && self.record(name, passed, detail)
    }

    /// Reports a finding as a warning, if the profile says so of this name.
    pub fn tolerate(&self, name: impl Display, detail: impl Display) -> bool {
        let name = text::one_line(&name.to_string());
        let Some(reason) = self.warn_only.reason_for(&name) else { return false };
        let detail = text::one_line(&detail.to_string());
        let reason = reason.to_owned();
        self.lock().has_tolerated = true;
        self.lock().failed += 1;
        self.events.emit(EventKind::Tolerated(Tolerated { name, detail, reason }));
        true
    }

    /// Tells the reports of something that could not be tested on this board.
    pub fn untested(&self, what: impl Display, cause: impl Display) {
        let text = text::one_line(&format!("{what}, since {cause}"));
        self.events.emit(EventKind::Untested { text });
    }

    fn record(&self, name: impl Display, passed: bool, detail: impl Display) -> bool {
        let name = text::one_line(&name.to_string());
        let detail = text::one_line(&detail.to_string());
        if !passed && let Some(excuse) = self.excuse() {
            let cause = format!("{excuse}, which may be why {name} went wrong: {detail}");
            self.blame(&name, &BenchError::host(cause));
            return false;
        }
        let mut tally = self.lock();
        if passed {
            tally.passed += 1;
        } else {
            tally.failed += 1;
            tally.failure.get_or_insert_with(|| format!("{name}: {detail}"));
        }
        let Tally { evidence, evidence_lines, test, .. } = &*tally;
        let commands = self.shell().take_recent();
        let failure = Failure {
            test,
            check: &name,
            detail: &detail,
            lines: evidence_lines,
            file: evidence.as_deref(),
            commands: &commands,
        };
        // Outside a run, a failed check is the job's whole message.
        let explanation =
            (!passed && self.keeps_files()).then(|| Box::new(failure.explain(&self.board)));
        let evidence = evidence.clone();
        self.events.emit(EventKind::Check(Check { name, passed, detail, evidence, explanation }));
        self.show_life();
        passed
    }

    /// What keeps a failure from being held against the board just now.
    fn excuse(&self) -> Option<String> {
        if let Some(stall) = self.link().status(Status::recent_host_stall) {
            Some(format!("this computer stood still for {:.0}s", stall.as_secs_f64()))
        } else if self.board.links().any(|link| link.status(Status::has_just_panicked)) {
            Some("fmubench lost a link through a bug of its own".to_owned())
        } else if self.link().status(|status| status.stage.obstacle()).is_some() {
            Some("this computer cannot open the port".to_owned())
        } else {
            self.lock().has_broken_jig.then(|| "the jig broke".to_owned())
        }
    }

    /// For the rest of the test, a check that fails is an error: the board may lack the power or
    /// the signal that the jig was to give it.
    pub fn distrust_jig(&self) {
        self.lock().has_broken_jig = true;
    }

    pub fn pass(&self, name: impl Display, detail: impl Display) {
        self.check(name, true, detail);
    }

    pub fn fail(&self, name: impl Display, detail: impl Display) {
        self.check(name, false, detail);
    }

    /// A check without which the test cannot go on.
    pub fn require(
        &self,
        name: impl Display,
        passed: bool,
        detail: impl Display,
    ) -> Result<(), Stop> {
        if self.check(name, passed, detail) { Ok(()) } else { Err(Stop::Failed) }
    }

    /// Records a figure, and a check of the same name that holds it to its limits.
    pub fn judge(&self, measurement: Measurement, detail: impl Display) -> bool {
        self.judge_all(&measurement.name.clone(), vec![measurement], detail)
    }

    /// Records figures, and one check that holds them all to their limits.
    pub fn judge_all(&self, name: &str, figures: Vec<Measurement>, detail: impl Display) -> bool {
        let passed = self.check(name, figures.iter().all(Measurement::is_within_limits), detail);
        // A figure outside its limits would read as a failure in the reports.
        let is_warning = !passed && self.warn_only.reason_for(name).is_some();
        for figure in figures {
            self.measure(if is_warning {
                Measurement { min: None, max: None, ..figure }
            } else {
                figure
            });
        }
        passed
    }

    /// As [`Self::judge`], for a figure that speaks for itself.
    pub fn hold_to_limits(&self, measurement: Measurement) {
        let detail = measurement.to_string();
        self.judge(measurement, detail);
    }

    pub fn measure(&self, measurement: Measurement) {
        if measurement.value.is_finite() {
            self.events.emit(EventKind::Measured(measurement));
        }
    }

    pub fn plot(&self, series: &str, x: f64, y: f64) {
        if x.is_finite() && y.is_finite() {
            self.events.emit(EventKind::Point { series: series.to_owned(), x, y });
        }
    }

    /// Records the failure of one step, for a test that goes on to others.
    pub fn report<T>(&self, step: Result<T, Stop>) -> Option<T> {
        match step {
            Ok(value) => return Some(value),
            Err(Stop::Failed | Stop::Exit(_)) => {}
            Err(Stop::Skip(reason)) => self.warn(reason),
            Err(Stop::Error { check, error }) => self.blame(check, &error),
        }
        None
    }

    /// Fails `check` for an error of the board's. One of the host's is an error instead. No profile
    /// can make it a warning, since the step that it ended has not been tested.
    pub fn blame(&self, check: impl Display, error: &BenchError) {
        tracing::debug!("{check}: {error:?}");
        if let BenchError::Host(cause) = error {
            self.warn(format_args!("tool error: {cause}"));
            self.lock().error.get_or_insert_with(|| cause.to_string());
        } else {
            self.lock().stalled |= matches!(error, BenchError::Stall(_));
            self.record(check, false, error);
        }
    }

    pub fn note(&self, text: impl Display) {
        self.events.note(text);
    }

    pub fn warn(&self, text: impl Display) {
        self.events.warn(text);
    }

    pub fn emit(&self, kind: EventKind) {
        self.events.emit(kind);
    }

    /// Asks for something that the test will see for itself.
    pub fn instruct(&self, instruction: Instruction) {
        self.emit(EventKind::Instructed(instruction));
    }

    /// Ends the last instruction, with what was seen.
    pub fn detected(&self, text: impl Display) {
        self.emit(EventKind::Detected { text: text::one_line(&text.to_string()) });
    }

    pub fn progress(&self) -> watch::Receiver<Progress> {
        self.progress.subscribe()
    }

    /// Keeps a job that has nothing new to show from being taken for hung.
    pub fn show_life(&self) {
        self.progress.send_modify(|_| {});
    }

    pub fn doing(&self, label: impl Display) {
        tracing::debug!("{label}");
        self.progress.send_replace(Progress { label: label.to_string(), fraction: None });
    }

    pub fn advance(&self, label: impl Display, done: usize, total: usize) {
        let fraction = Some((done as f64 / total.max(1) as f64).min(1.0));
        self.show_progress(Progress { label: format!("{label} {done}/{total}"), fraction });
    }

    pub fn show_progress(&self, progress: Progress) {
        self.progress.send_replace(progress);
    }

    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    pub fn keeps_files(&self) -> bool {
        self.folder.is_some()
    }

    /// Makes an empty file for this test to fill, never in place of another. `name` may come from
    /// the board, so only its harmless characters are kept.
    pub fn artifact_path(&self, name: &str) -> Result<PathBuf, Stop> {
        let folder = self.folder.as_ref().ok_or_else(|| BenchError::host("only a run keeps files"));
        let folder = folder.or_fail("artifact")?;
        let path = fs::create_dir_all(folder)
            .and_then(|()| file::create_numbered(folder, &text::file_name(name)))
            .map_err(|error| unwritable(folder, error))?;
        self.events.emit(EventKind::Artifact { path: path.clone() });
        Ok(path)
    }

    pub fn save(&self, name: &str, contents: &str) -> Result<PathBuf, Stop> {
        let path = self.artifact_path(name)?;
        fs::write(&path, contents).map_err(|error| unwritable(&path, error))?;
        Ok(path)
    }

    /// The checks that follow rest on this text.
    pub fn cite_text(&self, name: &str, text: &str) -> Result<(), Stop> {
        if self.keeps_files() {
            self.cite(Some(self.save(name, text)?));
        }
        Ok(())
    }

    /// The checks that follow rest on this file.
    pub fn cite(&self, evidence: Option<PathBuf>) {
        let mut tally = self.lock();
        (tally.evidence, tally.evidence_lines) = (evidence, Vec::new());
    }

    /// Until the next citation, a failure shows these lines as its evidence.
    pub fn cite_lines(&self, lines: Vec<String>) {
        self.lock().evidence_lines = lines;
    }

    /// Says whose checks follow, since tests share some names.
    pub fn begin(&self, test: &str) {
        test.clone_into(&mut self.lock().test);
        self.shell().take_recent();
    }

    pub fn tally(&self) -> Tally {
        self.lock().clone()
    }

    fn lock(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn unwritable(path: &Path, error: std::io::Error) -> Stop {
    let error = BenchError::cannot(format_args!("write {}", path.display()), error);
    Stop::Error { check: "artifact".to_owned(), error }
}
