use std::path::Path;

use serde_json::json;
use tempfile::TempDir;

use super::grid::Span;
use super::search::Standing;
use super::*;
use crate::campaign::scenario::ScenarioFile;
use crate::campaign::script::ParseOptions;
use crate::plant::Lift;

/// Writes a case file whose cases count from 1.
pub fn saved(folder: &Path, name: &str, sequences: &[&str], selection: &str) -> PathBuf {
    let case = |(id, sequence)| json!({"CaseID": id, "ControlSequence": sequence});
    let cases: Vec<_> = (1..).zip(sequences).map(case).collect();
    let path = folder.join(name);
    std::fs::write(&path, json!({"FAULT_CASE": cases, "TEST_CASE": selection}).to_string())
        .unwrap();
    path
}

pub fn plan_of(
    files: &[(&Path, VehicleType)],
    options: PlanOptions,
) -> Result<CampaignPlan, InputError> {
    let source =
        |&(path, frame)| CaseSource::read(path, ParseOptions { frame, ..ParseOptions::default() });
    let sources = match files {
        [(only, _)] if ScenarioFile::is_one(only) => {
            Sources::Scenarios(vec![ScenarioFile::read(only)?])
        }
        _ => Sources::RflySim(files.iter().map(source).collect::<Result<_, _>>()?),
    };
    CampaignPlan::new(&sources, options)
}

/// A file for each selection: the first for a quadcopter, the second for a fixed-wing.
fn plan(selections: &[&str], options: PlanOptions) -> Result<CampaignPlan, InputError> {
    let folder = TempDir::new().unwrap();
    let file =
        |selection: &&str| saved(folder.path(), selection, &["2,1", "2,1", "2,7"], selection);
    let paths: Vec<_> = selections.iter().map(file).collect();
    let frames = [VehicleType::Quadcopter, VehicleType::Fixedwing];
    plan_of(&paths.iter().map(PathBuf::as_path).zip(frames).collect::<Vec<_>>(), options)
}

fn folders(selections: &[&str]) -> Vec<String> {
    let plan = plan(selections, PlanOptions::default()).unwrap();
    let within = |flight: &Flight| flight.folder.strip_prefix("data/SITL").unwrap().to_owned();
    plan.flights().map(|flight| within(flight).display().to_string().replace('\\', "/")).collect()
}

#[test]
fn folders_are_rflysims_and_no_two_flights_share_one() {
    assert_eq!(
        folders(&["1;1,2;1"]),
        [
            "single/sInstance/Quadcopter/TestCase_1",
            "single/mInstance/Quadcopter/TestCase_1_2/mav1",
            "single/mInstance/Quadcopter/TestCase_1_2/mav2",
            "single/sInstance/Quadcopter/TestCase_1-round3",
        ]
    );
    assert_eq!(
        folders(&["1;1,2", "2,2"]),
        [
            "multi/sInstance/TestCase_1_2/Quadcopter",
            "multi/sInstance/TestCase_1_2/Fixedwing",
            "multi/mInstance/TestCase_1_2_2/Quadcopter/mav1",
            "multi/mInstance/TestCase_1_2_2/Quadcopter/mav2",
            "multi/mInstance/TestCase_1_2_2/Fixedwing/mav1",
        ]
    );
}

#[test]
fn shards_share_out_the_rounds() {
    let numbers = |shard: &str| {
        let options = PlanOptions { shard: shard.parse().ok(), ..PlanOptions::default() };
        plan(&["1,2,1,2,1"], options).unwrap().rounds.iter().map(|r| r.number).collect::<Vec<_>>()
    };
    assert_eq!([numbers("1/2"), numbers("2/2")], [vec![1, 3, 5], vec![2, 4]]);
    assert!(["0/2", "3/2", "1"].iter().all(|shard| shard.parse::<Shard>().is_err()));
}

#[test]
fn only_a_selected_case_has_to_be_flyable() {
    assert!(plan(&["1,2"], PlanOptions::default()).is_ok());
    let refusal = plan(&["1,3"], PlanOptions::default()).unwrap_err().to_string();
    assert!(refusal.contains("case 3: step 1 (`2,7`)"), "{refusal}");
}

#[test]
fn a_users_vehicle_flies_only_its_own_airframe() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, Vehicle::FIXEDWING.replace("radius: 50", "radius: 70")).unwrap();
    let options = PlanOptions { vehicle_files: vec![file.path().into()], ..PlanOptions::default() };
    let mixed = plan(&["1", "2"], options.clone()).unwrap();
    assert_eq!(
        mixed.flights().map(|f| f.vehicle.vehicle.arrival_radius(Lift::Wing)).collect::<Vec<_>>(),
        [5.0, 70.0]
    );
    assert!(plan(&["1"], options).unwrap_err().to_string().contains("no case file is flown"));
}

