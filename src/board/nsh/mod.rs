//! Parsers for what nsh commands print.
//!
//! Each takes raw shell output and passes over echoes, prompts and lines of other tasks. The text
//! may be the intact lines of several attempts on a lossy link, so a row that recurs replaces the
//! earlier one, and a field whose line may be missing is an `Option`.

mod dmesg;
mod free;
mod help;
mod i2cdetect;
mod ifconfig;
mod listener;
mod logger;
mod mavlink;
mod mixer;
mod mount;
mod mtd;
mod param;
mod perf;
mod scan;
mod sd_bench;
mod sd_stress;
mod serial_test;
#[cfg(test)]
mod tests;
mod top;
mod uavcan;
mod uorb;
mod ver;
mod work_queue;

pub use dmesg::{BootLog, Breakage};
pub use free::Memory;
pub use help::Help;
pub use i2cdetect::I2cScan;
pub use ifconfig::Ethernet;
pub use listener::{Listener, Sample};
pub use logger::LoggerStatus;
pub use mavlink::{Instance, MavlinkStatus};
pub use mixer::Mixer;
pub use mount::Mounts;
pub use mtd::MtdStatus;
pub use param::ParamShow;
pub use perf::Perf;
pub use sd_bench::SdBench;
pub use sd_stress::SdStress;
pub use serial_test::SerialTest;
pub use top::Top;
pub use uavcan::{CanNode, CanStatus};
pub use uorb::Topics;
pub use ver::Version;
pub use work_queue::WorkQueues;

/// Output that lacks what its command always prints.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the output of `{command}` has no {missing}")]
pub struct Unreadable {
    command: &'static str,
    missing: &'static str,
}

impl From<Unreadable> for crate::model::BenchError {
    fn from(unreadable: Unreadable) -> Self {
        Self::board(unreadable)
    }
}
