//! Keeps a run's reports on disk up to date, so that a killed run leaves readable ones.

use std::path::{Path, PathBuf};

use super::fold::Fold;
use super::results::{RESULTS, Results};
use super::{html, junit};
use crate::host::file;
use crate::model::{Event, EventKind, Exit, Identity};
use crate::text::Source;

pub const PAGE: &str = "report.html";
const JUNIT: &str = "junit.xml";
/// During a long test.
const SECONDS_BETWEEN_SAVES: f64 = 15.0;

#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {source}", path.display())]
pub struct Unwritable {
    path: PathBuf,
    source: Source,
}

/// Takes every event of one board, over any number of runs.
#[derive(Debug, Default)]
pub struct Recorder {
    run: Option<Fold>,
    /// In the console a board is identified before its run starts.
    identity: Option<Identity>,
    saved_at: f64,
    is_failing: bool,
}

impl Recorder {
    /// An error is for the user to see; go on recording. It is given once, and again at the end
    /// of the run if the trouble lasts.
    pub fn record(&mut self, event: &Event) -> Result<(), Unwritable> {
        match &event.kind {
            EventKind::Identified(identity) => self.identity = Some(identity.clone()),
            EventKind::RunStarted(info) => {
                self.run.insert(Fold::new(info, event.t)).results.identity = self.identity.clone();
                self.is_failing = false;
            }
            _ => {}
        }
        let Some(run) = self.run.as_mut().filter(|run| run.results.exit.is_none()) else {
            return Ok(());
        };
        run.apply(event);
        if !is_milestone(&event.kind) && event.t < self.saved_at + SECONDS_BETWEEN_SAVES {
            return Ok(());
        }
        self.saved_at = event.t;
        let saved = save(&run.folder, &run.results);
        let was_failing = std::mem::replace(&mut self.is_failing, saved.is_err());
        if was_failing && run.results.exit.is_none() { Ok(()) } else { saved }
    }

    /// Of the latest run, so far.
    pub fn results(&self) -> Option<&Results> {
        self.run.as_ref().map(|run| &run.results)
    }

    /// The run that has just finished lacks some of its records, so the rest must not claim a pass.
    pub fn withdraw_pass(&mut self) {
        if let Some(run) = &mut self.run {
            run.results.exit = run.results.exit.map(|exit| exit.or(Exit::Error));
            save(&run.folder, &run.results).ok();
        }
    }
}

fn is_milestone(event: &EventKind) -> bool {
    matches!(
        event,
        EventKind::RunStarted(_)
            | EventKind::TestStarted { .. }
            | EventKind::TestFinished(_)
            | EventKind::RunFinished { .. }
    )
}

/// Tries every file, and gives the first error.
fn save(folder: &Path, results: &Results) -> Result<(), Unwritable> {
    let saved = [
        replace(&folder.join(RESULTS), serde_json::to_string_pretty(results)),
        replace(&folder.join(JUNIT), junit::render(results)),
        replace(&folder.join(PAGE), html::render(results)),
    ];
    saved.into_iter().collect()
}

/// Writes a rendered report so that a reader finds the old file or the new one, never half.
pub fn replace(path: &Path, rendered: Result<String, impl Into<Source>>) -> Result<(), Unwritable> {
    let unwritable = |source: Source| Unwritable { path: path.to_owned(), source };
    let contents = rendered.map_err(|error| unwritable(error.into()))?;
    file::replace(path, contents).map_err(|error| unwritable(error.into()))
}
