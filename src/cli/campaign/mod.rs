//! `fmubench campaign`: scenarios, and fault campaigns in RflySim's protocol.

mod assess;
mod check;
mod convert;
mod dataset;
mod files;
mod follow;
mod run;
mod vehicle;

use std::fmt::Display;
use std::path::Path;

use crate::model::Exit;
use crate::terminal;
use crate::text::{InputError, bail};

/// Fly fault cases on PX4, and say whether each was safe
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    Check(check::Args),
    Run(Box<run::Run>),
    Search(Box<run::Search>),
    Dataset(dataset::Args),
    Vehicle(vehicle::Args),
    Assess(assess::Args),
    Import(convert::Import),
    Export(convert::Export),
}

pub async fn run(args: Args) -> Exit {
    let ended = match args.action {
        Action::Check(args) => check::run(&args),
        Action::Run(args) => run::run(*args).await,
        Action::Search(args) => run::search(*args).await,
        Action::Dataset(args) => dataset::run(&args),
        Action::Vehicle(args) => vehicle::run(&args),
        Action::Assess(args) => assess::run(&args),
        Action::Import(args) => convert::import(&args),
        Action::Export(args) => convert::export(&args),
    };
    ended.unwrap_or_else(terminal::setup_error)
}

fn say(line: impl Display) {
    terminal::print([line]);
}

fn refuse_to_replace(path: &Path, force: bool) -> Result<(), InputError> {
    if path.exists() && !force {
        bail!("{}: it exists; add --force to replace it", path.display());
    }
    Ok(())
}

fn number(typed: &str) -> Result<f64, &'static str> {
    typed.trim().parse().ok().filter(|value: &f64| value.is_finite()).ok_or("it is not a number")
}

fn rate(typed: &str) -> Result<f64, &'static str> {
    Some(number(typed)?).filter(|&hertz| hertz > 0.0).ok_or("a rate must be above 0")
}
