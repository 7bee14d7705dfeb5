//! The tests that never arm.

pub mod boot_health;
pub mod hardware_inventory;
mod link_forwarding;
mod log_transfer;
mod mission_stress;
mod param_stress;
mod reboot_loop;
mod serial_loopback;
mod soak;
mod storage_stress;
mod usb_replug;

pub use link_forwarding::LinkForwarding;
pub use log_transfer::LogTransfer;
pub use mission_stress::MissionStress;
pub use param_stress::ParamStress;
pub use reboot_loop::RebootLoop;
pub use serial_loopback::SerialLoopback;
pub use soak::Soak;
pub use storage_stress::StorageStress;
pub use usb_replug::UsbReplug;
