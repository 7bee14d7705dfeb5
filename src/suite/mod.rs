//! The tests, a file each.

mod bench;
mod planned;

pub use self::planned::{BadSetting, PlannedTest};
use crate::harness::{Needs, TestKind};
use crate::model::text;

/// Every test. The default suite is in px4bench's order.
pub static TESTS: &[TestKind] = &[TestKind::of::<bench::RebootLoop>()];

/// Runs when no tests are named.
pub const DEFAULT_SUITE: &[&str] = &["reboot_loop"];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no test `{typed}`; the nearest is `{nearest}`")]
pub struct UnknownTest {
    typed: String,
    nearest: &'static str,
}

pub fn find(name: &str) -> Result<&'static TestKind, UnknownTest> {
    let wanted = name.trim().to_lowercase().replace('-', "_");
    TESTS.iter().find(|test| test.name == wanted).ok_or_else(|| UnknownTest {
        typed: text::one_line(name),
        nearest: text::nearest(name, TESTS.iter().map(|test| test.name)).unwrap_or_default(),
    })
}

/// The default suite for this many links.
pub fn default_suite(has_second_link: bool) -> Vec<PlannedTest> {
    let tests = TESTS.iter().filter(|test| DEFAULT_SUITE.contains(&test.name));
    tests
        .filter(|test| has_second_link || test.needs != Needs::SecondLink)
        .map(PlannedTest::new)
        .collect()
}
