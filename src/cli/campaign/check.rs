//! `fmubench campaign check`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::files::ParseArgs;
use super::say;
use crate::campaign::cases::{Case, Labels};
use crate::campaign::script::Script;
use crate::campaign::{CampaignPlan, CaseSource, PlanOptions, Selection, counted};
use crate::model::Exit;
use crate::text::{self, InputError, Locate};

/// Explains each case in words, and flies nothing
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Case files: JSON in any of the three dialects, or a SQLite library
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    parsing: ParseArgs,
}

pub fn run(args: &Args) -> Result<Exit, InputError> {
    let selection = args.parsing.selection();
    let sources = args.parsing.sources(&args.files)?;
    let mut refusals = Vec::new();
    for source in &sources {
        refusals.extend(explain(source, &selection)?);
    }
    match refusals.as_slice() {
        [] => {}
        [only] => return Err(only.clone()),
        [first, rest @ ..] => {
            let more = counted(rest.len(), "more case");
            return Err(InputError::new(format_args!("{first} (and {more}, as listed)")));
        }
    }
    // What is left to go wrong is in the vehicles, the cameras and the mix of files.
    let vehicle_files = args.parsing.vehicle_files.clone();
    CampaignPlan::check(
        &sources,
        &PlanOptions { selection, vehicle_files, ..PlanOptions::default() },
    )?;
    Ok(Exit::Passed)
}

/// Goes through the whole file, unless `--cases` names some.
fn explain(source: &CaseSource, selection: &Selection) -> Result<Vec<InputError>, InputError> {
    source.account(selection).iter().for_each(say);
    let named =
        selection.cases.as_ref().map(|_| source.rounds(selection).in_file(&source.file.path));
    let named = named.transpose()?.map(|rounds| BTreeSet::from_iter(rounds.concat()));
    let cases = source.file.cases.iter();
    let mut count = 0;
    let mut refusals = Vec::new();
    for case in cases.filter(|case| named.as_ref().is_none_or(|ids| ids.contains(&case.id))) {
        count += 1;
        say(format_args!("\n{}", heading(case)));
        match source.script(case) {
            Ok(script) => list(&script),
            Err(refusal) => {
                say(format_args!("  refused: {refusal}"));
                refusals.extend(Err::<(), _>(refusal).in_file(&source.file.path).err());
            }
        }
    }
    say(format_args!("\n{} of {} can be flown.", count - refusals.len(), counted(count, "case")));
    Ok(refusals)
}

fn heading(case: &Case) -> String {
    let Labels { subsystem, component, fault_type, .. } = &case.labels;
    let labels = [subsystem, component, fault_type].map(|label| text::one_line(label));
    match labels.into_iter().filter(|label| !label.is_empty()).collect::<Vec<_>>().as_slice() {
        [] => format!("Case {}", case.id),
        labels => format!("Case {}: {}", case.id, labels.join(", ")),
    }
}

fn list(script: &Script) {
    for (step, number) in script.steps.iter().zip(1..) {
        say(format_args!("{number:4}. {step}"));
    }
    for warning in &script.warnings {
        say(format_args!("  warning: {warning}"));
    }
}
