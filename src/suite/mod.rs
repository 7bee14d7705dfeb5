//! The tests, a file each.

mod bench;
pub mod fitted;
pub mod log_file;
mod planned;
mod sih;

pub use self::bench::boot_health::{BootHealth, baseline};
pub use self::planned::{BadSetting, PlannedTest};
use crate::harness::{Needs, TestKind};
use crate::model::text;

/// Every test. The default suite is in px4bench's order.
pub static TESTS: &[TestKind] = &[
    TestKind::of::<BootHealth>(),
    TestKind::of::<bench::ParamStress>(),
    TestKind::of::<bench::MissionStress>(),
    TestKind::of::<bench::LinkForwarding>(),
    TestKind::of::<bench::StorageStress>(),
    TestKind::of::<bench::LogTransfer>(),
    TestKind::of::<bench::RebootLoop>(),
    TestKind::of::<sih::FlightMission>(),
    TestKind::of::<bench::UsbReplug>(),
    TestKind::of::<bench::SerialLoopback>(),
    TestKind::of::<bench::Soak>(),
];

/// Runs when no tests are named.
pub const DEFAULT_SUITE: &[&str] = &[
    "boot_health",
    "param_stress",
    "mission_stress",
    "link_forwarding",
    "storage_stress",
    "log_transfer",
    "reboot_loop",
    "flight_mission",
];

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
