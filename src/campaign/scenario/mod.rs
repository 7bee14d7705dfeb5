//! Scenario files: cases in RON, with parameters, variables, steps and expectations.

mod export;
mod faults;
mod format;
mod numbers;
mod plan_file;
mod steps;
#[cfg(test)]
pub mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use self::export::export;
use self::format::{CaseEntry, FileEntry, StepEntry};
pub use self::numbers::Variables;
pub use self::plan_file::FlightPlan;
use super::fleet::NamedVehicle;
use super::vision::{self, Mounted};
use super::{counted, is_column_name};
use crate::text::{self, Document, InputError, Locate, bail, excerpt};

const MAX_NAME_CHARS: usize = 200;
const MAX_VARIABLES: usize = 16;

#[derive(Debug)]
pub struct ScenarioFile {
    pub path: PathBuf,
    pub cases: Vec<Scenario>,
    /// About the cameras.
    warnings: Vec<String>,
}

/// A case, with the files that it names.
#[derive(Debug)]
pub struct Scenario {
    pub name: String,
    /// `None` if the case leaves it to the command line.
    pub vehicle: Option<NamedVehicle>,
    pub cameras: Vec<Mounted>,
    entry: CaseEntry,
    plans: BTreeMap<String, Arc<FlightPlan>>,
}

impl ScenarioFile {
    /// RflySim's files are JSON or SQLite, and neither starts with a bracket or a comment.
    pub fn is_one(path: &Path) -> bool {
        let is_named_so = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("ron"));
        let starts_so = |document: Document| {
            let mut lines = document.lines().map(str::trim);
            lines
                .find(|it| !it.is_empty() && !it.starts_with("//"))
                .is_some_and(|it| it.starts_with('('))
        };
        is_named_so || path.is_file() && Document::read(path).is_ok_and(starts_so)
    }

    pub fn read(path: &Path) -> Result<Self, InputError> {
        let document = Document::read(path)?;
        let FileEntry { cameras, cases, .. } = document.parse()?;
        let folder = document.folder();
        let cameras = cameras.map(|name| vision::cameras(&beside(&folder, &name)));
        let cameras = cameras.transpose().at("cameras").in_file(path)?.unwrap_or_default();
        let mounted: Vec<_> = cameras.mounted.into_iter().filter(|it| it.vehicle == 1).collect();
        let mut names = BTreeSet::new();
        let read = |(entry, number): (CaseEntry, usize)| {
            let place = format!("case {number} (`{}`)", excerpt(&entry.name));
            let case = Scenario::new(entry, &folder, mounted.clone()).at(&place)?;
            if !names.insert(case.name.to_lowercase()) {
                bail!("{place}: an earlier case has the same name");
            }
            Ok(case)
        };
        let cases: Vec<_> =
            cases.into_iter().zip(1..).map(read).collect::<Result<_, _>>().in_file(path)?;
        if cases.is_empty() {
            return Err(document.error("it holds no cases"));
        }
        Ok(Self { path: path.to_owned(), cases, warnings: cameras.warnings })
    }

    /// How the file was understood.
    pub fn account(&self) -> Vec<String> {
        let count = counted(self.cases.len(), "case");
        let warnings = self.warnings.iter().map(|warning| format!("warning: cameras: {warning}"));
        [format!("{}: scenario file, {count}", self.path.display())]
            .into_iter()
            .chain(warnings)
            .collect()
    }
}

impl Scenario {
    fn new(entry: CaseEntry, folder: &Path, cameras: Vec<Mounted>) -> Result<Self, InputError> {
        let name = text::one_line(&entry.name);
        if !(1..=MAX_NAME_CHARS).contains(&name.chars().count()) {
            bail!("its name must have from 1 to {MAX_NAME_CHARS} characters");
        }
        if entry.variables.len() > MAX_VARIABLES {
            bail!("it has more than the limit of {MAX_VARIABLES} variables");
        }
        entry.variables.keys().try_for_each(|name| check_variable(name))?;
        let vehicle = entry.vehicle.as_deref().map(|name| vehicle(name, folder)).transpose()?;
        let mut plans = BTreeMap::new();
        for (step, number) in entry.steps.iter().zip(1..) {
            if let StepEntry::Mission { plan, .. } | StepEntry::Fence { plan } = step
                && !plans.contains_key(plan)
            {
                let read = FlightPlan::read(&beside(folder, plan));
                plans.insert(plan.clone(), Arc::new(read.at(format_args!("step {number}"))?));
            }
        }
        Ok(Self { name, vehicle, cameras, entry, plans })
    }

    /// With the values that they have unless they are varied.
    pub fn variables(&self) -> &Variables {
        &self.entry.variables
    }

    fn plan(&self, name: &str) -> Result<&Arc<FlightPlan>, InputError> {
        self.plans.get(name).ok_or_else(|| InputError::new(format_args!("{name} was not read")))
    }
}

/// A variable's name heads a column.
fn check_variable(name: &str) -> Result<(), InputError> {
    let is_word = name.starts_with(char::is_alphabetic)
        && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    if !is_word {
        bail!(
            "the variable `{}` must start with a letter, and have only letters, digits and _",
            excerpt(name)
        );
    }
    if is_column_name(name) {
        bail!("the results have a column `{name}` already; give the variable another name");
    }
    Ok(())
}

fn vehicle(name: &str, folder: &Path) -> Result<NamedVehicle, InputError> {
    if name.contains(['.', '/', '\\']) {
        NamedVehicle::read(&beside(folder, name))
    } else {
        NamedVehicle::built_in(name)
    }
}

/// The file may have been written on Windows.
fn beside(folder: &Path, name: &str) -> PathBuf {
    folder.join(name.trim().replace('\\', "/"))
}
