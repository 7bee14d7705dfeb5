//! The words that every layer shares.

mod crc;
mod exit;
mod fault;
pub mod text;
mod wait;

pub use crc::PX4_CRC32;
pub use exit::Exit;
pub use fault::{Fault, Stall};
pub use wait::{Deadline, within};
