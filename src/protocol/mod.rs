//! MAVLink's services as PX4 serves them. Every exchange is retried, counted and bounded.

pub mod command;
mod crc;
mod exchange;
pub mod foreign;
pub mod ftp;
pub mod log_data;
pub mod log_stream;
pub mod mission;
pub mod params;
pub mod shell;

pub use self::crc::PX4_CRC32;

/// Told how much of a transfer is done, and how much there is.
pub type OnProgress<'a> = &'a (dyn Fn(usize, usize) + Sync);
