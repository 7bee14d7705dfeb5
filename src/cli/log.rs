//! `fmubench log`.

use std::error::Error;
use std::path::{Path, PathBuf};

use super::crash;
use crate::crash::Crash;
use crate::model::{Exit, LogReport};
use crate::report::{log, recorder};
use crate::terminal;
use crate::text::{self, Locate};
use crate::ulog;

/// Show what a ULog holds: the firmware, load, stack, vibration, errors, modes and messages
#[derive(Debug, clap::Args)]
#[expect(clippy::option_option, reason = "each of these flags may come without its value")]
pub struct Args {
    /// The log. One that is cut or corrupt is read as far as it goes
    #[arg(value_name = "FILE.ulg")]
    file: PathBuf,
    /// Also draw it, in this page [default: the log's name, with .html]
    #[arg(long, value_name = "FILE")]
    html: Option<Option<PathBuf>>,
    /// Also write a CSV file for each topic, in this folder [default: the log's name, with _csv]
    #[arg(long, value_name = "DIR")]
    csv: Option<Option<PathBuf>>,
    /// Write only these topics
    #[arg(long, value_delimiter = ',', requires = "csv")]
    topics: Vec<String>,
    /// The firmware's ELF, to name the functions in a crash that the log ends in
    #[arg(long, value_name = "FILE")]
    elf: Option<PathBuf>,
}

pub fn run(args: &Args) -> Exit {
    show(args).map_or_else(terminal::setup_error, |()| Exit::Passed)
}

fn show(args: &Args) -> Result<(), Box<dyn Error>> {
    let summary = ulog::summarise(&args.file).in_file(&args.file)?;
    let report = summary.report();
    terminal::print(log::lines(&report));
    if let Some(flaw) = summary.flaw() {
        terminal::complain(format_args!("warning: {}: {flaw}", args.file.display()));
    }
    let stem = args.file.file_stem().unwrap_or_default().to_string_lossy();
    if let Some(page) = &args.html {
        write_page(args, &page.clone().unwrap_or_else(|| format!("{stem}.html").into()), &report)?;
    }
    if let Some(folder) = &args.csv {
        write_tables(args, &folder.clone().unwrap_or_else(|| format!("{stem}_csv").into()))?;
    }
    if args.elf.is_some() {
        crash::show(&Crash::all_in(&summary.crash_text()), args.elf.as_deref())?;
    }
    Ok(())
}

fn write_page(args: &Args, page: &Path, report: &LogReport) -> Result<(), Box<dyn Error>> {
    if ulog::summarise(page).is_ok() {
        return Err(format!("{} is a log; name another file with --html", page.display()).into());
    }
    let name = args.file.file_name().unwrap_or_default().to_string_lossy();
    recorder::replace(page, log::render(&name, report))?;
    terminal::print([format!("wrote {}", page.display())]);
    Ok(())
}

fn write_tables(args: &Args, folder: &Path) -> Result<(), Box<dyn Error>> {
    let topics: Vec<_> = args.topics.iter().map(|topic| topic.trim().to_lowercase()).collect();
    let is_wanted = |name: &str| topics.is_empty() || topics.iter().any(|topic| topic == name);
    let written = ulog::write_csv(&args.file, folder, is_wanted)?;
    terminal::print([format!("wrote {} files in {}", written.len(), folder.display())]);
    match topics.iter().find(|topic| !written.contains(topic)) {
        Some(topic) => Err(format!("the log has no data of `{}`", text::excerpt(topic)).into()),
        None => Ok(()),
    }
}
