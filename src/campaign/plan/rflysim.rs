//! RflySim's cases, dealt into rounds and given RflySim's folders.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::{Flight, MAX_FLIGHTS, PlanOptions, Round, SimMode, WriteBack};
use crate::campaign::cases::{Case, CaseId};
use crate::campaign::fleet::{Fleet, NamedVehicle};
use crate::campaign::scenario::Variables;
use crate::campaign::{CaseSource, FlightId};
use crate::text::{InputError, Locate, bail};

/// Round n is round n of each file, flown together. Then they all fly again with the next seed.
pub fn rounds(sources: &[CaseSource], options: &PlanOptions) -> Result<Vec<Round>, InputError> {
    let mut once: Vec<Vec<Flight>> = Vec::new();
    for_each_flight(sources, options, |flight| match once.get_mut(flight.id.round - 1) {
        Some(flights) => flights.push(flight),
        None => once.push(vec![flight]),
    })?;
    let seeds = options.seeds().count();
    if seeds > 1 && once.len().saturating_mul(seeds) > MAX_FLIGHTS {
        bail!("--seeds makes more than the limit of {MAX_FLIGHTS} rounds");
    }
    let mut rounds = Vec::new();
    let mut taken = BTreeSet::new();
    for (seed, flights) in options.seeds().flat_map(|seed| once.iter().map(move |it| (seed, it))) {
        let number = rounds.len() + 1;
        let seated = flights.iter().zip(1..).map(|(flight, vehicle)| Flight {
            id: FlightId { round: number, vehicle },
            name: flight.name.clone() + &options.tag(&Variables::new(), seed),
            seed,
            ..flight.clone()
        });
        let mut round = Round { number, flights: seated.collect() };
        round.assign_folders(options.sim_mode, sources.len() > 1, &mut taken);
        rounds.push(round);
    }
    Ok(rounds)
}

/// File by file and round by round, with each file's vehicles counted from 1.
pub fn for_each_flight(
    sources: &[CaseSource],
    options: &PlanOptions,
    mut take: impl FnMut(Flight),
) -> Result<(), InputError> {
    if let Some(varied) = options.varied.first() {
        bail!(
            "--vary {}: RflySim's cases have no variables; `campaign export FILE NEW.ron` makes a scenario of them",
            varied.name
        );
    }
    let mut frames = Vec::new();
    let mut fleet = Fleet::read(&options.vehicle_files)?;
    for source in sources {
        let path = &source.file.path;
        let frame = source.parsing.frame;
        if frames.contains(&frame) {
            bail!("two files are for a {frame}; give one file, and one --frame, for each airframe");
        }
        frames.push(frame);
        let vehicle = fleet.take(frame)?;
        let cases: BTreeMap<_, _> = source.file.cases.iter().map(|c| (c.id, c)).collect();
        for (ids, round) in source.rounds(&options.selection).in_file(path)?.iter().zip(1..) {
            for (case, seat) in ids.iter().filter_map(|id| cases.get(id)).zip(1..) {
                let id = FlightId { round, vehicle: seat };
                take(flight(id, source, case, vehicle.clone(), options).in_file(path)?);
            }
        }
    }
    fleet.all_used()
}

fn flight(
    id: FlightId,
    source: &CaseSource,
    case: &Case,
    vehicle: NamedVehicle,
    options: &PlanOptions,
) -> Result<Flight, InputError> {
    let script = source.script(case)?;
    let seat = id.vehicle;
    let own = source.cameras.mounted.iter().filter(|camera| camera.vehicle == seat);
    let cameras: Vec<_> = own.copied().collect();
    if cameras.is_empty() && script.needs_camera() {
        bail!("case {}: it has a camera fault, but no camera has TargetCopter {seat}", case.id);
    }
    let file = &source.file;
    let flight = Flight {
        id,
        name: format!("case {}", case.id),
        key: case.id.to_string(),
        write_back: Some(WriteBack { path: file.path.clone(), format: file.format }),
        log_choice: file.log_choice(case),
        case: case.clone(),
        script,
        frame: source.parsing.frame,
        vehicle,
        cameras,
        seed: options.seed,
        variables: Variables::new(),
        folder: PathBuf::new(),
    };
    flight.under(options).at(format_args!("case {}", case.id))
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
