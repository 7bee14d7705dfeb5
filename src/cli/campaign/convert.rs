//! `fmubench campaign import` and `export`.

use std::path::{Path, PathBuf};

use super::files::ParseArgs;
use super::{refuse_to_replace, say};
use crate::campaign::cases::{CaseFile, Dialect, Format, Imported};
use crate::campaign::scenario::{self, ScenarioFile};
use crate::campaign::{Selection, counted};
use crate::host::file;
use crate::model::Exit;
use crate::text::{InputError, Locate, bail};

/// Add a file's cases to a SQLite library, or update them there by CaseID
#[derive(Debug, clap::Args)]
pub struct Import {
    /// RflySim's cases, in JSON or SQLite
    file: PathBuf,
    /// The library; it is created if it is missing
    library: PathBuf,
}

/// Write RflySim's cases as a scenario file, or as JSON
#[derive(Debug, clap::Args)]
pub struct Export {
    /// RflySim's cases, in JSON or SQLite
    file: PathBuf,
    /// The file to write: a scenario file if its name ends in .ron, and otherwise JSON
    out: PathBuf,
    /// The JSON dialect to write
    #[arg(long, value_enum, default_value = "current", ignore_case = true)]
    dialect: Dialect,
    /// Replace OUT if it exists
    #[arg(long)]
    force: bool,
    /// Put only these cases in a scenario file, such as 1,2
    #[arg(long, value_name = "IDS")]
    cases: Option<String>,
    #[command(flatten)]
    parsing: ParseArgs,
}

pub fn import(args: &Import) -> Result<Exit, InputError> {
    refuse_scenario(&args.file)?;
    let file = CaseFile::read(&args.file)?;
    let Imported { added, updated, is_legacy } = file.import_into(&args.library)?;
    say(format_args!("{}: {added} added, {updated} updated", args.library.display()));
    note_losses(&file, Format::Library, is_legacy);
    Ok(Exit::Passed)
}

pub fn export(args: &Export) -> Result<Exit, InputError> {
    refuse_scenario(&args.file)?;
    refuse_to_replace(&args.out, args.force)?;
    if args.out.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("ron")) {
        return export_scenarios(args);
    }
    if args.cases.is_some() {
        bail!("--cases is for a scenario file; JSON gets every case");
    }
    let file = CaseFile::read(&args.file)?;
    write(&args.out, &file.export(args.dialect))?;
    let count = counted(file.cases.len(), "case");
    let format = Format::Json(args.dialect);
    say(format_args!("{}: {count} in the {format}", args.out.display()));
    note_losses(&file, format, args.dialect == Dialect::Legacy);
    Ok(Exit::Passed)
}

fn export_scenarios(args: &Export) -> Result<Exit, InputError> {
    let selection = Selection { cases: args.cases.clone(), vehicles: None };
    for source in args.parsing.sources(std::slice::from_ref(&args.file), &[])? {
        source.account(&selection).iter().filter(|line| line.starts_with("warning")).for_each(say);
        let named = args.cases.as_ref().map(|_| source.rounds(&selection).in_file(&args.file));
        let named = named.transpose()?.map(|rounds| rounds.concat());
        let all = source.file.cases.iter();
        let cases: Vec<_> =
            all.filter(|it| named.as_ref().is_none_or(|ids| ids.contains(&it.id))).collect();
        write(&args.out, &scenario::export(&source, &cases, &cameras_path(args))?)?;
        for case in &cases {
            for warning in source.script(case)?.warnings {
                say(format_args!("warning: case {}: {warning}", case.id));
            }
        }
        say(format_args!("{}: {} as scenarios", args.out.display(), counted(cases.len(), "case")));
        say(
            "warning: a scenario file has no place for TEST_CASE, TestStatus, log columns, or labels other than FaultType",
        );
    }
    Ok(Exit::Passed)
}

/// From the new file to the `Config.json` beside the old one.
fn cameras_path(Export { file, out, .. }: &Export) -> String {
    let [beside_old, beside_new] =
        [file, out].map(|it| std::path::absolute(it.with_file_name("Config.json")).ok());
    let elsewhere = beside_old.filter(|it| Some(it) != beside_new.as_ref());
    elsewhere.map_or("Config.json".to_owned(), |path| path.display().to_string())
}

fn refuse_scenario(path: &Path) -> Result<(), InputError> {
    if ScenarioFile::is_one(path) {
        bail!("{}: it is a scenario file, which RflySim's formats cannot hold", path.display());
    }
    Ok(())
}

fn write(path: &Path, text: &str) -> Result<(), InputError> {
    file::replace(path, text).at("cannot write it").in_file(path)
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
