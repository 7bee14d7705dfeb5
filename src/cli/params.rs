//! `fmubench params`.

use std::path::PathBuf;

use super::connection::{CONNECTION_HELP, LinkFlags};
use super::job;
use crate::engine::Command;
use crate::jobs::params::{Diff, Extras, Load, ParamFile, Save};
use crate::link::Endpoint;
use crate::model::Exit;
use crate::report::Layout;
use crate::terminal;
use crate::text::InputError;

/// Save a board's parameters to a file, compare them with one, or load one
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Write the board's parameters to FILE
    Save(FileArgs),
    /// Show what `load` would change; exit 1 if anything
    Diff {
        #[command(flatten)]
        extras: Extras,
        #[command(flatten)]
        target: FileArgs,
    },
    /// Check FILE, set its values, save, reboot and read them back
    Load {
        #[command(flatten)]
        extras: Extras,
        /// Leave out parameters that this firmware lacks, rather than refusing the file
        #[arg(long)]
        skip_unknown: bool,
        /// Do not ask before loading a file that makes outputs live
        #[arg(long)]
        allow_outputs: bool,
        /// Go ahead even if the reboots make PX4 delete old logs
        #[arg(long)]
        allow_log_deletion: bool,
        #[command(flatten)]
        target: FileArgs,
    },
}

#[derive(Debug, clap::Args)]
struct FileArgs {
    #[arg(help = CONNECTION_HELP)]
    connection: Endpoint,
    /// In QGroundControl's .params format; Mission Planner's NAME,VALUE is read too
    file: PathBuf,
    #[command(flatten)]
    link: LinkFlags,
}

pub async fn run(Args { action }: Args) -> Exit {
    match action.command() {
        Ok((command, FileArgs { connection, link, .. })) => {
            job::run(link.setup(connection, None), command, Layout::Single).await
        }
        Err(error) => terminal::setup_error(error),
    }
}

impl Action {
    fn command(self) -> Result<(Command, FileArgs), InputError> {
        Ok(match self {
            Self::Save(target) => (Command::SaveParams(Save(target.file.clone())), target),
            Self::Diff { extras, target } => {
                (Command::DiffParams(Diff { file: ParamFile::read(&target.file)?, extras }), target)
            }
            Self::Load { extras, skip_unknown, allow_outputs, allow_log_deletion, target } => {
                let file = ParamFile::read(&target.file)?;
                let load = Load { file, extras, skip_unknown, allow_outputs, allow_log_deletion };
                (Command::LoadParams(load), target)
            }
        })
    }
}
