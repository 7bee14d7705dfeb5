use super::*;
use crate::report::samples::{record, run};

fn measured(figures: &[(&str, f64)]) -> Results {
    let mut test = record("boot_health", Some(Outcome::Pass), &[]);
    for (name, value) in figures {
        // As the first release stored it, so that its kind comes from its name.
        let stored = serde_json::json!({"name": name, "value": value, "unit": "u"});
        test.measurements.push(serde_json::from_value(stored).unwrap());
    }
    run("A", vec![test])
}

fn trends(old: &Results, new: &Results) -> Vec<Trend> {
    Comparison::of(old, new).unwrap().changes.into_iter().map(|(trend, _)| trend).collect()
}

#[test]
fn each_figure_is_judged_by_its_own_noise() {
    let cases = [
        ("topic sensor_gyro#0", Some(400.0), Some(380.0), None),
        ("topic sensor_gyro#0", Some(400.0), Some(200.0), Some(Trend::Worse)),
        ("topic sensor_gyro#0", Some(400.0), Some(800.0), Some(Trend::Changed)),
        ("topic sensor_baro#0", Some(20.0), None, Some(Trend::Worse)),
        ("topic home_position#0", Some(60.0), Some(22.0), Some(Trend::Changed)),
        ("topic estimator_baro_bias#0", Some(14.0), Some(4.0), Some(Trend::Changed)),
        ("topic cpuload#0", Some(1.0), None, None),
        ("advertised cpuload#0", Some(1.0), None, Some(Trend::Worse)),
        ("advertised estimator_sensor_bias#0", Some(1.0), None, Some(Trend::Worse)),
        ("advertised cpuload#0", None, Some(1.0), Some(Trend::Changed)),
        ("advertised logger_status#1", Some(1.0), None, Some(Trend::Changed)),
        ("stack navigator", Some(900.0), None, Some(Trend::Worse)),
        ("sensor baro", Some(1.0), Some(0.0), Some(Trend::Worse)),
        ("ram free", Some(646_000.0), Some(645_000.0), None),
        ("ram free", Some(646_000.0), Some(639_000.0), Some(Trend::Worse)),
        ("boot time", Some(8.0), Some(12.0), Some(Trend::Worse)),
        ("boot time", Some(8.0), Some(4.0), Some(Trend::Better)),
        ("parameter MC_ROLL_P", Some(6.5), Some(4.0), Some(Trend::Changed)),
    ];
    for (name, old, new, wanted) in cases {
        let [old, new] = [old, new].map(|value| {
            let figures = value.map(|value| (name, value)).into_iter().chain([("cpu idle", 70.0)]);
            measured(&figures.collect::<Vec<_>>())
        });
        assert_eq!(trends(&old, &new), Vec::from_iter(wanted), "{name}");
    }
}

#[test]
fn a_verdict_that_is_lost_is_worse() {
    let with = |outcome, failed: &[&str]| run("A", vec![record("soak", outcome, failed)]);
    let passed = with(Some(Outcome::Pass), &[]);
    let failed = with(Some(Outcome::Fail), &["a"]);
    for lost in [Some(Outcome::Fail), Some(Outcome::Skip), Some(Outcome::Error), None] {
        assert_eq!(trends(&passed, &with(lost, &[])), [Trend::Worse], "{lost:?}");
    }
    assert_eq!(trends(&failed, &passed), [Trend::Better]);
    assert_eq!(trends(&failed, &failed), []);
    assert_eq!(trends(&failed, &with(Some(Outcome::Fail), &["a", "b"])), [Trend::Worse]);
}

#[test]
fn a_test_left_out_on_purpose_is_not_worse() {
    let passed = |test| record(test, Some(Outcome::Pass), &[]);
    let old = run("A", vec![passed("soak"), passed("reboot_loop")]);
    assert_eq!(trends(&old, &run("A", vec![passed("soak")])), [Trend::Changed]);
    assert!(Comparison::of(&old, &run("A", vec![passed("boot_health")])).is_err());
}

#[test]
fn the_output_says_what_moved_and_that_a_run_was_killed() {
    let old =
        measured(&[("ram free", 9000.0), ("parameter \x1b[2JA\nB", 0.25), ("cpu idle", 70.0)]);
    let new = Results { exit: None, ..measured(&[("ram free", 900.0), ("cpu idle", 71.0)]) };
    insta::assert_snapshot!(Comparison::of(&old, &new).unwrap().lines().join("\n"));
}

#[test]
fn a_small_change_is_shown_with_the_digits_that_differ() {
    let [old, new] = [3.4061, 3.4062].map(|value| measured(&[("parameter EKF2_MAG_DECL", value)]));
    let lines = Comparison::of(&old, &new).unwrap().lines().join("\n");
    assert!(lines.contains("3.4061 u -> 3.4062 u"), "{lines}");
}

#[test]
fn folders_are_compared_board_by_board_and_a_lost_board_is_worse() {
    let on = |guid, hw_arch: &str, outcome| {
        let mut run = run(guid, vec![record("soak", Some(outcome), &[])]);
        run.identity.as_mut().unwrap().hw_arch = Some(hw_arch.to_owned());
        run
    };
    let (pass, fail) = (Outcome::Pass, Outcome::Fail);
    let old = Boards::of(vec![on("A", "V6X", pass), on("B", "V6X", fail), on("C", "V5", pass)]);
    let changes = |new| {
        let changes = old.compare(&Boards::of(new)).unwrap().changes.into_iter();
        changes.map(|(trend, what)| format!("{trend:?} {what:.22}")).collect::<Vec<_>>()
    };
    assert!(
        changes(vec![on("B", "V6X", fail), on("A", "V6X", pass), on("D", "V5", pass)]).is_empty()
    );
    assert_eq!(
        changes(vec![on("A", "V6X", pass), on("A", "V6X", fail), on("C", "V5", pass)]),
        ["Worse V6X A: soak: PASS -> F", "Worse V6X B: NEW has no run "]
    );
}
