//! `fmubench get`.

use std::path::PathBuf;
use std::time::Duration;

use super::connection::{CONNECTION_HELP, LinkFlags};
use super::headless::Dialog;
use crate::engine::{Command, Engine};
use crate::jobs::Get;
use crate::link::Endpoint;
use crate::model::{Check, EventKind, Exit, Progress};
use crate::terminal;

const REDRAW: Duration = Duration::from_millis(200);

/// Copy a file from the board's card, or list a folder
#[derive(Debug, clap::Args)]
pub struct Args {
    #[arg(help = CONNECTION_HELP)]
    connection: Endpoint,
    /// From the top of the card (log/sess001/log001.ulg), or of the board (/etc/extras)
    #[arg(default_value = "", hide_default_value = true)]
    path: String,
    /// The copy, or a folder for it [default: the file's own name, in the working folder]
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Replace a file of that name without asking
    #[arg(short, long)]
    force: bool,
    #[command(flatten)]
    link: LinkFlags,
}

pub async fn run(Args { connection, path, out, force, link }: Args) -> Exit {
    let mut interruptions = terminal::interruptions();
    let mut engine = match Engine::start(link.setup(connection, None)) {
        Ok(engine) => engine,
        Err(error) => return terminal::setup_error(error),
    };
    engine.commands.send(Command::Get(Get { path, out, overwrite: force }));
    let mut dialog = Dialog::default();
    let mut redraws = tokio::time::interval(REDRAW);
    let mut exit = Exit::Error;
    loop {
        tokio::select! {
            event = engine.events.recv() => {
                let Some(event) = event else { return exit };
                terminal::status("");
                dialog.follow(&event.kind);
                if let EventKind::RunFinished { exit: finished } = event.kind {
                    exit = finished;
                    engine.commands.send(Command::Shutdown);
                }
                show(event.kind);
            }
            _ = redraws.tick() => terminal::status(&describe(&engine.progress.borrow())),
            () = dialog.answer(&engine.commands) => {}
            Some(_) = interruptions.recv() => engine.commands.send(Command::Shutdown),
        }
    }
}

fn show(event: EventKind) {
    match event {
        EventKind::Output { text } | EventKind::Check(Check { passed: true, detail: text, .. }) => {
            terminal::print([text]);
        }
        EventKind::Check(failed) => drop(terminal::setup_error(failed.detail)),
        EventKind::Note { text } | EventKind::Warning { text } => terminal::complain(text),
        _ => {}
    }
}

fn describe(Progress { label, fraction }: &Progress) -> String {
    fraction.map_or_else(String::new, |done| format!("{:3.0}%  {label}", done * 100.0))
}
