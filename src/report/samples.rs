//! Finished runs for tests to read.

use super::results::{Results, TestRecord};
use crate::model::{Check, Exit, Identity, Outcome, Planned};

pub fn record(test: &str, outcome: Option<Outcome>, failed_checks: &[&str]) -> TestRecord {
    let mut record = TestRecord { test: test.to_owned(), outcome, ..TestRecord::default() };
    for name in failed_checks {
        let name = (*name).to_owned();
        let detail = "too slow".to_owned();
        record.checks.push(Check { name, passed: false, detail, ..Check::default() });
    }
    record
}

pub fn run(guid: &str, tests: Vec<TestRecord>) -> Results {
    let planned = |record: &TestRecord| Planned { test: record.test.clone(), ..Planned::default() };
    let identity = Identity {
        guid: guid.into(),
        git_hash: "bb59c637aa".to_owned(),
        hw_arch: Some("PX4_FMU_V6X".to_owned()),
        ..Identity::default()
    };
    Results {
        started: "2026-08-06T10:11:12Z".to_owned(),
        exit: Some(if tests.iter().any(TestRecord::has_failed) {
            Exit::Failed
        } else {
            Exit::Passed
        }),
        identity: Some(identity),
        queue: tests.iter().map(planned).collect(),
        tests,
        ..Results::default()
    }
}
