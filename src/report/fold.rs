//! From events to results.

use std::path::{Path, PathBuf};

use super::caveats::MAV_SEVERITY_WARNING;
use super::results::{FORMAT, Message, Results, TestRecord, VERSION, Warnings};
use crate::model::{Check, Event, EventKind, Measurement, Outcome, RunInfo, TestResult};
use crate::text;

/// Of a test that is repeated, this many passes and skips are kept in full.
const MOST_REPEATS: usize = 10;

#[derive(Debug)]
pub struct Fold {
    pub folder: PathBuf,
    pub results: Results,
    /// `Event::t` at the start of the run.
    origin: f64,
    run: RunInfo,
}

impl Fold {
    pub fn new(run: &RunInfo, origin: f64) -> Self {
        let results = Results {
            format: FORMAT.to_owned(),
            version: VERSION,
            tool_version: run.tool_version.clone(),
            started: run.started.clone(),
            connections: run.connections.clone(),
            profile: run.profile.clone(),
            profile_sha256: run.profile_sha256.clone(),
            production: run.production.clone(),
            queue: run.queue.clone(),
            required: run.required.clone(),
            serial: run.serial.clone(),
            overrides: run.overrides.clone(),
            ..Results::default()
        };
        Self { folder: run.folder.clone(), results, origin, run: run.clone() }
    }

    pub fn apply(&mut self, event: &Event) {
        let t = ((event.t - self.origin) * 1e3).round() / 1e3;
        let results = &mut self.results;
        results.seconds = t;
        match &event.kind {
            EventKind::RunFinished { exit } => {
                results.exit = Some(*exit);
                self.run.restore_order(&mut results.tests, |record| &record.test);
            }
            EventKind::Identified(identity) => results.identity = Some(identity.clone()),
            EventKind::FirmwareSettled(firmware) => results.firmware = Some(firmware.clone()),
            EventKind::Probed(capabilities) => results.capabilities = Some(capabilities.clone()),
            EventKind::Unrestored { remaining } => {
                results.unrestored = remaining.iter().map(|item| text::one_line(item)).collect();
            }
            EventKind::TestStarted { test, arguments } => results.tests.push(TestRecord {
                test: test.clone(),
                arguments: arguments.clone(),
                started: t,
                ..TestRecord::default()
            }),
            EventKind::TestFinished(result) => self.finish(result, t),
            EventKind::HeartbeatGap { link, seconds, host_stalled: false } => {
                results.links.entry(*link).or_default().heartbeat_gaps.push(t, *seconds);
            }
            EventKind::Rebooted { link } => results.links.entry(*link).or_default().reboots.push(t),
            EventKind::LinkDown { link, .. } => {
                results.links.entry(*link).or_default().drops.push(t);
            }
            EventKind::Note { text } | EventKind::Detected { text } => {
                self.say(t, "tool", false, text);
            }
            EventKind::Warning { text } | EventKind::Error { text } => {
                self.say(t, "tool", true, text);
                self.warnings().tool.push_if_new(text::one_line(text));
            }
            EventKind::StatusText { link, severity, text } => {
                let is_warning = *severity <= MAV_SEVERITY_WARNING;
                self.say(t, &link.to_string(), is_warning, text);
                if is_warning {
                    self.warnings().board.push_if_new(text::one_line(text));
                }
            }
            EventKind::BoardEvent(event) => {
                self.say(t, "event", event.severity.is_warning_or_worse(), &event.text);
            }
            finding => self.find(finding),
        }
        if let Some(record) = running(&mut self.results) {
            record.seconds = t - record.started;
        }
    }

    fn find(&mut self, finding: &EventKind) {
        let Some(record) = running(&mut self.results) else { return };
        match finding {
            EventKind::Check(check) => {
                let evidence = check.evidence.as_ref().map(|path| seen_from(&self.folder, path));
                record.checks.push_ranked(Check { evidence, ..check.clone() }, |c| !c.passed);
            }
            EventKind::LogRead(log) => record.log = Some(log.clone()),
            EventKind::Tolerated(check) => record.tolerated.push(check.clone()),
            EventKind::Untested { text } => record.untested.push(text.clone()),
            EventKind::Measured(measurement) if measurement.value.is_finite() => {
                let name = text::one_line(&measurement.name);
                let unit = text::one_line(&measurement.unit);
                let measurement = Measurement { name, unit, ..*measurement };
                record.measurements.push_ranked(measurement, |m| !m.is_within_limits());
            }
            EventKind::Point { series, x, y } if x.is_finite() && y.is_finite() => {
                record.series.entry(text::one_line(series)).or_default().push(*x, *y);
            }
            EventKind::Artifact { path } => {
                record.artifacts.push_if_new(seen_from(&self.folder, path));
            }
            _ => {}
        }
    }

    fn finish(&mut self, TestResult { test, outcome, reason, seconds }: &TestResult, t: f64) {
        let tests = &mut self.results.tests;
        let started = tests.pop_if(|record| record.outcome.is_none() && record.test == *test);
        tests.push(TestRecord {
            test: test.clone(),
            outcome: Some(*outcome),
            reason: text::one_line(reason),
            seconds: *seconds,
            ..started.unwrap_or(TestRecord { started: t, ..TestRecord::default() })
        });
        let is_repeat = |record: &TestRecord| {
            record.test == *test && matches!(record.outcome, Some(Outcome::Pass | Outcome::Skip))
        };
        if tests.iter().filter(|record| is_repeat(record)).count() > MOST_REPEATS
            && let Some(oldest) = tests.iter().position(is_repeat)
        {
            tests.remove(oldest);
            self.results.omitted_tests += 1;
        }
    }

    fn warnings(&mut self) -> &mut Warnings {
        match self.results.tests.last_mut().filter(|record| record.outcome.is_none()) {
            Some(running) => &mut running.warnings,
            None => &mut self.results.warnings,
        }
    }

    fn say(&mut self, t: f64, source: &str, warning: bool, text: &str) {
        let message = Message { t, source: source.to_owned(), warning, text: text::one_line(text) };
        self.results.messages.push_ranked(message, |message| message.warning);
    }
}

fn running(results: &mut Results) -> Option<&mut TestRecord> {
    results.tests.last_mut().filter(|record| record.outcome.is_none())
}

/// Relative paths keep working when the reports are moved or zipped.
fn seen_from(folder: &Path, path: &Path) -> PathBuf {
    let beside = || Some(Path::new("..").join(path.strip_prefix(folder.parent()?).ok()?));
    let inside = path.strip_prefix(folder).ok().map(Path::to_owned);
    inside.or_else(beside).unwrap_or_else(|| path.to_owned())
}
