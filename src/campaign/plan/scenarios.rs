//! A scenario's cases, each flown at every point of the grid.

use std::path::PathBuf;

use super::{Flight, MAX_FLIGHTS, PlanOptions, Round, grid};
use crate::campaign::FlightId;
use crate::campaign::cases::{Case, CaseId};
use crate::campaign::fleet::NamedVehicle;
use crate::campaign::scenario::{Scenario, ScenarioFile, Variables};
use crate::campaign::script::VehicleType;
use crate::plant::VehicleKind;
use crate::text::{self, InputError, Locate, bail, excerpt};

const MAX_FOLDER_CHARS: usize = 40;

/// A case with its file, and its number among the cases of all the files.
type Listed<'a> = (CaseId, (&'a ScenarioFile, &'a Scenario));

pub fn rounds(files: &[ScenarioFile], options: &PlanOptions) -> Result<Vec<Round>, InputError> {
    let cases = selected(files, options)?;
    let usual = usual_vehicle(&cases, options)?;
    for varied in &options.varied {
        if !cases.iter().any(|(_, (_, case))| case.variables().contains_key(&varied.name)) {
            bail!("--vary: no case has a variable `{}`", excerpt(&varied.name));
        }
    }
    let mut rounds = Vec::new();
    for (id, (file, case)) in cases {
        for variables in grid::points(case.variables(), &options.varied)? {
            let vehicle = case.vehicle.as_ref().unwrap_or(&usual);
            let place = format!("case {id} (`{}`)", excerpt(&case.name));
            let flight =
                flight(id, case, vehicle, variables, options).at(place).in_file(&file.path)?;
            for seed in options.seeds() {
                let number = rounds.len() + 1;
                if number > MAX_FLIGHTS {
                    bail!("the grid has more than the limit of {MAX_FLIGHTS} flights");
                }
                let words = text::file_name(&case.name.replace('/', "_"));
                let folder = format!("{number}_{words:.MAX_FOLDER_CHARS$}");
                let flight = Flight {
                    id: FlightId { round: number, vehicle: 1 },
                    name: case.name.clone() + &options.tag(&flight.variables, seed),
                    seed,
                    folder: ["data", &options.sim_mode.to_string(), "scenarios", &folder]
                        .iter()
                        .collect(),
                    ..flight.clone()
                };
                rounds.push(Round { number, flights: vec![flight] });
            }
        }
    }
    Ok(rounds)
}

/// `--cases` has names or numbers, parted by commas. A name may have commas of its own.
fn selected<'a>(
    files: &'a [ScenarioFile],
    options: &PlanOptions,
) -> Result<Vec<Listed<'a>>, InputError> {
    if options.selection.vehicles.is_some_and(|count| count.get() > 1) {
        bail!("a scenario flies one vehicle; leave out --vehicles");
    }
    let cases = files.iter().flat_map(|file| file.cases.iter().map(move |case| (file, case)));
    let all: Vec<Listed<'_>> = (1..).zip(cases).collect();
    let find = |typed: &str| {
        let typed = text::one_line(typed).to_lowercase();
        let named = all.iter().find(|(_, (_, case))| case.name.to_lowercase() == typed);
        named.or_else(|| all.iter().find(|(id, _)| id.to_string() == typed)).copied()
    };
    let Some(wanted) = options.selection.cases.as_deref() else { return Ok(all) };
    if let Some(only) = find(wanted) {
        return Ok(vec![only]);
    }
    if wanted.trim().eq_ignore_ascii_case("all") {
        return Ok(all);
    }
    let one = |typed| {
        find(typed).ok_or_else(|| {
            let names = all.iter().map(|(_, (_, case))| case.name.as_str());
            let (nearest, typed) =
                (text::nearest(typed, names).unwrap_or_default(), excerpt(typed));
            InputError::new(format_args!(
                "--cases: there is no case `{typed}`; the nearest is `{nearest}`"
            ))
        })
    };
    wanted.split(',').map(one).collect()
}

/// The vehicle of a case that names none.
fn usual_vehicle(cases: &[Listed<'_>], options: &PlanOptions) -> Result<NamedVehicle, InputError> {
    match options.vehicle_files.as_slice() {
        [] => NamedVehicle::built_in("quadcopter"),
        [path] if cases.iter().all(|(_, (_, case))| case.vehicle.is_some()) => {
            bail!(
                "{}: every case names its own vehicle, so none would fly this one",
                path.display()
            )
        }
        [path] => NamedVehicle::read(path),
        _ => bail!("give one --vehicle-file, and name any other vehicle in its case"),
    }
}

fn flight(
    id: CaseId,
    scenario: &Scenario,
    vehicle: &NamedVehicle,
    variables: Variables,
    options: &PlanOptions,
) -> Result<Flight, InputError> {
    let script = scenario.script(&vehicle.vehicle, &variables)?;
    let mut case = Case::default();
    case.id = id;
    case.labels.fault_type.clone_from(&scenario.name);
    case.sequence = script.steps.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ");
    let frame = match (vehicle.vehicle.kind(), vehicle.vehicle.motors()) {
        (VehicleKind::Multirotor, 4) => VehicleType::Quadcopter,
        (VehicleKind::Multirotor, _) => VehicleType::Multirotor,
        (VehicleKind::FixedWing, _) => VehicleType::Fixedwing,
        (VehicleKind::Vtol, _) => VehicleType::Vtol,
    };
    let flight = Flight {
        id: FlightId { round: 1, vehicle: 1 },
        name: scenario.name.clone(),
        key: scenario.name.clone(),
        write_back: None,
        log_choice: None,
        case,
        script,
        frame,
        vehicle: vehicle.clone(),
        cameras: scenario.cameras.clone(),
        seed: options.seed,
        variables,
        folder: PathBuf::new(),
    };
    flight.under(options)
}
