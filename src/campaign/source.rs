//! A case file together with how it is to be read.

use std::num::NonZeroUsize;
use std::path::Path;

use super::cases::{self, Case, CaseFile, CaseId};
use super::scenario::ScenarioFile;
use super::script::{ParseOptions, Script, VehicleType};
use super::vision::{self, Cameras, Mounted};
use crate::text::{InputError, Locate, excerpt};

/// The files of one campaign.
#[derive(Debug)]
pub enum Sources {
    RflySim(Vec<CaseSource>),
    Scenarios(Vec<ScenarioFile>),
}

impl Sources {
    /// How they were understood.
    pub fn account(&self, selection: &Selection) -> Vec<String> {
        match self {
            Self::RflySim(sources) => sources.iter().flat_map(|it| it.account(selection)).collect(),
            Self::Scenarios(files) => files.iter().flat_map(ScenarioFile::account).collect(),
        }
    }
}

#[derive(Debug)]
pub struct CaseSource {
    pub file: CaseFile,
    pub parsing: ParseOptions,
    /// From the `Config.json` beside the file, if its `VISION` is on.
    pub cameras: Cameras,
}

/// What the command line says about which cases fly.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Takes the place of the file's `TEST_CASE`.
    pub cases: Option<String>,
    pub vehicles: Option<NonZeroUsize>,
}

impl CaseSource {
    pub fn read(path: &Path, parsing: ParseOptions) -> Result<Self, InputError> {
        let file = CaseFile::read(path)?;
        let cameras = if file.vision {
            vision::cameras(&path.with_file_name("Config.json")).at("VISION is on").in_file(path)?
        } else {
            Cameras::default()
        };
        Ok(Self { file, parsing, cameras })
    }

    pub fn script(&self, case: &Case) -> Result<Script, InputError> {
        Script::read(case, self.parsing, self.file.vision).at(format_args!("case {}", case.id))
    }

    pub fn rounds(&self, selection: &Selection) -> Result<Vec<Vec<CaseId>>, InputError> {
        let known: Vec<_> = self.file.cases.iter().map(|case| case.id).collect();
        let text = self.selected(selection);
        cases::rounds(text, &known, selection.vehicles)
            .at(format_args!("TEST_CASE `{}`", excerpt(text)))
    }

    /// How the file and its selection were understood, and where that may not be what was meant.
    pub fn account(&self, selection: &Selection) -> Vec<String> {
        let Self { file, parsing, cameras } = self;
        let count = file.cases.len();
        let vision = if file.vision { "on" } else { "off" };
        let mut lines = vec![
            format!("{}: {}, {}", file.path.display(), file.format, counted(count, "case")),
            format!("Reading: {parsing}; vision {vision}"),
        ];
        let mut warnings = file.warnings.clone();
        warnings.extend(cameras.warnings.iter().map(|warning| format!("Config.json: {warning}")));
        if let Ok(rounds) = self.rounds(selection) {
            let text = self.selected(selection);
            lines.push(format!("TEST_CASE `{}`: {}", excerpt(text), in_words(&rounds)));
            let seats = rounds.iter().map(Vec::len).max().unwrap_or_default();
            let unseated = cameras.mounted.iter().filter(|camera| camera.vehicle > seats);
            warnings.extend(unseated.map(|Mounted { id, vehicle, .. }| {
                format!("Config.json: camera {id} films nothing, since no round has its TargetCopter {vehicle}")
            }));
            let singles = rounds.len() > 1 && rounds.iter().all(|round| round.len() == 1);
            if singles && selection.vehicles.is_none() && text.contains(';') {
                let count = rounds.len();
                warnings.push(format!(
                    "RflySim's runner flies this TEST_CASE as one round; for that, add --vehicles {count}"
                ));
            }
        }
        let name = file.path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        match parsing.frame {
            VehicleType::Quadcopter if name.replace(['-', '_'], "").contains("fixedwing") => {
                warnings.push(
                    "the file's name says fixed-wing; for that, add --frame fixedwing".into(),
                );
            }
            VehicleType::Fixedwing if name.contains("quad") => {
                warnings.push("the file's name says quadcopter, but --frame says fixedwing".into());
            }
            _ => {}
        }
        lines.extend(warnings.iter().map(|warning| format!("warning: {warning}")));
        lines
    }

    fn selected<'a>(&'a self, selection: &'a Selection) -> &'a str {
        selection.cases.as_deref().or(self.file.selection.as_deref()).unwrap_or("All")
    }
}

/// "1 case" or "2 cases".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn in_words(rounds: &[Vec<CaseId>]) -> String {
    const SHOWN: usize = 8;
    let vehicles = rounds.iter().map(Vec::len).max().unwrap_or_default();
    let together = |round: &Vec<CaseId>| {
        round.iter().take(SHOWN).map(ToString::to_string).collect::<Vec<_>>().join(" with ")
    };
    let mut order: Vec<_> = rounds.iter().take(SHOWN).map(together).collect();
    if rounds.len() > SHOWN {
        order.push("…".into());
    }
    let rounds = counted(rounds.len(), "round");
    let vehicles = counted(vehicles, "vehicle");
    format!("{rounds} of {vehicles} ({})", order.join(", then "))
}
