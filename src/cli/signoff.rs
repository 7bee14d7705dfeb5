//! `fmubench signoff`.

use std::error::Error;
use std::fs;
use std::path::PathBuf;

use crate::firmware::GitHash;
use crate::host::clock;
use crate::model::Exit;
use crate::profile::Profile;
use crate::report::{Results, runs_in};
use crate::signoff::{Signoff, Terms, Waiver};
use crate::suite;
use crate::terminal;
use crate::text::Document;

/// Make a matrix of boards by tests for one firmware; exit 1 if it cannot be released
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Runs' `_suite` folders, or folders that hold them at any depth
    #[arg(required = true)]
    reports: Vec<PathBuf>,
    /// The firmware to sign off [default: that of the newest run]
    #[arg(long, value_name = "PREFIX")]
    expect_hash: Option<GitHash>,
    /// Hold the runs to this profile: its required tests, its limits and its own checks
    #[arg(long, value_name = "NAME|FILE")]
    profile: Option<PathBuf>,
    /// Require these tests too. If nothing is required, every test is
    #[arg(long, value_delimiter = ',', value_name = "TESTS")]
    require: Vec<String>,
    /// Types of board that must be among the runs, such as px4_fmu-v6x, separated by commas
    #[arg(long, visible_alias = "boards", value_delimiter = ',', value_name = "TYPES")]
    require_board: Vec<String>,
    /// A RON file of failures that are accepted for a time
    #[arg(long, value_name = "FILE")]
    waivers: Option<PathBuf>,
    /// Folder for signoff.html and signoff.md
    #[arg(long, default_value = ".", value_name = "DIR")]
    out: PathBuf,
}

pub fn run(args: &Args) -> Exit {
    let signoff = match judge(args) {
        Ok(signoff) => signoff,
        Err(cause) => return terminal::setup_error(cause),
    };
    // If the folder cannot be made, saving says so.
    fs::create_dir_all(&args.out).ok();
    let saved = signoff.save(&args.out);
    terminal::print(saved.iter().flatten().map(|path| format!("wrote {}", path.display())));
    terminal::print(signoff.lines());
    let saved = saved.map_err(|cause| terminal::complain(format_args!("error: {cause}")));
    match (signoff.is_granted(), saved) {
        (false, _) => Exit::Failed,
        (true, Ok(_)) => Exit::Passed,
        (true, Err(())) => Exit::Error,
    }
}

fn judge(args: &Args) -> Result<Signoff, Box<dyn Error>> {
    let mut runs = Vec::new();
    for folder in runs_in(&args.reports)? {
        runs.push((folder.display().to_string(), Results::load(&folder)?));
    }
    // `--only` can cut a required test from a run's queue, but not from its profile.
    let named = runs.iter().filter_map(|(_, run)| Profile::built_in(run.profile.as_ref()?)?.ok());
    let profile = args.profile.as_deref().map(Profile::load).transpose()?;
    let profiles = profile.clone().into_iter().chain(named);
    let required = profiles.flat_map(|profile| profile.tests).filter(|test| test.required);
    let mut required: Vec<_> = required.map(|test| test.kind.name().to_owned()).collect();
    for name in &args.require {
        required.push(suite::find(name)?.name().to_owned());
    }
    let waivers = match &args.waivers {
        Some(path) => Waiver::all_in(&Document::read(path)?)?,
        None => Vec::new(),
    };
    let firmware = args.expect_hash.clone();
    Ok(Signoff::of(
        &runs,
        &Terms {
            firmware,
            profile,
            required,
            boards: args.require_board.clone(),
            waivers,
            today: clock::today(),
        },
    ))
}
