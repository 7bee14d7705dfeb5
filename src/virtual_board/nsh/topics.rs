//! `uorb top` and `listener`: the topics that are published, and what is in them.

use std::time::Duration;

use super::commands::usage;
use super::job::Process;
use super::reports::screen;
use super::{lines, modules, option};
use crate::virtual_board::Defect;
use crate::virtual_board::firmware::System;
use crate::virtual_board::firmware::airframe::SIMULATED_IMU_ID;
use crate::virtual_board::firmware::commander::{Mode, Trouble};

/// Each topic with its rate in hertz and its size in bytes.
const TOPICS: [(&str, u32, u32); 24] = [
    ("actuator_armed", 2, 16),
    ("actuator_motors", 400, 72),
    ("actuator_outputs", 10, 80),
    ("cpuload", 2, 16),
    ("estimator_status", 100, 120),
    ("mission_result", 0, 40),
    ("sensor_accel", 800, 48),
    ("sensor_baro", 20, 32),
    ("sensor_combined", 200, 48),
    ("sensor_gps", 8, 160),
    ("sensor_gyro", 800, 48),
    ("sensor_mag", 50, 40),
    ("system_power", 100, 40),
    ("telemetry_status", 1, 88),
    ("vehicle_acceleration", 200, 32),
    ("vehicle_air_data", 20, 40),
    ("vehicle_angular_velocity", 400, 40),
    ("vehicle_attitude", 200, 56),
    ("vehicle_control_mode", 2, 24),
    ("vehicle_imu", 200, 64),
    ("vehicle_land_detected", 1, 24),
    ("vehicle_local_position", 100, 208),
    ("vehicle_magnetometer", 15, 40),
    ("vehicle_status", 2, 80),
];

/// The time of day at boot, as a receiver counts it.
const GPS_EPOCH: Duration = Duration::from_hours(490_000);

fn is_published(topic: &str, system: &System) -> bool {
    match topic {
        "sensor_baro" | "vehicle_air_data" => system.has_baro(),
        "sensor_mag" | "vehicle_magnetometer" => system.has_mag(),
        "sensor_gps" => system.has_gps(),
        "sensor_accel" | "sensor_gyro" | "sensor_combined" => !system.has(Defect::ImuDead),
        "vehicle_attitude" => system.has_attitude(),
        _ => true,
    }
}

pub fn uorb(arguments: &[&str], system: &mut System) -> Process {
    let ["top", options @ ..] = arguments else { return usage("uorb top [-1] [-a] [FILTER...]") };
    let filters: Vec<_> = options.iter().filter(|word| !word.starts_with('-')).collect();
    let shown = TOPICS.into_iter().filter(|(name, hertz, _)| {
        let is_asked_for = filters.iter().any(|filter| name.contains(**filter));
        is_published(name, system)
            && (is_asked_for || filters.is_empty() && (*hertz > 0 || options.contains(&"-a")))
    });
    let shown: Vec<_> = shown.collect();
    let publications: u32 = shown.iter().map(|(_, hertz, _)| hertz).sum();
    let rate = f64::from(shown.iter().map(|(_, hertz, size)| hertz * size).sum::<u32>()) / 1e3;
    let mut rows = vec![
        format!(
            "update: 1s, topics: {}, total publications: {publications}, {rate:.1} kB/s",
            shown.len()
        ),
        "TOPIC NAME                 INST #SUB RATE #Q SIZE".to_owned(),
    ];
    rows.extend(
        shown
            .iter()
            .map(|(name, hertz, size)| format!("{name:<28}  0    3 {hertz:4}  1 {size:4} ")),
    );
    screen(rows, options.contains(&"-1"))
}

/// It exits with 0 even for a topic that was never published.
pub fn listener(arguments: &[&str], system: &mut System) -> Process {
    let [topic, options @ ..] = arguments else { return usage("listener TOPIC [-i N] [-n COUNT]") };
    let Some((_, hertz, _)) = TOPICS.into_iter().find(|(name, ..)| name == topic) else {
        return Process::fails(format!("Topic {topic} did not match any known topics\n"));
    };
    let interval = Duration::from_secs(1) / hertz.clamp(1, 50);
    let instance: Option<u8> = option(options, "-i");
    let count: u16 = option(options, "-n").unwrap_or(1);
    if !is_published(topic, system) || instance.is_some_and(|instance| instance > 0) {
        return Process::prints("never published\n");
    }
    if let ("actuator_outputs", mixers @ 2..) = (*topic, modules::mixers(system)) {
        let sample = sample(topic, Duration::ZERO, system);
        let instances = lines((0..mixers).map(|number| format!("Instance {number}:\n{sample}")));
        return Process::prints(format!("\nTOPIC: {topic} {mixers} instances\n\n{instances}"));
    }
    if instance.is_none() && count == 1 {
        return Process::prints(format!(
            "\nTOPIC: {topic}\n{}",
            sample(topic, Duration::ZERO, system)
        ));
    }
    let clear = if count > 1 { "\x1b[2J\n\x1b[H" } else { "" };
    let job = (1..=count).fold(Process::silent(), |job, number| {
        let sample = sample(topic, interval * number.into(), system);
        job.then(interval, format!("{clear}\nTOPIC: {topic} instance 0 #{number}\n{sample}"))
    });
    job.stopped_by_any_key()
}

