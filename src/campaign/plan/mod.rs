//! What a run will fly: rounds of flights, each with its vehicle and its folder.

#[cfg(test)]
pub mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::assess::Scoring;
use super::cases::{Case, CaseId, Format};
use super::fleet::Fleet;
use super::script::{Script, Step, VehicleType};
use super::vision::Mounted;
use super::{CaseSource, FlightId, Selection};
use crate::plant::Vehicle;
use crate::text::{InputError, Locate, bail};

#[derive(Clone, Debug, Default)]
pub struct PlanOptions {
    pub selection: Selection,
    pub sim_mode: SimMode,
    pub shard: Option<Shard>,
    /// Descriptions that take the place of the built-in vehicle of their airframe.
    pub vehicle_files: Vec<PathBuf>,
    pub scoring: Scoring,
    pub seed: u64,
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
    /// "case 3", with its round and vehicle where the plan flies several cases of that ID.
    pub name: String,
    pub file: PathBuf,
    pub format: Format,
    pub case: Case,
    pub script: Script,
    pub frame: VehicleType,
    pub vehicle: Arc<Vehicle>,
    pub cameras: Vec<Mounted>,
    /// Within the run's folder.
    pub folder: PathBuf,
}

impl CampaignPlan {
    /// Round n of the plan is round n of each file, flown together.
    pub fn new(sources: &[CaseSource], options: PlanOptions) -> Result<Self, InputError> {
        let mut rounds: Vec<Round> = Vec::new();
        for_each_flight(sources, &options, |mut flight| {
            match rounds.get_mut(flight.id.round - 1) {
                Some(round) => {
                    flight.id.vehicle = round.flights.len() + 1;
                    round.flights.push(flight);
                }
                None => rounds.push(Round { number: flight.id.round, flights: vec![flight] }),
            }
        })?;
        let mut taken = BTreeSet::new();
        for round in &mut rounds {
            round.assign_folders(options.sim_mode, sources.len() > 1, &mut taken);
        }
        tell_apart(&mut rounds);
        if let Some(Shard { number, count }) = options.shard {
            rounds.retain(|round| (round.number - 1) % count == number - 1);
        }
        Ok(Self {
            rounds,
            sim_mode: options.sim_mode,
            scoring: options.scoring,
            seed: options.seed,
        })
    }

    /// Refuses what `new` would, and holds one flight at a time.
    pub fn check(sources: &[CaseSource], options: &PlanOptions) -> Result<(), InputError> {
        for_each_flight(sources, options, drop)
    }

    pub fn flights(&self) -> impl Iterator<Item = &Flight> {
        self.rounds.iter().flat_map(|round| &round.flights)
    }

    /// Differs between plans that would not give the same results. Labels and statuses are left out.
    pub fn fingerprint(&self) -> String {
        let mut digest = Sha256::new_with_prefix(format!("{:?}", (self.seed, &self.scoring)));
        for Flight { id, script, vehicle, cameras, folder, .. } in self.flights() {
            digest.update(format!("{:?}", (id, &script.steps, vehicle, cameras, folder)));
        }
        hex::encode(digest.finalize())
    }
}

/// File by file and round by round, with each file's vehicles counted from 1.
fn for_each_flight(
    sources: &[CaseSource],
    options: &PlanOptions,
    mut take: impl FnMut(Flight),
) -> Result<(), InputError> {
    let mut frames = Vec::new();
    let mut fleet = Fleet::read(&options.vehicle_files)?;
    for source in sources {
        let path = &source.file.path;
        let frame = source.parsing.frame;
        if frames.contains(&frame) {
            bail!("two files are for a {frame}; give one file, and one --frame, for each airframe");
        }
        frames.push(frame);
        let vehicle = Arc::new(fleet.take(frame)?);
        let cases: BTreeMap<_, _> = source.file.cases.iter().map(|c| (c.id, c)).collect();
        for (ids, round) in source.rounds(&options.selection).in_file(path)?.iter().zip(1..) {
            for (case, seat) in ids.iter().filter_map(|id| cases.get(id)).zip(1..) {
                let id = FlightId { round, vehicle: seat };
                take(Flight::new(id, source, case, vehicle.clone(), options).in_file(path)?);
            }
        }
    }
    fleet.all_used()
}

impl Flight {
    pub fn is_told_to_fly(&self) -> bool {
        self.script.steps.iter().any(Step::leads_up)
    }

    fn new(
        id: FlightId,
        source: &CaseSource,
        case: &Case,
        vehicle: Arc<Vehicle>,
        options: &PlanOptions,
    ) -> Result<Self, InputError> {
        let script = source.script(case)?;
        let seat = id.vehicle;
        let own = source.cameras.mounted.iter().filter(|camera| camera.vehicle == seat);
        let cameras: Vec<_> = own.map(|own| own.no_faster_than(options.vision_rate_hz)).collect();
        if cameras.is_empty() && script.needs_camera() {
            bail!("case {}: it has a camera fault, but no camera has TargetCopter {seat}", case.id);
        }
        if options.sim_mode == SimMode::Hitl && vehicle.px4.hitl_airframe.is_none() {
            bail!("case {}: its vehicle has no hitl_airframe, so fly it with --px4", case.id);
        }
        Ok(Self {
            id,
            name: format!("case {}", case.id),
            file: source.file.path.clone(),
            format: source.file.format,
            case: case.clone(),
            script,
            frame: source.parsing.frame,
            vehicle,
            cameras,
            folder: PathBuf::new(),
        })
    }
}

impl Round {
    /// RflySim's layout, except that a repeated round does not replace the first one's data.
    fn assign_folders(&mut self, sim_mode: SimMode, mixed: bool, taken: &mut BTreeSet<String>) {
        let ids: Vec<CaseId> = self.flights.iter().map(|flight| flight.case.id).collect();
        let mut name = ids.iter().fold("TestCase".to_owned(), |name, id| format!("{name}_{id}"));
        if !taken.insert(name.clone()) {
            name = format!("{name}-round{}", self.number);
        }
        let mut fleets: Vec<_> = self.flights.chunk_by_mut(|a, b| a.frame == b.frame).collect();
        let several = fleets.iter().any(|fleet| fleet.len() > 1);
        let instances = if several { "mInstance" } else { "sInstance" };
        for (flight, seat) in fleets.iter_mut().flat_map(|fleet| fleet.iter_mut().zip(1..)) {
            let frame = flight.frame.to_string();
            let parts = if mixed {
                ["multi", instances, &name, &frame]
            } else {
                ["single", instances, &frame, &name]
            };
            flight.folder = ["data", &sim_mode.to_string()].iter().chain(&parts).collect();
            if several {
                flight.folder.push(format!("mav{seat}"));
            }
        }
    }
}

fn tell_apart(rounds: &mut [Round]) {
    let mut uses = BTreeMap::<CaseId, usize>::new();
    for flight in rounds.iter().flat_map(|round| &round.flights) {
        *uses.entry(flight.case.id).or_default() += 1;
    }
    for Flight { id, name, case, .. } in rounds.iter_mut().flat_map(|round| &mut round.flights) {
        if uses.get(&case.id) > Some(&1) {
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
