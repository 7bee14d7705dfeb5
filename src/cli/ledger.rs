//! `fmubench ledger`.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::model::Exit;
use crate::report::recorder::replace;
use crate::station::ledger::{self, Contents, FILE_NAME, Ledger};
use crate::terminal;
use crate::text::{self, Source};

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
    /// Show each measurement's spread against its limits, its Cpk and its drift
    #[arg(long, conflicts_with_all = ["csv", "board"])]
    stats: bool,
    /// Write the same as a web page, with plots; with --board, a printable page for each attempt
    #[arg(long, num_args = 0..=1, default_missing_value = "-", conflicts_with = "csv", value_name = "FILE")]
    html: Option<PathBuf>,
    /// Take only the attempts of this lot
    #[arg(long)]
    lot: Option<String>,
}

pub fn run(Args { ledger: path, board, csv, stats, html, lot }: Args) -> Exit {
    let path = if path.is_dir() { path.join(FILE_NAME) } else { path };
    let Contents { mut attempts, damaged } = match Ledger::at(&path).read() {
        Ok(contents) => contents,
        Err(unreadable) => return terminal::setup_error(unreadable),
    };
    warn_of_damage(&path, &damaged);
    if let Some(lot) = &lot {
        attempts.retain(|it| {
            it.production.lot.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(lot.trim()))
        });
        if attempts.is_empty() {
            return terminal::setup_error(format_args!("the ledger has no lot `{lot}`"));
        }
    }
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
    if let Some(out) = html {
        let page = if board.is_some() {
            ledger::unit_page(&attempts)
        } else {
            ledger::line_page(&attempts)
        };
        if let Err(cause) = write_page(page, &out, &path) {
            return terminal::setup_error(cause);
        }
        if !stats {
            return Exit::Passed;
        }
    }
    terminal::print(match board {
        Some(_) => ledger::history(&attempts),
        None if attempts.is_empty() => vec!["The ledger has no attempts yet.".to_owned()],
        None if stats => ledger::statistics(&attempts),
        None => ledger::summary(&attempts),
    });
    Exit::Passed
}

/// `-` is standard output.
fn write_page(page: askama::Result<String>, out: &Path, ledger: &Path) -> Result<(), Source> {
    if out == Path::new("-") {
        terminal::print_open(page?);
        return Ok(());
    }
    // `ledger --html FILE` may have been meant to read FILE.
    let is_ledger = out.extension().is_some_and(|it| it == "jsonl")
        || out.canonicalize().ok() == ledger.canonicalize().ok();
    if is_ledger {
        return Err(
            format!("--html would overwrite {}; name the page instead", out.display()).into()
        );
    }
    replace(out, page)?;
    terminal::print([format!("wrote {}", out.display())]);
    Ok(())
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
