//! `fmubench compare`.

use std::path::PathBuf;

use crate::campaign::comparison::Comparison as Campaigns;
use crate::compare::{Boards, Comparison};
use crate::model::Exit;
use crate::terminal;
use crate::text::Source;

/// Show what changed between two runs; exit 1 if anything got worse
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The `_suite` or `_campaign` folder of the run to compare with, or a folder of runs on many boards
    old: PathBuf,
    /// The `_suite` or `_campaign` folder of the run to judge, or a folder of runs on many boards
    new: PathBuf,
}

pub fn run(args: &Args) -> Exit {
    match Campaigns::of_folders(&args.old, &args.new) {
        Some(Ok(comparison)) => {
            terminal::print(&comparison.lines);
            return if comparison.is_worse() { Exit::Failed } else { Exit::Passed };
        }
        Some(Err(cause)) => return terminal::setup_error(cause),
        None => {}
    }
    match compare(args) {
        Ok(comparison) => {
            terminal::print(comparison.lines());
            if comparison.is_worse() { Exit::Failed } else { Exit::Passed }
        }
        Err(cause) => terminal::setup_error(cause),
    }
}

fn compare(Args { old, new }: &Args) -> Result<Comparison, Source> {
    Ok(Boards::load(old)?.compare(&Boards::load(new)?)?)
}
