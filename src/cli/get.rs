//! `fmubench get`.

use std::path::PathBuf;
use std::time::Duration;

use super::connection::{CONNECTION_HELP, LinkFlags};
use super::job::{self, Printer};
use crate::engine::Command;
use crate::jobs::Get;
use crate::link::Endpoint;
use crate::model::{Check, Deadline, EventKind, Exit, Progress};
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
    let get = Command::Get(Get { path, out, overwrite: force });
    let printer = CopyPrinter { next_redraw: Deadline::after(REDRAW) };
    job::run_with(link.setup(connection, None), get, printer).await
}

/// Only the listing, or the name of the copy, goes to standard output.
struct CopyPrinter {
    next_redraw: Deadline,
}

impl Printer for CopyPrinter {
    fn event(&mut self, event: EventKind) {
        terminal::status("");
        match event {
            EventKind::Output { text }
            | EventKind::Check(Check { passed: true, detail: text, .. }) => {
                terminal::print([text]);
            }
            EventKind::Check(failed) => terminal::error(failed.detail),
            EventKind::Note { text } | EventKind::Warning { text } => terminal::complain(text),
            _ => {}
        }
    }

    fn progress(&mut self, Progress { label, fraction }: &Progress) {
        if let Some(done) = fraction.filter(|_| self.next_redraw.has_passed()) {
            self.next_redraw = Deadline::after(REDRAW);
            terminal::status(&format!("{:3.0}%  {label}", done * 100.0));
        }
    }
}
