use clap::Parser;

use super::*;

#[derive(Parser)]
struct Line {
    #[command(flatten)]
    test: HardwareInventory,
}

fn with(flags: &[&str]) -> HardwareInventory {
    Line::parse_from(["test"].iter().chain(flags)).test
}

/// `fields` reads `name: value; ...`.
fn message(timestamp: usize, age_s: f64, fields: &str) -> Listener {
    let fields = fields.replace("; ", "\n    ");
    let head =
        format!("TOPIC: t\n    timestamp: {timestamp} ({age_s} seconds ago)\n    device_id: 7");
    Listener::parse(&format!("{head}\n    {fields}\n")).unwrap()
}

fn judged(kind: Kind, looks: impl IntoIterator<Item = Listener>) -> Result<String, String> {
    let mut found = Vec::new();
    looks.into_iter().for_each(|heard| readings::add(&mut found, kind, heard, true));
    found[0].judge(&with(&[]).plausible)
}

/// Nine fresh messages, in which each `#` is a digit that counts up.
fn live(kind: Kind, fields: &str) -> Result<String, String> {
    judged(kind, (1..10).map(|n| message(n, 0.01, &fields.replace('#', &n.to_string()))))
}

#[test]
fn a_tilted_uncalibrated_board_indoors_is_healthy() {
    for (kind, fields) in [
        (Kind::Accelerometer, "x: 7.5#; y: -0.4#; z: 7.6#; temperature: 61.0"),
        (Kind::Gyro, "x: 0.30#; y: -0.2#; z: 0.00#"),
        (Kind::Magnetometer, "x: 1.4#; y: -0.9#; z: 0.1#; temperature: nan"),
        (Kind::Barometer, "pressure: 6400#.0"),
        (Kind::Gps, "fix_type: 0; latitude_deg: 0.0; time_utc_usec: 0"),
        (Kind::Gps, "fix_type: 6; latitude_deg: 47.1; time_utc_usec: 17#"),
    ] {
        assert!(live(kind, fields).is_ok(), "{fields}");
    }
}

#[test]
fn each_way_of_failing_is_named() {
    for (kind, fields, finding) in [
        (Kind::Accelerometer, "x: 0.0#; y: 0.1; z: -9.8#", "frozen: the same y in 9"),
        (Kind::Accelerometer, "x: 0.0#; y: 0.0#; z: -19.6#", "implausible at rest: 19.6"),
        (Kind::Gyro, "x: 34.9#; y: 0.0#; z: 0.0#", "implausible"),
        (Kind::Magnetometer, "x: nan; y: 0.2#; z: 0.4#", "no finite number"),
        (Kind::Barometer, "pressure: 95000.0; temperature: 40.#", "frozen"),
        (Kind::Barometer, "pressure: 9500#.0; temperature: -140.0", "-140 °C"),
        (Kind::Gps, "fix_type: 3; latitude_deg: 47.1; time_utc_usec: 17", "frozen"),
        (Kind::Gps, "fix_type: 3; latitude_deg: 147.#", "not on Earth"),
    ] {
        assert!(live(kind, fields).is_err_and(|said| said.contains(finding)), "{fields}");
    }
}

#[test]
fn a_sensor_that_stops_while_it_is_watched_fails() {
    let after = |last| {
        let working = (1..5).map(|n| message(n, 0.01, &format!("pressure: 9500{n}")));
        judged(Kind::Barometer, working.chain([last])).unwrap_err()
    };
    assert_eq!(after(message(4, 2.5, "pressure: 95004")), "stopped: its data is 2.5s old");
    assert_eq!(after(Listener::default()), "stopped: it is no longer published");
}

#[test]
fn one_knock_or_one_step_of_a_coarse_sensor_decides_nothing_against_it() {
    let knocked = (1..6).map(|n| {
        message(n, 0.0, &format!("x: 0.0{n}; y: 0.0{n}; z: {}", if n == 3 { 40.0 } else { 9.8 }))
    });
    assert!(judged(Kind::Accelerometer, knocked).is_ok());
    let coarse = (1..60).map(|n| message(n, 0.0, &format!("pressure: {}", 95_000 + n / 59)));
    assert!(judged(Kind::Barometer, coarse).is_ok());
}

#[test]
fn a_named_sensor_is_matched_before_one_of_any_id() {
    let sensors = |list: &str| with(&["--sensors", list]).sensors;
    let (missing, others) =
        sensor::reconcile(&sensors("gyro, Gyro 1,gps 5"), &sensors("gyro 1,gyro 2,gps 6"));
    assert_eq!((missing, others), (sensors("gps 5"), sensors("gps 6")));
}

#[test]
fn rails_are_held_to_what_their_source_can_give() {
    let failing = |flags: &[&str], fields: &str| -> Vec<String> {
        let figures = with(flags).rails.figures(&Rails::of(&message(1, 0.0, fields).instances[&0]));
        figures.into_iter().filter(|it| !it.is_within_limits()).map(|it| it.name).collect()
    };
    assert_eq!(failing(&[], "voltage5v_v: 4.3; usb_connected: 1"), [""; 0]);
    assert_eq!(failing(&[], "voltage5v_v: 4.3; usb_connected: 0"), ["rail 5v"]);
    assert_eq!(
        failing(&[], "sensors3v3: [3.3, 2.7, 0.0, 2.0]; sensors3v3_valid: 7"),
        ["rail 3v3 2"]
    );
    assert_eq!(failing(&[], "voltage5v_v: 0.0"), [""; 0]);
    assert_eq!(failing(&["--rail-5v=4..6", "--rail-3v3=3..4"], "voltage5v_v: 0.0").len(), 2);
}
