//! This computer: its clock, its files, its programs, and our own tasks and their log.

pub mod clock;
pub mod debug_log;
pub mod file;
pub mod process;
pub mod task;
