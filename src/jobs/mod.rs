//! The work on a board that is not a test: a file or a folder for each subcommand, and the
//! firmware gate.

pub mod flash;
mod get;
mod learn;
pub mod params;
pub mod preflight;
mod remove_logs;
pub mod restore;

pub use self::get::Get;
pub use self::learn::Learn;
pub use self::remove_logs::RemoveLogs;
