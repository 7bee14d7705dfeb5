//! `fmubench learn`.

use std::path::PathBuf;

use super::connection::{CONNECTION_HELP, LinkFlags};
use super::job;
use crate::engine::Command;
use crate::jobs::Learn;
use crate::link::Endpoint;
use crate::model::Exit;
use crate::report::Layout;
use crate::terminal;

/// Write a profile from a good board: its sensors, and limits with margins
#[derive(Debug, clap::Args)]
pub struct Args {
    #[arg(help = CONNECTION_HELP)]
    connection: Endpoint,
    /// The profile to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Replace FILE, and whatever has been added to it
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    link: LinkFlags,
}

pub async fn run(Args { connection, out, force, link }: Args) -> Exit {
    if !force && out.metadata().is_ok_and(|file| file.len() > 0) {
        return terminal::setup_error(format_args!(
            "{} exists; --force replaces it",
            out.display()
        ));
    }
    job::run(link.setup(connection, None), Command::Learn(Learn(out)), Layout::Single).await
}
