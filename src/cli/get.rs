//! `fmubench get`.

use std::path::PathBuf;

use super::connection::{CONNECTION_HELP, LinkFlags};
use super::job;
use crate::engine::Command;
use crate::jobs::Get;
use crate::link::Endpoint;
use crate::model::Exit;

/// Copy a file or a folder from the board's card, or list a folder
#[derive(Debug, clap::Args)]
pub struct Args {
    #[arg(help = CONNECTION_HELP)]
    connection: Endpoint,
    /// From the top of the card (log/sess001/log001.ulg), or of the board (/etc/extras)
    #[arg(default_value = "", hide_default_value = true)]
    path: String,
    /// Copy the newest log that is closed
    #[arg(long, conflicts_with = "path", visible_alias = "newest")]
    newest_log: bool,
    /// Where to put the copy; without this, a folder on the board is only listed [default: the working folder]
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Replace a file of that name without asking
    #[arg(short, long)]
    force: bool,
    #[command(flatten)]
    link: LinkFlags,
}

pub async fn run(Args { connection, path, newest_log, out, force, link }: Args) -> Exit {
    let get = Command::Get(Get { path, out, overwrite: force, newest_log });
    job::run_quietly(link.setup(connection, None), get).await
}
