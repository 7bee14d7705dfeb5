use clap::Parser;
use glam::DVec3;

use super::*;
use crate::board::nsh::Listener;
use crate::board::{ChipStatus, ImuStatus};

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

/// Two looks at three sound IMUs on SPI1 to SPI3, of which `change` gets the last at each look.
fn round(change: impl Fn(&mut ImuStatus, f64)) -> Figures {
    let imu = |bus: u32, look: f64| {
        let id = DeviceId(0x26_0002 | bus << 3);
        let gyro = ChipStatus {
            id,
            mean: DVec3::splat(0.01 * f64::from(bus)),
            noise: 0.002,
            clips: 40.0,
            errors: 2.0,
            celsius: Some(55.0),
        };
        let mean = DVec3::new(0.4 * f64::from(bus), 0.0, -9.8);
        let mut imu = ImuStatus { accel: ChipStatus { mean, noise: 0.03, ..gyro }, gyro };
        if bus == 3 {
            change(&mut imu, look);
        }
        imu
    };
    let looks = [0.0, 1.0].map(|look| [1, 2, 3].map(|bus| imu(bus, look)));
    with(&[]).quality.of_imus(looks.as_flattened())
}

fn failures(figures: &Figures) -> Vec<String> {
    let failed = figures.iter().filter(|(_, it)| !it.values().all(Measurement::is_within_limits));
    failed.map(|((kind, of), it)| format!("{kind}: {}", quality::finding(*of, it))).collect()
}

#[test]
fn the_odd_imu_alone_is_named_by_chip_and_bus() {
    type Change = fn(&mut ImuStatus, f64);
    let cases: [(Change, &str, &str); 6] = [
        (|imu, _| imu.accel.mean.z = 9.8, "accelerometer", "is 19.604 m/s² from the others"),
        (|imu, _| imu.gyro.mean.x = 0.4, "gyro", "is 0.380 rad/s from the others"),
        (|imu, _| imu.gyro.noise = 0.1, "gyro", "has a deviation of 0.1000 rad/s"),
        (|imu, look| imu.accel.clips += 3.0 * look, "accelerometer", "counts 3 new clips"),
        (|imu, look| imu.gyro.errors += look, "gyro", "counts 1 new errors"),
        (|imu, _| imu.accel.celsius = Some(92.0), "accelerometer", "is at 92 °C, limit 85"),
    ];
    assert_eq!(failures(&round(|_, _| {})), [""; 0]);
    for (change, kind, words) in cases {
        let [failure] = &failures(&round(change))[..] else { panic!("{words}") };
        let start = format!("{kind}: ICM42688P on SPI3 at 0x00 {words}");
        assert!(failure.starts_with(&start) && !failure.contains(';'), "{failure}");
    }
}

#[test]
fn an_old_simulators_noise_is_excused_and_a_real_chips_is_not() {
    for (id, left) in [(1_310_988, 0), (0x26_001A, 1)] {
        let mut figures = round(|imu, _| {
            imu.accel.id = DeviceId(id);
            imu.accel.noise = 1.7;
        });
        assert_eq!(failures(&figures).len(), 1);
        quality::drop_simulated_noise(&mut figures);
        assert_eq!(failures(&figures).len(), left);
    }
}

#[test]
fn a_knock_in_one_round_is_forgotten() {
    let mut best = round(|imu, look| (imu.accel.noise, imu.accel.clips) = (3.0, look));
    quality::keep_best(&mut best, round(|_, _| {}));
    assert_eq!(failures(&best), [""; 0]);
}

#[test]
fn of_two_that_disagree_neither_is_cleared() {
    let barometer = |id, pascals| (Kind::Barometer, DeviceId(id), pascals);
    let figures = with(&[]).quality.of_sizes(&[barometer(1, 95_000.0), barometer(2, 99_000.0)]);
    assert!(failures(&figures)[0].starts_with("barometer: no majority shows which is wrong"));
}
