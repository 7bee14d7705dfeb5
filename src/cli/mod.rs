//! The command line: arguments in, lines and an exit code out.

use std::process::ExitCode;

use clap::Parser;

/// Qualifies PX4 flight controllers on a desk.
#[derive(Debug, Parser)]
#[command(version)]
struct Cli {}

/// Runs the program with this process's arguments.
#[must_use]
pub fn main() -> ExitCode {
    let Cli {} = Cli::parse();
    ExitCode::SUCCESS
}
