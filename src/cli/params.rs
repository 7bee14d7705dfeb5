//! `fmubench params`.

use std::path::PathBuf;

use super::connection::{CONNECTION_HELP, ConsentFlags, LinkFlags};
use super::job;
use crate::engine::Command;
use crate::jobs::params::{Diff, Extras, Find, Get, Load, ParamFile, Save, Set};
use crate::link::Endpoint;
use crate::model::Exit;
use crate::report::Layout;
use crate::terminal;
use crate::text::InputError;

/// Read, set and find a board's parameters, or save, compare and load them as a file
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Show a parameter's value, and what it means
    Get {
        #[command(flatten)]
        board: BoardArgs,
        /// The parameter's name
        name: String,
    },
    /// Set a parameter, and save it; exit 2 if the value is outside its documented range
    Set {
        #[command(flatten)]
        board: BoardArgs,
        /// The parameter's name
        name: String,
        /// Its new value
        #[arg(allow_negative_numbers = true)]
        value: String,
        /// Set it even outside its documented range
        #[arg(short, long)]
        force: bool,
        #[command(flatten)]
        consent: ConsentFlags,
    },
    /// List the parameters that have these words in their names or descriptions
    Find {
        #[command(flatten)]
        board: BoardArgs,
        /// Words that must all be in a parameter's name or description
        words: Vec<String>,
        /// Only those that differ from the firmware's default
        #[arg(long)]
        changed: bool,
    },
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
    #[command(flatten)]
    board: BoardArgs,
    /// In QGroundControl's .params format; Mission Planner's NAME,VALUE is read too
    file: PathBuf,
}

#[derive(Debug, clap::Args)]
struct BoardArgs {
    #[arg(help = CONNECTION_HELP)]
    connection: Endpoint,
    #[command(flatten)]
    link: LinkFlags,
}

pub async fn run(Args { action }: Args) -> Exit {
    let (command, BoardArgs { connection, link }) = match action.command() {
        Ok(parts) => parts,
        Err(error) => return terminal::setup_error(error),
    };
    let setup = link.setup(connection, None);
    match command {
        Command::GetParam(_) | Command::FindParams(_) => job::run_quietly(setup, command).await,
        _ => job::run(setup, command, Layout::Single).await,
    }
}

impl Action {
    fn command(self) -> Result<(Command, BoardArgs), InputError> {
        Ok(match self {
            Self::Get { board, name } => (Command::GetParam(Get(name)), board),
            Self::Set { board, name, value, force, consent } => {
                (Command::SetParam(Set { name, value, force, allowed: consent.allowed() }), board)
            }
            Self::Find { board, words, changed } => {
                (Command::FindParams(Find { words: words.join(" "), changed }), board)
            }
            Self::Save(FileArgs { board, file }) => (Command::SaveParams(Save(file)), board),
            Self::Diff { extras, target } => (
                Command::DiffParams(Diff { file: ParamFile::read(&target.file)?, extras }),
                target.board,
            ),
            Self::Load { extras, skip_unknown, allow_outputs, allow_log_deletion, target } => {
                let file = ParamFile::read(&target.file)?;
                let load = Load { file, extras, skip_unknown, allow_outputs, allow_log_deletion };
                (Command::LoadParams(load), target.board)
            }
        })
    }
}
