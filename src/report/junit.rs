//! `junit.xml`: a test case for each test, so that CI is green only when the run passed.

use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, SerializeError, TestCase, TestCaseStatus, TestSuite};

use super::results::{Results, TestRecord};
use crate::model::{Check, Exit, Outcome};

pub(super) fn render(results: &Results) -> Result<String, SerializeError> {
    let name = if results.is_virtual() { "fmubench (VIRTUAL)" } else { "fmubench" };
    let mut suite = TestSuite::new(name);
    let facts = results.facts();
    suite.add_property(("format_version", "1"));
    suite.add_properties(facts.iter().map(|(label, value)| (*label, value.as_str())));
    let unreached =
        results.unreached().map(|test| case(test, TestCaseStatus::skipped(), "not run"));
    for mut case in results.tests.iter().map(of_test).chain(unreached).chain(of_run(results)) {
        case.set_classname(name);
        suite.add_test_case(case);
    }
    suite.set_time(duration(results.seconds));
    let mut report = Report::new(name);
    report.set_time(duration(results.seconds)).add_test_suite(suite);
    report.to_string()
}

fn of_test(record: &TestRecord) -> TestCase {
    let error = || TestCaseStatus::non_success(NonSuccessKind::Error);
    let (mut status, reason) = match record.outcome {
        Some(Outcome::Pass) => (TestCaseStatus::success(), ""),
        Some(Outcome::Fail) => {
            (TestCaseStatus::non_success(NonSuccessKind::Failure), record.reason.as_str())
        }
        Some(Outcome::Skip) => (TestCaseStatus::skipped(), record.reason.as_str()),
        Some(Outcome::Cancelled | Outcome::Error) => (error(), record.reason.as_str()),
        None => (error(), "unfinished"),
    };
    status.set_description(listing(record.failures()));
    let mut case = case(&record.test, status, reason);
    case.set_time(duration(record.seconds)).set_system_out(listing(&record.checks.items));
    case.set_assertions(record.checks.items.len() + record.checks.omitted);
    case
}

/// What is wrong with a run may belong to none of its tests.
fn of_run(results: &Results) -> Option<TestCase> {
    let is_told = matches!(results.exit, Some(Exit::Passed | Exit::Failed | Exit::Skipped));
    let (word, meaning) = results.verdict();
    let status = TestCaseStatus::non_success(NonSuccessKind::Error);
    (!is_told).then(|| case("run", status, &format!("{word}: {meaning}")))
}

fn case(name: &str, mut status: TestCaseStatus, message: &str) -> TestCase {
    status.set_message(message);
    TestCase::new(name, status)
}

fn listing<'a>(checks: impl IntoIterator<Item = &'a Check>) -> String {
    let line = |Check { name, passed, detail, .. }: &Check| {
        format!("[{}] {name}: {detail}", if *passed { "PASS" } else { "FAIL" })
    };
    checks.into_iter().map(line).collect::<Vec<_>>().join("\n")
}

fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}
