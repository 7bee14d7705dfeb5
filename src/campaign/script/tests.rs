use clap::ValueEnum;
use proptest::prelude::*;

use super::*;

fn case(sequence: &str) -> Case {
    let mut case = Case::default();
    case.sequence = sequence.into();
    case
}

/// The steps in words, then the warnings; or the refusal.
fn words(sequence: &str, parsing: ParseOptions) -> String {
    match Script::read(&case(sequence), parsing, true) {
        Ok(Script { steps, warnings, .. }) => {
            steps.iter().map(Step::to_string).chain(warnings).collect::<Vec<_>>().join("; ")
        }
        Err(refusal) => format!("refused: {refusal}"),
    }
}

#[track_caller]
fn assert_reads(parsing: ParseOptions, expected: &[(&str, &str)]) {
    for (sequence, part) in expected {
        let said = words(sequence, parsing);
        assert!(said.contains(part), "`{sequence}` reads: {said}");
    }
}

const WING: ParseOptions = ParseOptions {
    frame: VehicleType::Fixedwing,
    numbering: Numbering::A,
    layout: None,
    units: Units::Fmubench,
    rotors: None,
};

#[test]
fn the_specifications_example_is_explained() {
    assert_eq!(
        words(
            "2,1;1,1,5;2,3,0,0,-20;1,2,0;2,6,123450,123450,0.6,0.8,1,1;2,5;",
            ParseOptions::default()
        ),
        "arm; wait 5 s; fly to 0 m north, 0 m east, 20 m up; wait to reach the last commanded \
         position; inject motor commands: motor 1 x 0.6, motor 2 x 0.8, motor 3 x 1, motor 4 x 1 \
         (123450, plain layout); land in place"
    );
}

#[test]
fn function_numbers_follow_the_airframe() {
    assert_reads(ParseOptions::default(), &[("2,1;2,4,1000,0,-30", "with --frame fixedwing")]);
    assert_reads(
        WING,
        &[
            ("2,1;2,3,150,0,-30", "take off toward 150 m north"),
            ("2,3,9,0,-9;2,4,1000,0,-30", "fly to 1000 m north"),
            ("2,1;2,4,1000,0,-30", "has to take off"),
            ("2,6,123450,123450,123450,1,1,1,1,1,0", "elevator x 1, rudder x 1, flaps x 1 ("),
            ("2,6,123451,0.5", "motor 1 x 0.5 ("),
        ],
    );
}

#[test]
fn each_mention_of_an_id_owns_two_values() {
    assert_reads(
        ParseOptions::default(),
        &[
            ("2,6,123450,0", "motor 1 x 0, motor 2 x 0 ("),
            ("2,6,123453", "battery power loss"),
            ("2,6,123459,123459,3,4,5", "[3, 4, 5] m/s"),
            ("2,6,123540,123544,15,30,1", "30 a minute (123540) and accelerometer noise x 5.0"),
            ("2,6,123544,123541,1,15,30", "fault 123544 has no use for the values [15.0]"),
            ("2,6,123450,0.6,0.8,1,1", "all 4 values go to 123450"),
            ("2,6,123540,123544,1,2,3,4,5", "no ID owns the values [5.0]"),
            ("2,6,123450,123450,1,1,1,1;2,6,123544,1", "each injection stands alone"),
        ],
    );
}

#[test]
fn the_count_of_values_implies_the_layout() {
    assert_reads(
        ParseOptions::default(),
        &[
            ("2,6,123450,123450,1,1,1,1", "plain layout"),
            ("2,6,123450,123450,123450,4,1,1,0.85,1", "motor 3 x 0.85, motor 4 x 1 (123450, mode"),
            ("2,6,123450,123450,123450,1,1500,-1,-1,-1", "motor 1 held at 0.5 of full throttle ("),
            (
                "2,6,123450,123450,123450,123450, 3, 0,100, -1,1,-1,-1",
                "motor 2 with noise of 0 ± 0.1",
            ),
            ("2,6,123547,123547, 3, 0,10", "height with noise of 0 ± 10 m"),
            ("2,6,123547, 4, 0.3", "height x 0.3"),
            ("2,6,123548, 5, 3", "inject 3 GPS satellites"),
            ("2,6,123548,123548,5,3,10", "GPS noise x 12.7, GPS fix type 3, 10 GPS satellites"),
            ("2,6,123547,2,0", "plain layout); step 1: fault 123547 fits both layouts"),
            ("2,6,123548,123548,1,3,10,0", "GPS fix type 3, 10 GPS satellites"),
            ("2,6,123548,0", "GPS noise x 1.0 ("),
        ],
    );
    let stated = ParseOptions { layout: Some(Layout::Mode), ..ParseOptions::default() };
    assert_reads(stated, &[("2,6,123450,123450,1,1,1,1", "motor 4 held at 0")]);
}