fn sample(topic: &str, later: Duration, system: &mut System) -> String {
    let timestamp = (system.uptime + later).as_micros();
    let mut fields = readings(topic, system);
    fields.extend(states(topic, system));
    let fields = lines(fields.into_iter().map(|(name, value)| format!("    {name}: {value}")));
    format!(" {topic}\n    timestamp: {timestamp} (0.001000 seconds ago)\n{fields}\n")
}

type Fields = Vec<(&'static str, String)>;

/// What a sensor's topic holds, for a board that lies level and still.
fn readings(topic: &str, system: &mut System) -> Fields {
    let imu = if system.sih { SIMULATED_IMU_ID } else { 2_490_378 };
    let gyro_noise = if system.has(Defect::SensorFrozen) { 0.0 } else { 0.002 };
    let (device, noise, means): (_, _, &[_]) = match topic {
        "sensor_accel" => (imu, 0.02, &[("x", 0.05), ("y", -0.03), ("z", -9.81)]),
        "sensor_gyro" => (imu, gyro_noise, &[("x", 0.001), ("y", -0.002), ("z", 0.001)]),
        "sensor_mag" => (396_825, 0.002, &[("x", 0.215), ("y", 0.012), ("z", 0.428)]),
        "sensor_baro" => (6_780_433, 2.0, &[("pressure", 95_580.0)]),
        _ => return Vec::new(),
    };
    let mut fields = vec![("device_id", format!("{device} (Type: 0x{:02X})", device >> 16))];
    fields.extend(
        means.iter().map(|(name, mean)| (*name, format!("{:.5}", mean + system.noise(noise)))),
    );
    fields.push(("temperature", format!("{:.5}", 41.0 + system.noise(0.05))));
    fields.push(("error_count", "0".to_owned()));
    fields
}

fn states(topic: &str, system: &System) -> Fields {
    let flag = |name, set: bool| (name, if set { "True" } else { "False" }.to_owned());
    let number = |name, value: i32| (name, value.to_string());
    let vehicle = &system.vehicle;
    let place = system.global_position();
    match topic {
        "actuator_armed" => vec![
            flag("armed", vehicle.is_armed()),
            flag("ready_to_arm", system.preflight_failure().is_none()),
            flag(
                "lockdown",
                system.hil() && !system.is_main() || system.params.int("COM_THROW_EN") != 0,
            ),
        ],
        "vehicle_status" => vec![
            number("arming_state", vehicle.arming_state().into()),
            number("nav_state", vehicle.mode.nav_state().into()),
            number("hil_state", system.hil().into()),
            flag("failsafe", vehicle.trouble == Some(Trouble::Failsafe)),
            flag("pre_flight_checks_pass", system.preflight_failure().is_none()),
        ],
        "vehicle_control_mode" => vec![
            flag("flag_armed", vehicle.is_armed()),
            flag(
                "flag_control_auto_enabled",
                !matches!(vehicle.mode, Mode::Manual | Mode::Position),
            ),
        ],
        "vehicle_land_detected" => vec![flag("landed", !vehicle.is_airborne())],
        "mission_result" => vec![
            number("seq_reached", vehicle.progress.reached.map_or(-1, i32::from)),
            number("seq_current", vehicle.progress.current.into()),
            flag("valid", !system.dataman.mission.items.is_empty()),
            flag("finished", vehicle.progress.finished),
        ],
        "sensor_gps" => vec![
            ("device_id", "11141141 (Type: 0xAA)".to_owned()),
            ("time_utc_usec", (GPS_EPOCH + system.uptime).as_micros().to_string()),
            ("latitude_deg", format!("{:.6}", place.x)),
            ("longitude_deg", format!("{:.6}", place.y)),
            ("altitude_msl_m", format!("{:.6}", place.z)),
            number("fix_type", 3),
            number("satellites_used", 14),
        ],
        "system_power" => vec![
            ("voltage5v_v", "5.04000".to_owned()),
            ("sensors3v3", "[3.30000, 3.30000, 3.30000, 3.30000]".to_owned()),
            number("sensors3v3_valid", 15),
            number("usb_connected", 1),
            number("brick_valid", 1),
            number("usb_valid", 1),
            number("periph_5v_oc", 0),
            number("hipower_5v_oc", 0),
        ],
        "cpuload" => vec![("load", format!("{:.5}", system.load() / 100.0))],
        _ => Vec::new(),
    }
}
