//! `fmubench compare`.

use std::error::Error;
use std::path::{Path, PathBuf};

use crate::compare::Comparison;
use crate::model::Exit;
use crate::report::{Results, runs_in};
use crate::terminal;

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
        Err(cause) => terminal::setup_error(cause),
    }
}

fn compare(Args { old, new }: &Args) -> Result<Comparison, Box<dyn Error>> {
    // A report folder with one run in it stands for that run.
    let load = |path: &Path| match runs_in(&[path]).as_deref() {
        Ok([only]) => Results::load(only),
        _ => Results::load(path),
    };
    Ok(Comparison::of(&load(old)?, &load(new)?)?)
}
