use std::fs;

use proptest::prelude::*;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;
use crate::campaign::CaseSource;
use crate::campaign::plan::tests::saved;
use crate::campaign::script::{
    MAX_WAITING_SECONDS, ParseOptions, Script, Step, Units, VehicleType,
};
use crate::plant::world::{Geodetic, HOME};
use crate::plant::{Controls, Plant, Vehicle};
use crate::testing::{damaged, seeded};

fn scripts(text: impl AsRef<[u8]>) -> Result<Vec<Script>, InputError> {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("cases.ron");
    fs::write(&path, text).unwrap();
    let usual = NamedVehicle::built_in("quadcopter")?;
    let script = |case: &Scenario| {
        case.script(&case.vehicle.as_ref().unwrap_or(&usual).vehicle, case.variables())
    };
    ScenarioFile::read(&path)?.cases.iter().map(script).collect()
}

/// `case` has the fields after the name.
pub fn script_of(case: &str) -> Result<Script, InputError> {
    scripts(format!(r#"(version: 1, cases: [(name: "a", {case})])"#)).map(|mut all| all.remove(0))
}

fn words(script: &Script) -> Vec<String> {
    script.steps.iter().map(Step::to_string).collect()
}

#[test]
fn a_fault_on_one_motor_leaves_the_others_as_they_are() {
    let script = script_of(
        r#"vehicle: "Octocopter", variables: {"k": 0.5},
        steps: [Motor(number: 8, factor: "k"), Motor(number: 1, value: 1)]"#,
    );
    let second = "inject motor commands: motor 1 held at 1 of full throttle, motor 8 x 0.5";
    assert_eq!(words(&script.unwrap()), ["inject motor commands: motor 8 x 0.5", second]);
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let text = "// Höhe\n(version: 1, cases: [(name: \"a\", parameters: {\"NAV_DLL_ACT\": 2},\nsteps: [Wait(1)])])";
    let utf16: Vec<_> =
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let clean = scripts(text).unwrap();
    for saved in [
        utf16,
        text.replace('\n', "\r\n").into(),
        text.replace("NAV_DLL_ACT", " nav_dll_act").into(),
    ] {
        assert_eq!(scripts(saved).unwrap(), clean);
    }
}

#[test]
fn what_cannot_be_flown_is_refused_by_place_and_cause() {
    for (case, cause) in [
        (
            "steps: [Takeof(height: 1)]",
            "cases.ron:1: there is no `Takeof` here; the nearest is `Takeoff`",
        ),
        ("steps: [Arm], expects: []", "the nearest is `expect`"),
        ("steps: [Wind(nort: 1)]", "the nearest is `north`"),
        ("steps: []", "from 1 to 1000 steps"),
        (
            "steps: [Arm, Motor(number: 5, factor: 0)]",
            "step 2: number must be a whole number from 1 to 4, not 5",
        ),
        ("steps: [Motor(number: 1, factor: 50)]", "factor must be from"),
        ("steps: [Motor(number: 1)]", "give one of `factor`"),
        ("steps: [Takeoff(height: -15)]", "height must be from 1"),
        ("steps: [Wait(NaN)]", "the wait must be from 0"),
        ("steps: [Wait(7000), Wait(7000)]", "limit of 7200 s"),
        (r#"steps: [Wait("t")]"#, "there is no variable `t`"),
        (r#"variables: {"t": 1}, steps: [Arm]"#, "nothing uses the variable t"),
        (r#"variables: {"seed": 1}, steps: [Wait("seed")]"#, "a column `seed` already"),
        (r#"parameters: {"A; rm": 1}, steps: [Arm]"#, "is not a PX4 parameter"),
        (r#"parameters: {"a_b": 1, "A_B": 2}, steps: [Arm]"#, "A_B is given twice"),
        (r#"vehicle: "boat", steps: [Arm]"#, "case 1 (`a`): there is no built-in vehicle `boat`"),
        (r#"steps: [Mission(plan: "no.plan")]"#, "no.plan: cannot read it"),
        ("steps: [Land]", "put a Takeoff before"),
        ("steps: [Takeoff(height: 9), Transition(to: FixedWing)]", "only a VTOL"),
        ("steps: [SensorOff(sensor: Airspeed)]", "a multirotor has no airspeed sensor"),
        ("steps: [SensorOff(sensor: Gps, instance: 2)]", "there is no GPS 2"),
        (
            "steps: [SensorError(sensor: Gps, axis: X, offset: 1)]",
            "has the axes [North, East, Down]",
        ),
        ("sensors: (imu: 4), steps: [Arm]", "imu must be from 1 to 3"),
        ("steps: [LinkOff(link: Offboard)]", "no Offboard stream yet"),
        ("steps: [CameraShake(degrees: 1)]", "no `cameras`"),
        (
            "steps: [Arm], expect: [MissionComplete]",
            "expectation 1: MissionComplete needs a Mission",
        ),
    ] {
        let refusal = script_of(case).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{case}: {refusal}");
    }
    let twice =
        scripts(r#"(version: 1, cases: [(name: "a", steps: [Arm]), (name: "A", steps: [Arm])])"#);
    assert!(twice.unwrap_err().to_string().ends_with("an earlier case has the same name"));
    assert!(
        scripts("(version: 2, flights: [])").unwrap_err().to_string().contains("it is version 2")
    );
}

/// What the plant does under a script's faults, with a moment of flight at each wait.
fn flown(script: &Script, vehicle: &Vehicle) -> Vec<(glam::DVec3, String)> {
    let mut faults = Vec::new();
    let mut moments = Vec::new();
    for step in &script.steps {
        faults.extend(step.faults());
        if step.waiting_seconds() > 0.0 {
            let mut plant = Plant::new(vehicle.clone(), 0);
            for fault in &faults {
                plant.inject(fault);
            }
            let controls = Controls { channels: [0.7; 16], armed: true };
            let fix = (0..25).filter_map(|_| plant.step(&controls)[0].gps).last().unwrap();
            moments.push((
                plant.truth().velocity,
                format!("{:.3} {}", fix.position.latitude, fix.fix),
            ));
        }
    }
    moments
}

#[test]
fn an_exported_case_does_what_the_original_did() {
    let faults = "2,6,123450,123450,0.9,0.8,1,1;1,1,1;2,6,123450,1,0.7;1,1,1;2,6,123451,0.9;\
        2,6,123457,123457,0.1,1,0,0;2,6,123459,123459,3,4,5;2,6,123454,0.9;1,1,1;\
        2,6,123548,123548,2,0.1,-1,9;2,6,123548,6,2;1,1,1";
    for (frame, steps) in [
        (VehicleType::Quadcopter, "2,1;2,3,1,2,-3;1,2,0;1,2,4,5,0;2,4,1,0,-1;2,5,6,7,-8;2,2"),
        (VehicleType::Fixedwing, "2,1;2,3,150,0,-30;2,4,900,5,-40;2,5"),
    ] {
        let folder = TempDir::new().unwrap();
        let path = saved(folder.path(), "db.json", &[steps, faults], "All");
        let parsing = ParseOptions { frame, units: Units::Rflysim, ..ParseOptions::default() };
        let source = CaseSource::read(&path, parsing).unwrap();
        let cases: Vec<_> = source.file.cases.iter().collect();
        let exported = scripts(export(&source, &cases, "").unwrap()).unwrap();
        let original: Vec<_> = cases.iter().map(|case| source.script(case).unwrap()).collect();
        assert_eq!(words(&exported[0]), words(&original[0]));
        let vehicle = NamedVehicle::built_in(&frame.to_string()).unwrap().vehicle;
        assert_eq!(flown(&exported[1], &vehicle), flown(&original[1], &vehicle));
    }
}

/// Drawn near Sydney, at 20 m above the sea.
fn plan(items: &Value) -> Result<FlightPlan, InputError> {
    let corners = [[-33.0, 151.0], [-33.001, 151.0], [-33.0, 151.001]];
    let plan = json!({
        "fileType": "Plan",
        "mission": {"plannedHomePosition": [-33.0, 151.0, 20], "items": items},
        "geoFence": {
            "polygons": [{"inclusion": false, "polygon": corners}],
            "circles": [{"inclusion": true, "circle": {"center": [-33.0, 151.0], "radius": 500}}],
        },
    });
    FlightPlan::parse("a.plan".to_owned(), &plan.to_string())
}

#[test]
fn a_plan_is_moved_to_where_the_plant_flies_with_its_surveys_jumps_and_fence() {
    let waypoint = json!({"command": 16, "frame": 0, "doJumpId": 7, "params": [0, 0, 0, null, -32.999, 151.0, 50]});
    let survey =
        json!({"complexItemType": "survey", "TransectStyleComplexItem": {"Items": [waypoint]}});
    let jump = json!({"command": 177, "frame": 2, "params": [7, 2, 0, 0, 0, 0, 0]});
    let read = plan(&json!([jump, survey])).unwrap();
    let [jump, moved] = read.mission[..] else { panic!("{read:?}") };
    let [latitude, longitude] = [moved.x, moved.y].map(|units| f64::from(units) / 1e7);
    let offset = Geodetic { latitude, longitude, altitude: f32::from_bits(moved.z_bits).into() }
        .offset_from(HOME);
    assert!(offset.abs_diff_eq(glam::dvec3(111.2, 0.0, -30.0), 0.1), "{offset}");
    assert_eq!(jump.param_bits[0], 1.0_f32.to_bits());
    assert_eq!(
        read.fence.iter().map(|it| it.command).collect::<Vec<_>>(),
        [5002, 5002, 5002, 5003]
    );
}

#[test]
fn a_plan_that_cannot_be_flown_is_refused_by_its_item() {
    for (item, cause) in [
        (json!({"complexItemType": "StructureScan"}), "item 1 is a StructureScan"),
        (json!({"command": 16}), "item 1: it needs a command, a frame and params"),
        (json!({"command": 16, "frame": 10, "params": [0, 0, 0, 0, 1, 1, 9]}), "its frame is 10"),
        (json!({"command": 16, "frame": 3, "params": [0, 0, 0, 0, 47, 8, 9]}), "limit of 20000 m"),
        (
            json!({"command": 177, "frame": 2, "params": [9, 1, 0, 0, 0, 0, 0]}),
            "no item has the doJumpId",
        ),
    ] {
        let refusal = plan(&json!([item])).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_damaged_file_is_refused_or_waits_within_the_limit(
        text in damaged(include_str!("../../../examples/campaign/failsafes.ron")),
    ) {
        for script in scripts(text).unwrap_or_default() {
            let waits: f64 = script.steps.iter().map(Step::waiting_seconds).sum();
            prop_assert!((0.0..=MAX_WAITING_SECONDS).contains(&waits));
        }
    }

    #[test]
    fn a_damaged_plan_is_refused_or_has_a_deadline(
        text in damaged(r#"{"fileType": "Plan", "mission": {"plannedHomePosition": [-33.0, 151.0, 20], "items": [
            {"command": 16, "frame": 0, "doJumpId": 7, "params": [5, 0, 0, null, -32.999, 151.0, 50]},
            {"command": 177, "frame": 2, "params": [7, 2, 0, 0, 0, 0, 0]}]},
            "geoFence": {"polygon": [[-33.0, 151.0], [-33.001, 151.0], [-33.0, 151.001]]},
            "rallyPoints": {"points": [[-33.0, 151.001, 9]]}}"#),
    ) {
        if let Ok(plan) = FlightPlan::parse("a.plan".to_owned(), &text) {
            prop_assert!((0.0..=MAX_WAITING_SECONDS).contains(&plan.longest_seconds()));
        }
    }

    #[test]
    fn any_numbers_in_a_step_are_flown_or_refused_by_that_step(
        step in prop::sample::select(&[
            "Motor(number: A, factor: B)", "Takeoff(height: A, north: B)", "Gusts(peak: A, per_minute: B)",
            "SensorLate(sensor: Gps, instance: A, seconds: B)", "SensorError(sensor: Barometer, offset: A, noise: B)",
            "WaitForHeight(above: A, within: B)",
        ][..]),
        [a, b] in ["-?([0-9]{1,3}|0\\.5|1e[0-9]{1,3}|inf)|NaN"; 2],
    ) {
        let step = step.replace(": A", &format!(": {a}")).replace(": B,", &format!(": {b},")).replace(": B)", &format!(": {b})"));
        if let Err(refusal) = script_of(&format!("steps: [{step}]")) {
            prop_assert!(refusal.to_string().starts_with("step 1: "), "{step}: {refusal}");
        }
    }

    #[test]
    fn any_mission_item_is_refused_or_has_a_deadline(
        command in prop::sample::select(&[16, 19, 177][..]),
        frame in 0..7,
        params in prop::array::uniform7(prop::option::of(prop::sample::select(&[0.0, 1.0, -33.0, 151.0, 1e300, -1e300][..]))),
    ) {
        if let Ok(plan) = plan(&json!([{"command": command, "frame": frame, "doJumpId": 1, "params": params}])) {
            prop_assert!((0.0..=7200.0).contains(&plan.longest_seconds()));
        }
    }
}

#[test]
fn expectations_need_time_after_the_last_fault_and_a_repair_is_no_fault() {
    let case = |steps: &str| {
        script_of(&format!("steps: [Takeoff(height: 9), {steps}], expect: [NoCrash]"))
    };
    let weak = "Motor(number: 1, factor: 0.4)";
    assert!(case(weak).unwrap_err().to_string().contains("add a Wait"));
    let repaired = case(&format!("{weak}, Wait(3), Motor(number: 1, factor: 1)")).unwrap();
    assert_eq!(repaired.origin().0, 2);
    assert_eq!(case("Wait(1), Motor(number: 1, factor: 1), Wait(3)").unwrap().origin().0, 3);
}
