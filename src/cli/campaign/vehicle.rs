//! `fmubench campaign vehicle`.

use crate::campaign::fleet::built_in_file;
use crate::model::Exit;
use crate::plant::Vehicle;
use crate::terminal;
use crate::text::InputError;

/// Print a built-in vehicle's file, to copy and edit
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Such as hexacopter [default: list the names]
    name: Option<String>,
}

pub fn run(args: &Args) -> Result<Exit, InputError> {
    match &args.name {
        Some(name) => terminal::print(built_in_file(name)?.1.lines()),
        None => terminal::print(Vehicle::BUILT_IN.map(|(name, _)| name)),
    }
    Ok(Exit::Passed)
}
