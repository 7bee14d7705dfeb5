//! The console as a finished run left it, with no engine behind it.

use std::path::Path;

use super::effect::{Effect, Message};
use super::queue::Selection;
use super::shell::History;
use super::{App, queries, view};
use crate::engine::{Plan, RunKind};
use crate::harness::{PlannedTest, TestKind};
use crate::jobs::preflight::Gate;
use crate::model::{EVENT_LOG, Event, EventKind, Exit, Planned, RunInfo};
use crate::report::event_log;
use crate::suite;
use crate::text;
use crate::text::{InputError, bail};
use crate::tui::Screen;

pub struct Replay(pub(super) App);

impl Replay {
    pub fn load(folder: &Path) -> Result<Self, InputError> {
        let mut app = None;
        let mut recorded_at = folder.to_owned();
        event_log::read(folder, |mut event| {
            match &mut event.kind {
                EventKind::RunStarted(run) => {
                    recorded_at = std::mem::replace(&mut run.folder, folder.to_owned());
                    app = Some(begin(run, event.t));
                }
                // The reports may have been moved since.
                EventKind::Check(check) => {
                    let base = recorded_at.parent().unwrap_or(&recorded_at);
                    let moved =
                        |path: &Path| Some(folder.join("..").join(path.strip_prefix(base).ok()?));
                    check.evidence = check.evidence.as_deref().and_then(moved);
                }
                EventKind::Asked { .. } | EventKind::Instructed(_) => return,
                _ => {}
            }
            if let Some(app) = &mut app {
                app.now = event.t;
                app.update(Message::Event(event));
                app.outbox.effects.clear();
            }
        })?;
        let Some(mut app) = app else {
            bail!("{}: it holds no run", folder.join(EVENT_LOG).display())
        };
        if app.runs.is_running() {
            let kind = EventKind::RunFinished { exit: Exit::Interrupted };
            app.update(Message::Event(Event {
                t: app.now,
                board: crate::model::BoardId::default(),
                kind,
            }));
            app.outbox.warn("This run was killed, or is still under way.");
        }
        app.outbox.effects.clear();
        Ok(Self(app))
    }

    /// Until the operator quits, or `interrupted` ends.
    pub async fn show(self, screen: &mut Screen, interrupted: impl Future) {
        let Self(mut app) = self;
        let mut interrupted = std::pin::pin!(interrupted);
        while app.leaving.is_none() {
            screen.draw(|frame| {
                app.screen = frame.area();
                view::render(frame, &app);
            });
            let input = tokio::select! {
                _ = &mut interrupted => return,
                input = screen.input() => input,
                // A frame is dropped while the terminal is behind.
                () = tokio::time::sleep(super::driver::WHILE_BUSY) => continue,
            };
            app.update(input.map_or(Message::Interrupted, Message::Input));
            for effect in std::mem::take(&mut app.outbox.effects) {
                match effect {
                    Effect::OpenEvidence(check, path) => {
                        app.update(queries::evidence(check, &path));
                    }
                    Effect::Save(name, text) => {
                        app.update(queries::save(Path::new("."), name, &text));
                    }
                    _ => {}
                }
            }
        }
    }
}

fn begin(run: &RunInfo, now: f64) -> App {
    let test = |planned: &Planned| {
        let known = suite::find(&planned.test).ok().filter(|_| !planned.is_profiles_own).cloned();
        let mut test = PlannedTest::new(
            &known.unwrap_or_else(|| TestKind::recorded(&text::one_line(&planned.test))),
        );
        (test.skipped, test.required) = (planned.skipped, planned.required);
        test
    };
    let tests: Vec<_> = run.queue.iter().map(test).collect();
    let plan = Plan::new(RunKind::Suite(Gate::Any), tests.clone(), run.folder.clone());
    let names =
        run.connections.iter().map(|it| it.rsplit(['/', '\\']).next().unwrap_or(it).to_owned());
    let mut app = App::new(Some(plan), &[], names.take(2).collect(), History::default());
    app.is_replay = true;
    app.health.is_recorded = true;
    app.screen = ratatui::layout::Rect::new(0, 0, 80, 24);
    app.queue.begin(Selection::Selected).ok();
    app.runs.begin(tests, true, false, None, now);
    app
}
