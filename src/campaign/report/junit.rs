//! `junit.xml`: a test case for each flight.

use std::io::{self, Write};
use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::campaign::CaseResult;
use crate::campaign::archive::tables::findings;
use crate::campaign::runner::CampaignResults;
use crate::model::{Exit, Outcome};
use crate::report::junit::{add_cases, case};
use crate::report::markup::Printable;

pub(super) fn write(run: &CampaignResults, to: &mut dyn Write) -> io::Result<()> {
    let name =
        if run.header.is_virtual { "fmubench campaign (VIRTUAL)" } else { "fmubench campaign" };
    let mut suite = TestSuite::new(name);
    suite.add_property(("format_version", "1"));
    suite.add_property(("target", run.header.target.as_str()));
    for hash in run.firmware() {
        suite.add_property(("git_hash", hash));
    }
    let no_verdict = |name: &str, why: &str| {
        let status = match run.exit() {
            Exit::Skipped => TestCaseStatus::skipped(),
            _ => TestCaseStatus::non_success(NonSuccessKind::Error),
        };
        case(name, status, why)
    };
    let unflown = run.unflown.iter().map(|name| no_verdict(name, "not flown"));
    let troubles = run.halted.iter().map(|(_, why)| no_verdict("run", why));
    let flights = run.results.iter().map(|brief| run.whole(brief).map(|result| flown(&result)));
    let flights: Vec<_> = flights.collect::<io::Result<_>>()?;
    let cases = flights.into_iter().chain(unflown).chain(troubles);
    add_cases(&mut suite, &run.header.target, cases);
    let mut report = Report::new(name);
    report.add_test_suite(suite);
    report.serialize(Printable(to)).map_err(io::Error::other)
}

fn flown(result: &CaseResult) -> TestCase {
    let mut case = match result.verdict {
        Outcome::Pass => TestCase::new(&result.name, TestCaseStatus::success()),
        Outcome::Fail => unsuccessful(&result.name, NonSuccessKind::Failure, &result.reason),
        _ => unsuccessful(&result.name, NonSuccessKind::Error, &result.reason),
    };
    let lead = result.safety.iter().map(ToString::to_string);
    let warnings = result.warnings.iter().map(|warning| format!("warning: {warning}"));
    let judged = result.expectations.iter().map(ToString::to_string);
    let timeline = result.timeline.iter().map(ToString::to_string);
    let output: Vec<_> = lead.chain(warnings).chain(judged).chain(timeline).collect();
    case.set_time(Duration::try_from_secs_f64(result.wall_seconds).unwrap_or_default());
    case.set_system_out(output.join("\n"));
    if let Some(outcome) = result.outcome() {
        case.add_property(("outcome", outcome.to_string().as_str()));
        case.add_property(("vehicle", result.vehicle_name.as_str()));
    }
    for (name, value) in &result.parameters {
        case.add_property((name.as_str(), value.to_string().as_str()));
    }
    for (key, value) in result.assessment.iter().flat_map(findings) {
        case.add_property((key, value.as_str()));
    }
    case
}

fn unsuccessful(name: &str, kind: NonSuccessKind, why: &str) -> TestCase {
    case(name, TestCaseStatus::non_success(kind), why)
}
