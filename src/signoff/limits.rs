//! Holds one board's passes of one test to the profile.

use super::AdmittedRun;
use crate::harness::{DeclaredCheck, PlannedTest};
use crate::model::{Measurement, Override};
use crate::profile::{Profile, overrides};
use crate::report::results::TestRecord;
use crate::suite;

#[derive(Debug, Default)]
pub(super) struct Review {
    /// Every override, with the name of its run.
    pub listed: Vec<String>,
    /// Those without which the board has not passed.
    pub shortfalls: Vec<Override>,
}

impl Review {
    /// Without a `profile` that has the test, each run is held to its own.
    pub fn of(test: &str, runs: &[&AdmittedRun], profile: Option<&Profile>) -> Self {
        let mut review = Self::default();
        let mut entries = entries_in(profile, test);
        if entries.is_empty() {
            entries.extend(runs.iter().flat_map(|run| entries_in(run.built_in.as_ref(), test)));
        }
        for run in runs {
            review.list(run, test, &entries);
        }
        let passes =
            || runs.iter().flat_map(|run| passes_of(run, test).map(move |record| (*run, record)));
        for entry in &entries {
            review.require_one(passes().map(|(_, record)| shortfalls(entry, record)));
        }
        if entries.is_empty() {
            let is_loosened = |it: &&Override| it.test == test && it.subject.is_some();
            review.require_one(
                passes().map(|(run, _)| {
                    run.results.loosenings().filter(is_loosened).cloned().collect()
                }),
            );
        }
        review
    }

    /// One pass that falls short in nothing is enough, and otherwise the nearest is reported.
    fn require_one(&mut self, passes: impl Iterator<Item = Vec<Override>>) {
        self.shortfalls.extend(passes.min_by_key(Vec::len).unwrap_or_default());
    }

    fn list(&mut self, run: &AdmittedRun, test: &str, entries: &[PlannedTest]) {
        let recorded = run.results.overrides.iter().filter(|it| it.test == test);
        let mut found: Vec<_> = recorded.cloned().collect();
        // A run without a profile can only have changed the defaults.
        let is_plain = entries.is_empty() && run.results.profile.is_none();
        let defaults = suite::find(test).ok().filter(|_| is_plain).map(PlannedTest::new);
        let planned = run.results.queue.iter().filter(|planned| planned.test == test);
        let warn_only = || planned.clone().flat_map(|it| &it.warn_only).map(String::as_str);
        for record in run.results.tests.iter().filter(|record| record.test == test) {
            let against = |entry| {
                let mut all = departures(entry, record);
                all.extend(overrides::of_warn_only(entry, warn_only()));
                all
            };
            if record.has_passed() || record.has_failed() {
                let nearest = entries.iter().chain(&defaults).map(against).min_by_key(Vec::len);
                found.extend(nearest.unwrap_or_default());
            }
        }
        for change in found {
            let line = format!("{}: {change}", run.name);
            if !self.listed.iter().any(|listed| listed.eq_ignore_ascii_case(&line)) {
                self.listed.push(line);
            }
        }
    }
}

fn entries_in(profile: Option<&Profile>, test: &str) -> Vec<PlannedTest> {
    let entries = profile.into_iter().flat_map(|profile| &profile.tests);
    entries.filter(|entry| entry.kind.name() == test).cloned().collect()
}

fn passes_of<'a>(run: &'a AdmittedRun, test: &'a str) -> impl Iterator<Item = &'a TestRecord> {
    run.results.tests.iter().filter(move |record| record.test == test && record.has_passed())
}

fn shortfalls(entry: &PlannedTest, record: &TestRecord) -> Vec<Override> {
    departures(entry, record).into_iter().filter(|it| it.loosens).collect()
}

/// A `warn_only` is among these only if its check did fail.
fn departures(entry: &PlannedTest, record: &TestRecord) -> Vec<Override> {
    let mut found = overrides::of_options(entry, &record.arguments);
    let tolerated = record.tolerated.items.iter().map(|check| check.name.as_str());
    found.extend(overrides::of_warn_only(entry, tolerated));
    let declared_checks = entry.job().map(|job| job.declared_checks()).unwrap_or_default();
    found.extend(declared_checks.iter().filter_map(|declare| of_own_check(declare, record)));
    found
}

/// The run may have had another profile, whose test has the same name.
fn of_own_check(declare: &DeclaredCheck, record: &TestRecord) -> Option<Override> {
    let DeclaredCheck { check, min, max } = declare;
    if !record.has_passed() || record.tolerated.items.iter().any(|it| it.name == *check) {
        return None;
    }
    let figure = record.measurements.items.iter().find(|figure| figure.name == *check);
    let (detail, loosens) = match figure {
        _ if !record.checks.items.iter().any(|made| made.name == *check) => {
            ("this check was not made".to_owned(), true)
        }
        None if min.or(*max).is_some() => ("no figure was measured".to_owned(), true),
        Some(figure) if (figure.min, figure.max) != (*min, *max) => {
            let is_lower = min.is_some_and(|min| figure.min.is_none_or(|used| used < min));
            let is_higher = max.is_some_and(|max| figure.max.is_none_or(|used| used > max));
            let wanted = Measurement { min: *min, max: *max, ..figure.clone() };
            (format!("{figure} instead of {wanted}"), is_lower || is_higher)
        }
        _ => return None,
    };
    Some(Override { test: record.test.clone(), subject: Some(check.clone()), detail, loosens })
}
