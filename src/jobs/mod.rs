//! The work on a board that is not a test: a file or a folder for each subcommand, and the
//! firmware gate.

mod files;
pub mod flash;
mod learn;
pub mod params;
pub mod preflight;
mod remove_logs;
pub mod restore;
pub mod script;
pub mod watch;

pub use self::files::{Get, Put, PutAll};
pub use self::learn::Learn;
pub use self::remove_logs::RemoveLogs;