#[test]
fn rflysims_units_are_those_of_its_model() {
    assert_reads(
        ParseOptions { units: Units::Rflysim, ..ParseOptions::default() },
        &[
            ("2,6,123542,2", "wind shear of 6 m/s at 6 m"),
            ("2,6,123541,2", "the turbulence of a wind of 6 m/s"),
            ("2,6,123540,10", "gusts of 10 m/s, 1 a minute"),
            ("2,6,123548,123548,2,0.0001,-1,5", "latitude offset by 0.0001, altitude offset by 5"),
        ],
    );
}

#[test]
fn a_motor_fault_has_a_factor_for_each_rotor() {
    let sixth_dead = "2,6,123450,123450,123450,1,1,1,1,1,0";
    assert_reads(
        ParseOptions { rotors: Some(6), ..ParseOptions::default() },
        &[(sixth_dead, "motor 6 x 0 (")],
    );
    assert_reads(ParseOptions::default(), &[(sixth_dead, "has 6 values for 4 motors")]);
}

#[test]
fn a_label_that_fits_another_numbering_is_pointed_out() {
    let mut case = case("2,6,123544,5");
    case.labels.component = "Magnetometer".into();
    let warnings = |numbering| {
        Script::read(&case, ParseOptions { numbering, ..ParseOptions::default() }, false)
            .unwrap()
            .warnings
    };
    assert!(warnings(Numbering::A)[0].ends_with("as accelerometer; --numbering B fits them"));
    assert!(warnings(Numbering::B).is_empty());
}

#[test]
fn what_cannot_be_flown_is_refused_by_step() {
    assert_reads(
        ParseOptions::default(),
        &[
            ("2,1;2,3,SPo", "refused: step 2 (`2,3,SPo`): SPo replays"),
            ("2,6,FInR:13,3", "patched firmware"),
            ("2,10,2,3", "RflySimDT"),
            ("2,6,999999,1", "fault 999999: numbering A has no such fault"),
            ("2,6,123450,1.5,1", "a factor must be from 0 to 1, not 1.5"),
            ("2,6,123458,123458,3,3,5", "not 3; --numbering B reads it as wind"),
            ("1,1,nan", "`nan` is not a number"),
            ("1,1,1e300", "limit of 7200 s"),
            ("2,1;1,2,0", "none comes before it"),
            ("2,6,123450,123450,0.6,,1,1", "a value is missing between two commas"),
            (&format!("2,6{}", ",.1".repeat(1000)), "limit of 2000 bytes"),
            (" ; ", "empty"),
        ],
    );
    let blind = Script::read(&case("2,6,125340,2"), ParseOptions::default(), false);
    assert!(blind.unwrap_err().to_string().contains("VISION is off"));
}

#[test]
fn a_load_drop_past_the_cap_is_flown_at_the_cap_with_a_warning() {
    let read = |text| Script::read(&case(text), ParseOptions::default(), false).unwrap();
    let over = read("2,6,123456,1.5");
    let capped = read("2,6,123456,0.95");
    assert_eq!((over.steps, capped.warnings.len()), (capped.steps, 0));
    assert_eq!(over.warnings, ["step 1: the share of the mass, 1.5, is capped at 0.95"]);
}

#[test]
fn a_vehicle_that_is_never_armed_is_armed_first() {
    let arms_first = |text| Script::read(&case(text), WING, false).unwrap().arms_first();
    assert!(arms_first("1,1,1;2,3,100,0,-30"));
    assert!(!arms_first("1,1,1;2,1;2,3,100,0,-30"));
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn any_injection_is_explained_or_refused_by_its_step(
        sequence in "2,6(,123(45|54)[0-9]){1,4}(,(-1|[0-6]|0\\.5|1500|-1e308)){0,9}",
        frame in prop::sample::select(VehicleType::value_variants()),
        numbering in prop::sample::select(Numbering::value_variants()),
        layout in prop::option::of(prop::sample::select(Layout::value_variants())),
    ) {
        let said = words(&sequence, ParseOptions { frame, numbering, layout, ..WING });
        prop_assert!(said.starts_with("inject ") || said.starts_with("refused: step 1 "), "{said}");
    }

    #[test]
    fn any_text_is_explained_or_refused(
        sequence in "(([12],[0-9]{1,2})?(,(-?[0-9]{1,3}|1e[0-9]{1,3}|nan|inf|\\.| |\\PC)){0,6};?){1,5}",
        frame in prop::sample::select(VehicleType::value_variants()),
        numbering in prop::sample::select(Numbering::value_variants()),
    ) {
        prop_assume!(sequence.contains(','));
        let said = words(&sequence, ParseOptions { frame, numbering, ..WING });
        prop_assert!(!said.is_empty());
    }
}
