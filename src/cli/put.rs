//! `fmubench put`.

use std::path::PathBuf;

use super::connection::{CONNECTION_HELP, ConsentFlags, LinkFlags};
use super::job;
use crate::engine::Command;
use crate::jobs::Put;
use crate::link::Endpoint;
use crate::model::Exit;
use crate::terminal;

/// Copy a file to the board's card
#[derive(Debug, clap::Args)]
pub struct Args {
    #[arg(help = CONNECTION_HELP)]
    connection: Endpoint,
    /// The file on this computer
    file: PathBuf,
    /// Where it goes, from the top of the card (etc/extras.txt); missing folders are made
    path: String,
    /// Replace a file of that name without asking
    #[arg(short, long)]
    force: bool,
    #[command(flatten)]
    consent: ConsentFlags,
    #[command(flatten)]
    link: LinkFlags,
}

pub async fn run(Args { connection, file, path, force, consent, link }: Args) -> Exit {
    let put = Put { file, path, overwrite: force, allowed: consent.allowed() };
    if let Err(unreadable) = put.read() {
        return terminal::setup_error(unreadable);
    }
    job::run_quietly(link.setup(connection, None), Command::Put(put)).await
}