/// `--resume` compares it with a stored one, and a renamed field of a step or a vehicle changes it.
#[test]
#[cfg(unix)]
fn a_plans_fingerprint_is_the_one_that_earlier_releases_stored() {
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/campaign/db.json");
    let plans = [
        plan_of(&[(&example, VehicleType::Quadcopter)], PlanOptions::default()),
        plan(&["1;1,2", "2,2"], PlanOptions::default()),
    ];
    assert_eq!(
        plans.map(|plan| plan.unwrap().fingerprint()),
        [
            "3dd7aac2ca2da850fe80dfc4b5acd3dc802c2bd845d77201e395de541bfee0d3",
            "6750e38ccf62600faefd94922ccb83bbf717c331b04d00a66ad5d8d66e4978c1"
        ]
    );
}

/// It is made from the `Debug` text of a plan's parts, so renaming one of those can change it.
#[test]
fn the_fingerprint_stays_so_that_stored_campaigns_resume() {
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/campaign/db.json");
    let options = PlanOptions { sim_mode: SimMode::Hitl, ..PlanOptions::default() };
    let plan = plan_of(&[(&example, VehicleType::Quadcopter)], options).unwrap();
    assert_eq!(
        plan.fingerprint(),
        "d85da26f37aedd3406e82a6680106663c63d602df2c1adc1240814f88367202b"
    );
}

fn grid(varied: &[&str], options: PlanOptions) -> Result<Vec<String>, String> {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("grid.ron");
    let cases = r#"(name: "a, b", variables: {"k": 1, "t": 1}, steps: [Wait("k"), Wait("t")]),
        (name: "../c", steps: [Wait(1)])"#;
    std::fs::write(&path, format!("(version: 1, cases: [{cases}])")).unwrap();
    let plan = varied.iter().map(|it| it.parse()).collect::<Result<_, _>>().and_then(|varied| {
        plan_of(&[(&path, VehicleType::Quadcopter)], PlanOptions { varied, ..options })
    });
    let plan = plan.map_err(|refusal| refusal.to_string())?;
    assert!(plan.flights().all(|flight| flight.folder.components().count() == 4));
    Ok(plan.flights().map(|flight| flight.name.clone()).collect())
}

#[test]
fn a_case_flies_at_every_point_of_the_variables_that_it_has() {
    let names = grid(&["k=0.4, 0.8", "t=0.1..0.3:0.1"], PlanOptions::default()).unwrap();
    assert_eq!((names.len(), &*names[2], &*names[6]), (7, "a, b (k=0.4, t=0.3)", "../c"));
    let selection = Selection { cases: Some("A, b".into()), vehicles: None };
    let seeded =
        PlanOptions { seed: 5, seeds: NonZeroU16::new(2), selection, ..PlanOptions::default() };
    assert_eq!(grid(&[], seeded).unwrap(), ["a, b (seed 5)", "a, b (seed 6)"]);
}

#[test]
fn a_grid_that_makes_no_sense_is_refused() {
    for (varied, cause) in [
        (&["x=1"][..], "no case has a variable `x`"),
        (&["k=1", "k=2"], "gives k twice"),
        (&["k=0,4,0,8"], "decimals take a point"),
        (&["k=0..1"], "a range needs a step"),
        (&["k=0..1:0"], "must give from 2 to"),
        (&["k=nan"], "`nan` is not a number"),
        (&["k=-1"], "step 1: the wait must be from 0"),
        (&["k=0..1:0.001", "t=0..1:0.001"], "limit of 10000 flights"),
    ] {
        let refusal = grid(varied, PlanOptions::default()).unwrap_err();
        assert!(refusal.contains(cause), "{varied:?}: {refusal}");
    }
}

/// Where a search ends, and after how many flights.
fn search(span: &str, holds: impl Fn(f64) -> bool) -> (Standing, usize) {
    let search = Search::new(&span.parse::<Span>().unwrap(), 1).unwrap();
    let mut flown = Vec::new();
    loop {
        match search.halve(|value| flown.contains(&value).then(|| holds(value))) {
            Standing::Needs(values) => flown.extend(values),
            ended => return (ended, flown.len()),
        }
    }
}

#[test]
fn a_search_finds_any_edge_to_a_hundredth_in_ten_flights() {
    for (span, hundredths) in [("k=0..1", 100), ("k=2..0", 200)] {
        for (edge, lower_holds) in (0..hundredths).flat_map(|edge| [(edge, true), (edge, false)]) {
            let values = [edge, edge + 1].map(|it| f64::from(it) / 100.0);
            let (found, flights) = search(span, |k| (k <= values[0]) == lower_holds);
            assert_eq!((found, flights <= 10), (Standing::Found { values, lower_holds }, true));
        }
    }
    assert!(search("wind=0..40", |wind| wind < 17.0).1 <= 10);
    assert_eq!(search("k=0..1", |_| true), (Standing::Alike { holds: true }, 2));
}
