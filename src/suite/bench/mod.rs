//! The tests that never arm.

mod reboot_loop;

pub use reboot_loop::RebootLoop;
