//! What a run will fly: rounds of flights, each with its vehicle and its folder.

pub mod grid;
mod rflysim;
mod scenarios;
pub mod search;
#[cfg(test)]
pub mod tests;

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use self::grid::Varied;
use self::search::Search;
use super::assess::Scoring;
use super::cases::{Case, Format, LogChoice};
use super::fleet::NamedVehicle;
use super::flight::CaseRun;
use super::flight::parameters::Parameters;
use super::scenario::Variables;
use super::script::{Script, VehicleType};
use super::vision::Mounted;
use super::{CaseSource, FlightId, Selection, Sources, hitl};
use crate::plant::{SensorCounts, Vehicle};
use crate::text::{InputError, bail};

/// In a grid.
const MAX_FLIGHTS: usize = 10_000;

#[derive(Clone, Debug, Default)]
pub struct PlanOptions {
    pub selection: Selection,
    pub sim_mode: SimMode,
    pub shard: Option<Shard>,
    /// Descriptions that take the place of the built-in vehicle of their airframe.
    pub vehicle_files: Vec<PathBuf>,
    /// They take the place of every case's own.
    pub parameters: Parameters,
    pub varied: Vec<Varied>,
    pub scoring: Scoring,
    /// The first one.
    pub seed: u64,
    pub seeds: Option<NonZeroU16>,
    pub vision_rate_hz: f64,
}

/// Where the autopilot runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum SimMode {
    #[default]
    Sitl,
    Hitl,
}

/// Every `count`th round, starting from round `number`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    number: usize,
    count: usize,
}

#[derive(Clone, Debug)]
pub struct CampaignPlan {
    pub rounds: Vec<Round>,
    pub sim_mode: SimMode,
    pub scoring: Scoring,
    pub seed: u64,
    /// With one, only the rounds that it asks for are flown.
    pub search: Option<Search>,
}

/// Flights that start and end together.
#[derive(Clone, Debug)]
pub struct Round {
    /// From 1, and the same in every shard.
    pub number: usize,
    pub flights: Vec<Flight>,
}

#[derive(Clone, Debug)]
pub struct Flight {
    pub id: FlightId,
    /// Such as "case 3" or "a weak motor (k=0.5)". No other flight of the plan has it.
    pub name: String,
    /// Its case's ID or name.
    pub key: String,
    pub write_back: Option<WriteBack>,
    pub log_choice: Option<LogChoice>,
    pub case: Case,
    pub script: Script,
    pub frame: VehicleType,
    pub vehicle: NamedVehicle,
    pub cameras: Vec<Mounted>,
    pub seed: u64,
    pub variables: Variables,
    /// Within the run's folder.
    pub folder: PathBuf,
}

/// The RflySim file that is told when a case has been flown.
#[derive(Clone, Debug)]
pub struct WriteBack {
    pub path: PathBuf,
    pub format: Format,
}

impl CampaignPlan {
    pub fn new(sources: &Sources, options: PlanOptions) -> Result<Self, InputError> {
        let mut rounds = match sources {
            Sources::RflySim(sources) => rflysim::rounds(sources, &options)?,
            Sources::Scenarios(files) => scenarios::rounds(files, &options)?,
        };
        tell_apart(&mut rounds);
        if let Some(Shard { number, count }) = options.shard {
            rounds.retain(|round| (round.number - 1) % count == number - 1);
        }
        let PlanOptions { sim_mode, scoring, seed, .. } = options;
        Ok(Self { rounds, sim_mode, scoring, seed, search: None })
    }

    /// A plan with every value that the search may come to, for the one case that has its variable.
    pub fn of_search(
        sources: &Sources,
        options: PlanOptions,
        search: Search,
    ) -> Result<Self, InputError> {
        let name = &search.varied.name;
        let mut plan =
            Self::new(sources, PlanOptions { varied: vec![search.varied.clone()], ..options })?;
        plan.rounds.retain(|round| round.flights.iter().all(|it| it.variables.contains_key(name)));
        let mut cases: Vec<_> = plan.flights().map(|flight| flight.case.id).collect();
        cases.dedup();
        if cases.len() > 1 {
            bail!("the cases {cases:?} all have the variable {name}; choose one with --cases");
        }
        Ok(Self { search: Some(search), ..plan })
    }

