//! The tests, a file or a folder each, and their registry.

mod adc;
mod boot_health;
mod calibrate;
mod can_nodes;
mod cold_boot;
mod ethernet;
mod flight_mission;
mod hardware_inventory;
mod i2c_buses;
mod indicators;
mod io_processor;
mod link_forwarding;
mod log_transfer;
mod mission_stress;
mod orientation;
mod output_sweep;
mod param_stress;
mod parameter_storage;
mod rc_input;
mod reboot_loop;
mod serial_loopback;
mod soak;
mod storage_stress;
mod usb_replug;

use std::sync::OnceLock;

pub use self::boot_health::BootHealth;
pub use self::calibrate::{Calibrate, Sensor as CalibratedSensor};
pub use self::can_nodes::CanNodes;
pub use self::hardware_inventory::{HardwareInventory, Inventory, Kind as SensorKind, Quality};
pub use self::i2c_buses::I2cBuses;
use crate::harness::{Needs, PlannedTest, TestKind};
use crate::model::GATE;
use crate::text;

/// Every test. The default suite is in px4bench's order.
static TESTS: &[TestKind] = &[
    TestKind::of::<BootHealth>(),
    TestKind::of::<param_stress::ParamStress>(),
    TestKind::of::<mission_stress::MissionStress>(),
    TestKind::of::<link_forwarding::LinkForwarding>(),
    TestKind::of::<storage_stress::StorageStress>(),
    TestKind::of::<log_transfer::LogTransfer>(),
    TestKind::of::<reboot_loop::RebootLoop>(),
    TestKind::of::<flight_mission::FlightMission>(),
    TestKind::of::<HardwareInventory>(),
    TestKind::of::<usb_replug::UsbReplug>(),
    TestKind::of::<serial_loopback::SerialLoopback>(),
    TestKind::of::<soak::Soak>(),
    TestKind::of::<orientation::Orientation>(),
    TestKind::of::<Calibrate>(),
    TestKind::of::<io_processor::IoProcessor>(),
    TestKind::of::<I2cBuses>(),
    TestKind::of::<CanNodes>(),
    TestKind::of::<ethernet::Ethernet>(),
    TestKind::of::<rc_input::RcInput>(),
    TestKind::of::<adc::Adc>(),
    TestKind::of::<parameter_storage::ParameterStorage>(),
    TestKind::of::<indicators::Indicators>(),
    TestKind::of::<output_sweep::OutputSweep>(),
    TestKind::of::<cold_boot::ColdBoot>(),
];

/// How many of those the first release had. A profile or a program may have had a test under one of
/// the later names, so its own test wins there. New tests go at the end.
const FIRST_RELEASE: usize = 12;

/// Runs when no tests are named.
const DEFAULT_SUITE: &[&str] = &[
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
    nearest: String,
}

/// Those of a program that uses fmubench as a library.
static USER_TESTS: OnceLock<Vec<TestKind>> = OnceLock::new();

#[derive(Debug, thiserror::Error)]
pub enum BadRegistration {
    #[error("the test name `{0}` is taken, or is not in lower case with `_` between words")]
    Name(String),
    #[error("the program can be run only once")]
    Again,
}

pub fn register(user_tests: Vec<TestKind>) -> Result<(), BadRegistration> {
    for test in &user_tests {
        let namesakes =
            first_release().chain(&user_tests).filter(|other| other.name() == test.name());
        let is_plain =
            test.name().bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
        if namesakes.count() > 1 || !is_plain || ["", GATE, "help"].contains(&test.name()) {
            return Err(BadRegistration::Name(test.name().to_owned()));
        }
    }
    USER_TESTS.set(user_tests).map_err(|_| BadRegistration::Again)
}

pub fn all() -> impl Iterator<Item = &'static TestKind> {
    let is_shadowed = |test: &TestKind| user_tests().any(|own| own.name() == test.name());
    TESTS.iter().filter(move |test| !is_shadowed(test)).chain(user_tests())
}

/// Whether a profile may not give this name to a test of its own.
pub fn is_reserved(name: &str) -> bool {
    first_release().chain(user_tests()).any(|test| test.name() == name)
}

fn first_release<'a>() -> impl Iterator<Item = &'a TestKind> {
    TESTS.iter().take(FIRST_RELEASE)
}

fn user_tests() -> impl Iterator<Item = &'static TestKind> {
    USER_TESTS.get().into_iter().flatten()
}

pub fn find(name: &str) -> Result<&'static TestKind, UnknownTest> {
    find_with(name, &[])
}

/// Finds a profile's own tests too.
pub fn find_with<'a>(name: &str, planned: &'a [PlannedTest]) -> Result<&'a TestKind, UnknownTest> {
    let kinds = || planned.iter().map(|test| &test.kind).chain(all().map(|kind| -> &'a _ { kind }));
    let wanted = name.trim().to_lowercase().replace('-', "_");
    kinds().find(|test| test.name() == wanted).ok_or_else(|| UnknownTest {
        typed: text::one_line(name),
        nearest: text::nearest(name, kinds().map(TestKind::name)).unwrap_or_default().to_owned(),
    })
}

/// The default suite for this many links.
pub fn default_suite(has_second_link: bool) -> Vec<PlannedTest> {
    let tests =
        TESTS.iter().filter(|test| DEFAULT_SUITE.contains(&test.name())).chain(user_tests());
    tests
        .filter(|test| has_second_link || !test.needs.contains(Needs::SECOND_LINK))
        .map(PlannedTest::new)
        .collect()
}
