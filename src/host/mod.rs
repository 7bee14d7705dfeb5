//! This computer: its clock, its files, its programs, and our own tasks and their log.

pub mod clock;
pub mod command;
pub mod debug_log;
pub mod file;
pub mod process;
pub mod switch;
pub mod task;

/// This computer's name.
pub fn name() -> String {
    crate::text::one_line(&gethostname::gethostname().to_string_lossy())
}
