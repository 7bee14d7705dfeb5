//! `fmubench ledger`.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::model::Exit;
use crate::station::ledger::{self, Contents, FILE_NAME, Ledger};
use crate::terminal;
use crate::text;

/// Show a line's yield and failures, or one board's history
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The ledger, or the folder of reports that holds it
    #[arg(default_value = "bench_reports/ledger.jsonl", value_name = "FILE")]
    ledger: PathBuf,
    /// Show every attempt on this board
    #[arg(long, value_name = "SERIAL|GUID")]
    board: Option<String>,
    /// Print CSV: a row for each attempt, and a column for each measurement
    #[arg(long)]
    csv: bool,
}

pub fn run(Args { ledger: path, board, csv }: Args) -> Exit {
    let path = if path.is_dir() { path.join(FILE_NAME) } else { path };
    let Contents { mut attempts, damaged } = match Ledger::at(&path).read() {
        Ok(contents) => contents,
        Err(unreadable) => return terminal::setup_error(unreadable),
    };
    warn_of_damage(&path, &damaged);
    if let Some(name) = &board {
        let found = ledger::of_board(&attempts, name);
        if found.is_empty() {
            let nearest =
                text::nearest(name, attempts.iter().filter_map(|it| it.serial.as_deref()));
            let hint = nearest.map(|it| format!("; the nearest is `{it}`")).unwrap_or_default();
            return terminal::setup_error(format_args!("the ledger has no board `{name}`{hint}"));
        }
        attempts = found;
    }
    if csv {
        return match ledger::csv(&attempts, io::stdout().lock()) {
            Err(error) if !is_broken_pipe(&error) => {
                terminal::setup_error(format_args!("cannot write the CSV: {error}"))
            }
            _ => Exit::Passed,
        };
    }
    terminal::print(match board {
        Some(_) => ledger::history(&attempts),
        None if attempts.is_empty() => vec!["The ledger has no attempts yet.".to_owned()],
        None => ledger::summary(&attempts),
    });
    Exit::Passed
}

fn warn_of_damage(path: &Path, lines: &[usize]) {
    if let [first, others @ ..] = lines {
        let more =
            if others.is_empty() { String::new() } else { format!(", with {} more", others.len()) };
        let path = path.display();
        terminal::complain(format_args!(
            "warning: {path}:{first} is damaged and is left out{more}"
        ));
    }
}

fn is_broken_pipe(error: &csv::Error) -> bool {
    matches!(error.kind(), csv::ErrorKind::Io(cause) if cause.kind() == ErrorKind::BrokenPipe)
}
