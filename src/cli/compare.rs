//! `fmubench compare`.

use std::error::Error;
use std::path::PathBuf;

use super::terminal;
use crate::model::Exit;
use crate::report::{Comparison, Results};

/// Show what changed between two runs; exit 1 if anything got worse
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The `_suite` folder of the run to compare with
    old: PathBuf,
    /// The `_suite` folder of the run to judge
    new: PathBuf,
}

pub fn run(args: &Args) -> Exit {
    match compare(args) {
        Ok(comparison) => {
            terminal::print(comparison.lines());
            if comparison.is_worse() { Exit::Failed } else { Exit::Passed }
        }
        Err(cause) => terminal::refuse(cause),
    }
}

fn compare(Args { old, new }: &Args) -> Result<Comparison, Box<dyn Error>> {
    Ok(Comparison::of(&Results::load(old)?, &Results::load(new)?)?)
}
