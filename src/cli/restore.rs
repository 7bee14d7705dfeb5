//! `fmubench restore`.

use super::connection::{CONNECTION_HELP, LinkFlags};
use super::job;
use crate::engine::Command;
use crate::jobs::restore::RestoreMode;
use crate::link::Endpoint;
use crate::model::Exit;
use crate::report::Layout;

/// Undo the changes of a run that was killed
#[derive(Debug, clap::Args)]
pub struct Args {
    #[arg(help = CONNECTION_HELP)]
    connection: Endpoint,
    /// Drop the journal, keeping a copy, and leave the board as it is
    #[arg(long)]
    discard: bool,
    /// Go ahead even if the firmware or other parameters have changed since
    #[arg(short, long, conflicts_with = "discard")]
    yes: bool,
    #[command(flatten)]
    link: LinkFlags,
}

pub async fn run(args: Args) -> Exit {
    let recovery = if args.discard {
        RestoreMode::Discard
    } else {
        RestoreMode::Restore { regardless: args.yes }
    };
    job::run(args.link.setup(args.connection, None), Command::Restore(recovery), Layout::Single)
        .await
}
