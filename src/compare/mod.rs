//! What changed between two runs, and whether anything got worse.

pub mod baseline;
mod boards;
pub mod regression;
mod rules;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

pub use self::boards::Boards;
use self::rules::Rule;
use crate::model::{Measurement, MeasurementKind, Outcome};
use crate::report::html::number;
use crate::report::results::{Results, TestRecord};
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Trend {
    Changed,
    Better,
    Worse,
}

#[derive(Debug, Default)]
pub struct Comparison {
    heading: Vec<String>,
    changes: Vec<(Trend, String)>,
    tests: usize,
    steady_figures: usize,
}

#[derive(Debug, thiserror::Error)]
#[error("no test has a verdict in OLD and a place in NEW, so there is nothing to compare")]
pub struct NothingInCommon;

/// Every time that one run ran one test.
struct Attempts<'a>(Vec<&'a TestRecord>);

impl Comparison {
    pub fn of(old: &Results, new: &Results) -> Result<Self, NothingInCommon> {
        let mut comparison = Self { heading: heading(old, new), ..Self::default() };
        let ran = old.suite().chain(new.suite()).map(|record| record.test.as_str());
        // The comparison with a baseline is in no run's queue, and is no test of the board.
        let is_queued = |test: &str| old.queue.iter().chain(&new.queue).any(|it| it.test == test);
        let ran = ran.filter(|test| *test != regression::TEST || is_queued(test));
        for test in ran.collect::<BTreeSet<_>>() {
            let before = Attempts::of(old, test);
            let after = Attempts::of(new, test);
            let is_planned = new.queue.iter().any(|entry| entry.test == test && !entry.skipped);
            comparison.test(test, &before, &after, is_planned);
        }
        comparison.changes.sort_by_key(|(trend, _)| *trend);
        if comparison.tests == 0 { Err(NothingInCommon) } else { Ok(comparison) }
    }

    pub fn is_worse(&self) -> bool {
        self.count(Trend::Worse) > 0
    }

    /// The worst come last, where a terminal leaves them in view.
    pub fn lines(&self) -> Vec<String> {
        let change = |(trend, what): &(Trend, String)| match trend {
            Trend::Changed => format!("[CHANGED] {what}"),
            Trend::Better => format!("[BETTER] {what}"),
            Trend::Worse => format!("[WORSE] {what}"),
        };
        let [worse, better, changed] =
            [Trend::Worse, Trend::Better, Trend::Changed].map(|trend| self.count(trend));
        let summary = format!(
            "compare: {} ({worse} worse, {better} better, {changed} changed; {} tests, {} figures within their noise)",
            if self.is_worse() { "FAIL" } else { "PASS" },
            self.tests,
            self.steady_figures,
        );
        let lines = self.heading.iter().cloned().chain(self.changes.iter().map(change));
        lines.chain([summary]).map(|line| text::one_line(&line)).collect()
    }

    fn count(&self, trend: Trend) -> usize {
        self.changes.iter().filter(|(its, _)| *its == trend).count()
    }

    fn test(&mut self, test: &str, old: &Attempts, new: &Attempts, is_planned: bool) {
        let before = old.verdict();
        let after = new.verdict();
        let is_compared = before.is_some() && (after.is_some() || is_planned);
        self.tests += usize::from(is_compared);
        let trend = match (before, after) {
            _ if before == after => None,
            (_, Some(Outcome::Fail)) => Some(Trend::Worse),
            (Some(Outcome::Fail), Some(_)) => Some(Trend::Better),
            // It was meant to run, so nobody can say that it still works.
            (Some(_), None) if is_planned => Some(Trend::Worse),
            _ => Some(Trend::Changed),
        };
        if let Some(trend) = trend {
            let reason = new.telling().map(|record| &record.reason).filter(|r| !r.is_empty());
            let reason = reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
            let what = format!("{test}: {} -> {}{reason}", old.status(), new.status());
            self.changes.push((trend, what));
        } else {
            for check in new.failed_checks().difference(&old.failed_checks()) {
                self.changes.push((Trend::Worse, format!("{test}: {check} now fails too")));
            }
        }
        if before.is_some() && after.is_some() {
            if old.arguments() != new.arguments() {
                self.heading.push(format!("[INFO] {test} ran with other options"));
            }
            self.figures(test, &old.figures(), new);
        }
    }

