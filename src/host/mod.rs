//! This computer: its clock, its files and the programs that run on it.

pub mod clock;
pub mod file;
pub mod process;
