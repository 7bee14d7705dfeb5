//! The flags that say how case files are read, and which of their cases fly.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use crate::campaign::fleet::Fleet;
use crate::campaign::flight::parameters;
use crate::campaign::plan::grid;
use crate::campaign::scenario::ScenarioFile;
use crate::campaign::script::{Layout, Numbering, ParseOptions, Units, VehicleType};
use crate::campaign::{CaseSource, PlanOptions, Selection, Sources, counted};
use crate::text::{InputError, bail};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "What an RflySim file cannot say")]
pub struct ParseArgs {
    /// The airframe, which decides what steps and faults mean; one for each file [default: quadcopter]
    #[arg(long, value_enum, value_delimiter = ',', ignore_case = true)]
    frame: Vec<VehicleType>,
    /// The numbering of the fault IDs
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    numbering: Numbering,
    /// The layout of a fault's parameters [default: what their count implies]
    #[arg(long, value_enum, ignore_case = true)]
    layout: Option<Layout>,
    /// The units of wind and GPS faults
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    units: Units,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "What flies")]
pub struct CaseArgs {
    /// Take only these cases: a scenario's by name or number, or a TEST_CASE such as 1,2 or "1,2;1,3"
    #[arg(long, value_name = "TEST_CASE")]
    cases: Option<String>,
    /// How many vehicles of each airframe fly in a round of RflySim's cases
    #[arg(long, value_name = "N")]
    vehicles: Option<NonZeroUsize>,
    /// A vehicle in RON, to fly in place of the built-in one of its airframe; may be repeated
    #[arg(long = "vehicle-file", value_name = "RON")]
    vehicle_files: Vec<PathBuf>,
    /// Set a PX4 parameter in every case, in place of the case's own value; may be repeated
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = parameter)]
    parameters: Vec<(String, f64)>,
    #[command(flatten)]
    parsing: ParseArgs,
}

fn parameter(typed: &str) -> Result<(String, f64), InputError> {
    let (name, value) = grid::setting(typed)?;
    let (name, value) = (name.to_uppercase(), grid::number(value)?);
    parameters::check(&name, value).map(|()| (name, value))
}

impl CaseArgs {
    pub fn options(&self) -> PlanOptions {
        PlanOptions {
            selection: Selection { cases: self.cases.clone(), vehicles: self.vehicles },
            vehicle_files: self.vehicle_files.clone(),
            parameters: self.parameters.iter().cloned().collect(),
            ..PlanOptions::default()
        }
    }

    pub fn sources(&self, files: &[PathBuf]) -> Result<Sources, InputError> {
        let scenarios = files.iter().filter(|path| ScenarioFile::is_one(path)).count();
        if scenarios == 0 {
            return self.parsing.sources(files, &self.vehicle_files).map(Sources::RflySim);
        }
        if scenarios < files.len() {
            bail!("scenario files and RflySim's files cannot fly in one campaign");
        }
        let ParseArgs { frame, numbering, layout, units } = &self.parsing;
        if !frame.is_empty() || layout.is_some() || (*numbering, *units) != Default::default() {
            bail!(
                "--frame, --numbering, --layout and --units are for RflySim's files; a scenario says these itself"
            );
        }
        files
            .iter()
            .map(|path| ScenarioFile::read(path))
            .collect::<Result<_, _>>()
            .map(Sources::Scenarios)
    }
}

impl ParseArgs {
    pub fn sources(
        &self,
        files: &[PathBuf],
        vehicle_files: &[PathBuf],
    ) -> Result<Vec<CaseSource>, InputError> {
        let frames = match self.frame.as_slice() {
            [] => vec![VehicleType::default(); files.len()],
            [frame] => vec![*frame; files.len()],
            frames if frames.len() == files.len() => frames.to_vec(),
            frames => {
                bail!("--frame has {} values for {}", frames.len(), counted(files.len(), "file"))
            }
        };
        let Self { numbering, layout, units, .. } = *self;
        let rotors =
            Some(Fleet::read(vehicle_files)?.take(VehicleType::Quadcopter)?.vehicle.motors());
        let read = |(path, frame): (&PathBuf, _)| {
            CaseSource::read(path, ParseOptions { frame, numbering, layout, units, rotors })
        };
        files.iter().zip(frames).map(read).collect()
    }
}
