//! `junit.xml`: a test case for each test, so that CI is green only when the run passed.

use std::collections::HashMap;
use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, SerializeError, TestCase, TestCaseStatus, TestSuite};

use super::markup::printable;
use super::results::{Results, TestRecord};
use crate::model::{Check, Exit, Outcome};
use crate::text;

pub fn render(results: &Results) -> Result<String, SerializeError> {
    let name = if results.is_virtual() { "fmubench (VIRTUAL)" } else { "fmubench" };
    let mut suite = TestSuite::new(name);
    let facts = results.facts();
    suite.add_property(("format_version", "1"));
    suite.add_properties(facts.iter().map(|(label, value)| (*label, value.as_str())));
    for change in &results.overrides {
        suite.add_property(("Override", change.to_string().as_str()));
    }
    let unreached =
        results.unreached().map(|test| case(test, TestCaseStatus::skipped(), "not run"));
    let cases = results.tests.iter().map(of_test).chain(unreached).chain(of_run(results));
    let guid = results.identity.as_ref().map(|identity| identity.guid.to_string());
    add_cases(&mut suite, &guid.unwrap_or_else(|| results.connections.join(" ")), cases);
    suite.set_system_out(caveats(results));
    suite.set_time(duration(results.seconds));
    let mut report = Report::new(name);
    report.set_time(duration(results.seconds)).add_test_suite(suite);
    Ok(printable(&report.to_string()?))
}

/// GitLab keeps one of the cases that share a class and a name, even across files. So the class
/// names what was tested, and counts the repeats of a name.
pub fn add_cases(suite: &mut TestSuite, subject: &str, cases: impl Iterator<Item = TestCase>) {
    let class = format!("{} {}", suite.name.as_str(), text::one_line(subject));
    let mut times = HashMap::<String, usize>::new();
    for mut case in cases {
        match *times.entry(case.name.as_str().to_owned()).and_modify(|n| *n += 1).or_insert(1) {
            1 => case.set_classname(class.as_str()),
            repeat => case.set_classname(format!("{class} #{repeat}")),
        };
        suite.add_test_case(case);
    }
}

/// Jenkins shows a status's message, and GitLab only its text.
pub fn case(name: &str, mut status: TestCaseStatus, why: &str) -> TestCase {
    status.set_message(why).set_description(why);
    TestCase::new(name, status)
}

fn of_test(record: &TestRecord) -> TestCase {
    let error = || TestCaseStatus::non_success(NonSuccessKind::Error);
    let (status, reason) = match record.outcome {
        Some(Outcome::Pass) => (TestCaseStatus::success(), ""),
        Some(Outcome::Fail) => {
            (TestCaseStatus::non_success(NonSuccessKind::Failure), record.reason.as_str())
        }
        Some(Outcome::Skip) => (TestCaseStatus::skipped(), record.reason.as_str()),
        Some(Outcome::Cancelled | Outcome::Error) => (error(), record.reason.as_str()),
        None => (error(), "unfinished"),
    };
    let mut case = case(&record.test, status, reason);
    let failures = listing(record.failures());
    if record.outcome == Some(Outcome::Fail) && !failures.is_empty() {
        case.status.set_description(failures);
    }
    case.set_time(duration(record.seconds)).set_system_out(output(record));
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

/// The failed checks, then what stands beside the verdict, and then the checks that passed.
fn output(record: &TestRecord) -> String {
    let caveats = record.caveats().into_iter().map(|(it, what)| format!("[{}] {what}", it.tag()));
    let passes = record.checks.items.iter().filter(|check| check.passed);
    let parts = [listing(record.failures())].into_iter().chain(caveats).chain([listing(passes)]);
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

fn caveats(results: &Results) -> String {
    let (word, meaning) = results.verdict();
    let mut lines = vec![format!("{word}: {meaning}")];
    for (caveat, items) in results.caveats().sections() {
        lines.extend(items.iter().map(|item| format!("[{}] {item}", caveat.tag())));
    }
    lines.join("\n")
}

fn listing<'a>(checks: impl IntoIterator<Item = &'a Check>) -> String {
    let line = |Check { name, passed, detail, explanation, .. }: &Check| {
        let head = format!("[{}] {name}: {detail}", if *passed { "PASS" } else { "FAIL" });
        let explained = explanation.iter().flat_map(|it| it.labelled());
        [head]
            .into_iter()
            .chain(explained.map(|(label, text)| format!("\n  {label}: {text}")))
            .collect::<String>()
    };
    checks.into_iter().map(line).collect::<Vec<_>>().join("\n")
}

fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}
