//! `fmubench campaign check`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::files::CaseArgs;
use super::say;
use crate::campaign::cases::{Case, Labels};
use crate::campaign::fleet::Fleet;
use crate::campaign::flight::Injections;
use crate::campaign::script::Script;
use crate::campaign::{CampaignPlan, CaseSource, PlanOptions, Selection, Sources, counted};
use crate::model::Exit;
use crate::plant::Vehicle;
use crate::text::{self, InputError, Locate};

/// Explain each case in words, and fly nothing
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Case files: scenarios in RON, or RflySim's JSON or SQLite
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    cases: CaseArgs,
}

pub fn run(args: &Args) -> Result<Exit, InputError> {
    let options = args.cases.options();
    match args.cases.sources(&args.files)? {
        Sources::RflySim(sources) => check_rflysims(&sources, &options)?,
        scenarios @ Sources::Scenarios(_) => check_scenarios(&scenarios, options)?,
    }
    Ok(Exit::Passed)
}

fn check_scenarios(sources: &Sources, options: PlanOptions) -> Result<(), InputError> {
    sources.account(&options.selection).iter().for_each(say);
    let plan = CampaignPlan::new(sources, options)?;
    for flight in plan.flights() {
        say(format_args!("\nCase {}: {} ({})", flight.case.id, flight.key, flight.vehicle.name));
        for (name, value) in &flight.variables {
            say(format_args!("  variable {name} = {value}"));
        }
        list(&flight.script, &flight.vehicle.vehicle);
    }
    let count = plan.rounds.len();
    say(format_args!("\n{count} of {} can be flown.", counted(count, "case")));
    Ok(())
}

fn check_rflysims(sources: &[CaseSource], options: &PlanOptions) -> Result<(), InputError> {
    let mut fleet = Fleet::read(&options.vehicle_files)?;
    let mut refusals = Vec::new();
    for source in sources {
        let vehicle = fleet.take(source.parsing.frame)?.vehicle;
        refusals.extend(explain(source, &vehicle, &options.selection)?);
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
    CampaignPlan::check(sources, options)
}

/// Goes through the whole file, unless `--cases` names some.
fn explain(
    source: &CaseSource,
    vehicle: &Vehicle,
    selection: &Selection,
) -> Result<Vec<InputError>, InputError> {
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
            Ok(script) => list(&script, vehicle),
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

fn list(script: &Script, vehicle: &Vehicle) {
    for (name, value) in &script.parameters {
        say(format_args!("  parameter {name} = {value}"));
    }
    for (step, number) in script.steps.iter().zip(1..) {
        say(format_args!("{number:4}. {step}"));
    }
    for expectation in &script.expectations {
        say(format_args!("  expect {expectation}"));
    }
    for warning in script.warnings.iter().chain(&Injections::foresee(script, vehicle)) {
        say(format_args!("  warning: {warning}"));
    }
}
