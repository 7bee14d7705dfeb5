//! `fmubench campaign import` and `export`.

use std::path::{Path, PathBuf};

use super::say;
use crate::campaign::cases::{CaseFile, Dialect, Format, Imported};
use crate::campaign::counted;
use crate::host::file;
use crate::model::Exit;
use crate::text::{InputError, Locate};

/// Adds a file's cases to a SQLite library, or updates them there by CaseID
#[derive(Debug, clap::Args)]
pub struct Import {
    /// A case file in any format
    file: PathBuf,
    /// The library; it is created if it is missing
    library: PathBuf,
}

/// Writes the cases of a library, or of another JSON file, as JSON
#[derive(Debug, clap::Args)]
pub struct Export {
    /// A case file in any format
    file: PathBuf,
    /// The JSON file to write
    out: PathBuf,
    /// The dialect to write
    #[arg(long, value_enum, default_value = "current", ignore_case = true)]
    dialect: Dialect,
    /// Replace OUT if it exists
    #[arg(long)]
    force: bool,
}

pub fn import(args: &Import) -> Result<Exit, InputError> {
    let file = CaseFile::read(&args.file)?;
    let Imported { added, updated, is_legacy } = file.import_into(&args.library)?;
    say(format_args!("{}: {added} added, {updated} updated", args.library.display()));
    note_losses(&file, Format::Library, is_legacy);
    Ok(Exit::Passed)
}

pub fn export(args: &Export) -> Result<Exit, InputError> {
    let file = CaseFile::read(&args.file)?;
    write(&args.out, &file.export(args.dialect), args.force).in_file(&args.out)?;
    let count = counted(file.cases.len(), "case");
    let format = Format::Json(args.dialect);
    say(format_args!("{}: {count} in the {format}", args.out.display()));
    note_losses(&file, format, args.dialect == Dialect::Legacy);
    Ok(Exit::Passed)
}

fn write(path: &Path, json: &str, replace: bool) -> Result<(), InputError> {
    if path.exists() && !replace {
        return Err(InputError::new("it exists; add --force to replace it"));
    }
    file::replace(path, json).at("cannot write it")
}

fn note_losses(file: &CaseFile, format: Format, is_legacy: bool) {
    for warning in &file.warnings {
        say(format_args!("warning: {}: {warning}", file.path.display()));
    }
    let lost = file.lost_in(format, is_legacy);
    if !lost.is_empty() {
        say(format_args!("warning: the {format} has no place for {}", lost.join(", ")));
    }
}