    /// Refuses what `new` would, and holds one flight at a time.
    pub fn check(sources: &[CaseSource], options: &PlanOptions) -> Result<(), InputError> {
        rflysim::for_each_flight(sources, options, drop)
    }

    pub fn flights(&self) -> impl Iterator<Item = &Flight> {
        self.rounds.iter().flat_map(|round| &round.flights)
    }

    /// Differs between plans that would not give the same results. Labels and statuses are left out.
    pub fn fingerprint(&self) -> String {
        let mut digest = Sha256::new_with_prefix(format!("{:?}", (self.seed, &self.scoring)));
        for Flight { id, script, vehicle, cameras, folder, seed, variables, .. } in self.flights() {
            digest.update(format!("{:?}", (id, &script.steps, &vehicle.vehicle, cameras, folder)));
            // Stored campaigns had none of these, so they count only where they are used.
            let Script { expectations, parameters, sensors, .. } = script;
            let is_plain = expectations.is_empty() && parameters.is_empty() && variables.is_empty();
            if !is_plain || *sensors != SensorCounts::default() || *seed != self.seed {
                digest
                    .update(format!("{:?}", (expectations, parameters, sensors, variables, seed)));
            }
        }
        hex::encode(digest.finalize())
    }
}

impl PlanOptions {
    pub fn seeds(&self) -> impl Iterator<Item = u64> {
        (0..self.seeds.map_or(1, NonZeroU16::get)).map(|more| self.seed.wrapping_add(more.into()))
    }

    /// What follows a case's name to say where on the grid it flies, such as " (k=0.5, seed 2)".
    fn tag(&self, variables: &Variables, seed: u64) -> String {
        let varied = self.varied.iter().filter_map(|it| variables.get_key_value(&it.name));
        let seed = self.seeds.map(|_| format!("seed {seed}"));
        let parts: Vec<_> =
            varied.map(|(name, value)| format!("{name}={value}")).chain(seed).collect();
        if parts.is_empty() { String::new() } else { format!(" ({})", parts.join(", ")) }
    }
}

impl Flight {
    pub fn case_run(&self) -> CaseRun {
        CaseRun::new(self.script.clone(), Vehicle::clone(&self.vehicle.vehicle), self.seed)
    }

    /// With what the command line says about every flight.
    fn under(mut self, options: &PlanOptions) -> Result<Self, InputError> {
        self.script.parameters.extend(options.parameters.clone());
        for camera in &mut self.cameras {
            *camera = camera.no_faster_than(options.vision_rate_hz);
        }
        if options.sim_mode == SimMode::Hitl {
            hitl::admit(&self.script, &self.vehicle.vehicle)?;
        }
        Ok(self)
    }
}

fn tell_apart(rounds: &mut [Round]) {
    let mut uses = BTreeMap::<String, usize>::new();
    for flight in rounds.iter().flat_map(|round| &round.flights) {
        *uses.entry(flight.name.clone()).or_default() += 1;
    }
    for Flight { id, name, .. } in rounds.iter_mut().flat_map(|round| &mut round.flights) {
        if uses.get(name) > Some(&1) {
            *name = format!("{name} (round {}, vehicle {})", id.round, id.vehicle);
        }
    }
}

impl FromStr for Shard {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        match text.split_once('/').map(|(k, n)| (k.trim().parse(), n.trim().parse())) {
            Some((Ok(number), Ok(count))) if (1..=count).contains(&number) => {
                Ok(Self { number, count })
            }
            _ => bail!("a shard is K/N with K from 1 to N, such as 2/4"),
        }
    }
}

impl Display for SimMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Sitl => "SITL",
            Self::Hitl => "HITL",
        })
    }
}