    fn figures(&mut self, test: &str, old: &Figures, attempts: &Attempts) {
        let new = attempts.figures();
        // A test that failed before it measured anything has lost nothing but its verdict.
        if old.is_empty() || (new.is_empty() && attempts.verdict() == Some(Outcome::Fail)) {
            return;
        }
        for name in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
            let before = old.get(name);
            let after = new.get(name);
            let Some(figure) = after.or(before) else { continue };
            let rule = Rule::of(figure);
            let value = |figure: Option<&&Measurement>| figure.map(|figure| figure.value);
            let Some(trend) = rule.judge(value(before), value(after)) else {
                self.steady_figures += 1;
                continue;
            };
            let looks_same = value(before).map(number) == value(after).map(number);
            let shown = |figure: Option<&&Measurement>| match figure {
                Some(Measurement { kind: MeasurementKind::Advertised, .. }) => "present".to_owned(),
                Some(Measurement { value, unit, .. }) if looks_same => format!("{value} {unit}"),
                Some(Measurement { value, unit, .. }) => format!("{} {unit}", number(*value)),
                None => "absent".to_owned(),
            };
            let band = before.map(|figure| (rule.band(figure.value), &figure.unit));
            let band = band.filter(|(band, _)| *band > 0.0 && after.is_some());
            let band = band.map(|(band, unit)| format!(" (noise {} {unit})", number(band)));
            let before = shown(before);
            let after = shown(after);
            let band = band.unwrap_or_default();
            self.changes.push((trend, format!("{test}: {name}: {before} -> {after}{band}")));
        }
    }
}

/// By name.
type Figures<'a> = BTreeMap<&'a str, &'a Measurement>;

impl<'a> Attempts<'a> {
    fn of(run: &'a Results, test: &str) -> Self {
        Self(run.suite().filter(|record| record.test == test).collect())
    }

    /// The attempt that stands for them all: a failure before a pass, and that before the rest.
    fn telling(&self) -> Option<&'a TestRecord> {
        let rank = |record: &&TestRecord| (record.has_failed(), record.has_passed());
        self.0.iter().copied().max_by_key(rank)
    }

    /// Pass or Fail, if the test got as far as either.
    fn verdict(&self) -> Option<Outcome> {
        let record = self.telling()?;
        let passed = record.has_passed().then_some(Outcome::Pass);
        record.has_failed().then_some(Outcome::Fail).or(passed)
    }

    fn status(&self) -> String {
        let without_verdict = || self.telling().map_or("NOT RUN".to_owned(), TestRecord::status);
        self.verdict().map_or_else(without_verdict, |verdict| verdict.to_string())
    }

    fn arguments(&self) -> Option<&'a [String]> {
        self.telling().map(|record| record.arguments.as_slice())
    }

    fn failed_checks(&self) -> BTreeSet<&'a str> {
        let failures = self.0.iter().flat_map(|record| record.failures());
        failures.map(|check| check.name.as_str()).collect()
    }

    /// The median, of a figure that was measured more than once.
    fn figures(&self) -> Figures<'a> {
        let mut samples = BTreeMap::<_, Vec<_>>::new();
        for figure in self.0.iter().flat_map(|record| &record.measurements.items) {
            samples.entry(&*figure.name).or_default().push(figure);
        }
        let median = |(name, mut samples): (&'a str, Vec<&'a Measurement>)| {
            samples.sort_by(|a, b| a.value.total_cmp(&b.value));
            Some((name, *samples.get(samples.len() / 2)?))
        };
        samples.into_iter().filter_map(median).collect()
    }
}

fn heading(old: &Results, new: &Results) -> Vec<String> {
    let mut lines = Vec::new();
    let mut notes = Vec::new();
    for (label, run) in [("OLD", old), ("NEW", new)] {
        let facts = run.facts();
        let wanted = ["Board", "PX4 version", "Git hash", "Started"];
        let facts = facts.iter().filter(|(label, _)| wanted.contains(label));
        let facts: Vec<_> = facts.map(|(_, value)| value.as_str()).collect();
        lines.push(format!("{label}: {}, {}", facts.join(", "), run.verdict().0));
        if run.exit.is_none() {
            notes.push(format!("[INFO] {label} is unfinished: it was killed, or is under way"));
        }
        if run.is_virtual() {
            notes.push(format!("[INFO] {label} ran on the VIRTUAL board"));
        }
    }
    if let (Some(old), Some(new)) = (&old.identity, &new.identity)
        && old.guid != new.guid
    {
        notes.push("[INFO] these are two boards, so a difference may not be the firmware's".into());
    }
    [lines, notes].concat()
}
