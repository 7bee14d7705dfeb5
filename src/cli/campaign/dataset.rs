//! `fmubench campaign dataset`.

use std::io;
use std::path::PathBuf;

use super::{refuse_to_replace, say};
use crate::campaign::runner::Record;
use crate::campaign::{counted, dataset, report};
use crate::model::Exit;
use crate::text::{InputError, Locate};

/// Write a campaign's sensors, estimate and truth as one CSV file, labelled with the faults
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The campaign's folder
    folder: PathBuf,
    /// The file to write [default: dataset.csv in that folder]
    out: Option<PathBuf>,
    /// Replace OUT if it exists
    #[arg(long)]
    force: bool,
}

pub fn run(args: &Args) -> Result<Exit, InputError> {
    let (folder, record) = Record::read(&args.folder)?;
    args.out.iter().try_for_each(|out| refuse_to_replace(out, args.force))?;
    let out = args.out.clone().unwrap_or_else(|| folder.join("dataset.csv"));
    let fill =
        |to: &mut dyn io::Write| dataset::write(&folder, &record, to).map_err(io::Error::other);
    let written = report::replace(&out, fill).at(format_args!("cannot write {}", out.display()))?;
    for name in &written.left_out {
        say(format_args!("warning: {name} has no samples, and is left out"));
    }
    let (rows, flights) = (counted(written.rows, "row"), counted(written.flights, "flight"));
    say(format_args!("{}: {rows} from {flights}", out.display()));
    Ok(Exit::Passed)
}
