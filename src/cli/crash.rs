//! `fmubench crash`.

use std::error::Error;
use std::path::{Path, PathBuf};

use crate::crash::{Crash, Elf, ElfError, MAX_FILE_BYTES};
use crate::model::Exit;
use crate::report::log;
use crate::terminal;
use crate::text::{self, Locate};
use crate::ulog::{self, LogError};

/// Say which task crashed, why, and in which function
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A fault_*.log from the card, a run's console.log, or a ULog
    file: PathBuf,
    /// The firmware's ELF, to name the functions; the ELF of another build is refused
    #[arg(long, value_name = "FILE")]
    elf: Option<PathBuf>,
}

pub fn run(args: &Args) -> Exit {
    decode(args).map_or_else(terminal::setup_error, |()| Exit::Passed)
}

fn decode(Args { file, elf }: &Args) -> Result<(), Box<dyn Error>> {
    let report = match ulog::summarise(file) {
        Err(LogError::NotUlog) => text::read_lossy(file, MAX_FILE_BYTES).in_file(file)?,
        log => log.in_file(file)?.crash_text(),
    };
    let crashes = Crash::all_in(&report);
    if crashes.is_empty() {
        return Err(format!("{}: it holds no crash report", file.display()).into());
    }
    Ok(show(&crashes, elf.as_deref())?)
}

/// All that can be said without the ELF is printed even if that is refused.
pub fn show(crashes: &[Crash], elf: Option<&Path>) -> Result<(), ElfError> {
    let elf = elf.map(Elf::open).transpose();
    let mut decoded = Ok(());
    for (number, crash) in (1..).zip(crashes) {
        let (facts, result) = crash.facts(elf.as_ref().ok().and_then(Option::as_ref));
        terminal::print([format!("Crash {number} of {}", crashes.len())]);
        terminal::print(log::facts(&facts).iter().map(|line| format!("  {line}")));
        decoded = decoded.and(result);
    }
    elf.and(decoded)
}
