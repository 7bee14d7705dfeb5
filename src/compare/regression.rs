//! Holds a run to an earlier one, and reports that as one more test of the run.

use std::path::Path;

use super::{Boards, Comparison, Trend};
use crate::model::{Check, EventKind, Outcome, TestResult};
use crate::report::Results;
use crate::text::{self, Source};

pub const TEST: &str = "baseline";

/// Refuses a baseline that cannot be read, or that the new run would become part of.
pub fn admit(baseline: &Path, report_dir: &Path) -> Result<(), Source> {
    Boards::load(baseline)?;
    let baseline = baseline.canonicalize()?;
    let reports = std::path::absolute(report_dir)?;
    let existing = reports.ancestors().find_map(|folder| folder.canonicalize().ok());
    if existing.is_some_and(|folder| folder.starts_with(&baseline)) {
        return Err(
            "the new reports would be written into it, and be taken for the baseline; name \
                    one run's folder, or another --report-dir"
                .into(),
        );
    }
    Ok(())
}

/// The test's events, and its outcome.
pub fn judge(baseline: &Path, run: &Results) -> (Vec<EventKind>, Outcome) {
    let arguments = vec![format!("--baseline={}", baseline.display())];
    let mut events = vec![EventKind::TestStarted { test: TEST.to_owned(), arguments }];
    let (outcome, reason) = match compare(baseline, run) {
        Ok(comparison) => report(&comparison, &mut events),
        Err(cause) => (Outcome::Error, text::one_line(&cause.to_string())),
    };
    let result = TestResult { test: TEST.to_owned(), outcome, reason, seconds: 0.0 };
    events.push(EventKind::TestFinished(result));
    (events, outcome)
}

fn compare(baseline: &Path, run: &Results) -> Result<Comparison, Source> {
    let boards = Boards::load(baseline)?;
    let lack = || format!("{} has no run on a board of this type", baseline.display());
    let old = boards.counterpart(run).ok_or_else(lack)?;
    if old.exit.is_none() {
        return Err(format!("the newest run in {} is unfinished", baseline.display()).into());
    }
    Ok(Comparison::of(old, run)?)
}

fn report(comparison: &Comparison, events: &mut Vec<EventKind>) -> (Outcome, String) {
    let check = |passed, detail: &str| {
        let (name, detail) = ("regression".to_owned(), text::one_line(detail));
        EventKind::Check(Check { name, passed, detail, evidence: None, explanation: None })
    };
    let note = |text: &str| EventKind::Note { text: text::one_line(text) };
    // What is said of NEW is said by the run itself.
    let heading = comparison.heading.iter().filter(|line| !line.contains("NEW"));
    events.extend(heading.map(|line| note(line.trim_start_matches("[INFO] "))));
    events.extend(comparison.changes.iter().map(|(trend, what)| match trend {
        Trend::Changed => note(&format!("changed: {what}")),
        Trend::Better => note(&format!("better: {what}")),
        Trend::Worse => check(false, what),
    }));
    if let Some((_, first)) = comparison.changes.iter().find(|(trend, _)| *trend == Trend::Worse) {
        return (Outcome::Fail, text::one_line(&format!("regression: {first}")));
    }
    let Comparison { tests, steady_figures, .. } = comparison;
    let detail = format!("none in {tests} tests; {steady_figures} figures are within their noise");
    events.push(check(true, &detail));
    (Outcome::Pass, String::new())
}
