//! The command line: arguments in, lines and an exit code out.

mod sim;

use std::process::ExitCode;

use clap::Parser;

/// Qualifies PX4 flight controllers on a desk.
#[derive(Debug, Parser)]
#[command(version)]
enum Cli {
    Sim(sim::Args),
}

/// Runs the program with this process's arguments.
#[must_use]
pub fn main() -> ExitCode {
    let Cli::Sim(args) = Cli::parse();
    match tokio::runtime::Builder::new_current_thread().enable_all().build() {
        Ok(runtime) => runtime.block_on(sim::run(args)).into(),
        Err(error) => {
            eprintln!("error: cannot start: {error}");
            crate::model::Exit::Error.into()
        }
    }
}
