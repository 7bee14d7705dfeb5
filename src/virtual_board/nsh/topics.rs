//! `uorb top` and `listener`: the topics that are published, and what is in them.

use std::time::Duration;

use super::commands::usage;
use super::job::Process;
use super::reports::screen;
use super::{connector_topics, lines, modules, option, sensor_topics};
use crate::virtual_board::Defect;
use crate::virtual_board::firmware::System;
use crate::virtual_board::firmware::commander::{Mode, Trouble};

/// Each topic with its rate in hertz and its size in bytes.
const TOPICS: [(&str, u32, u32); 26] = [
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
    ("sensors_status_imu", 200, 96),
    ("system_power", 100, 40),
    ("telemetry_status", 1, 88),
    ("vehicle_acceleration", 200, 32),
    ("vehicle_air_data", 20, 40),
    ("vehicle_angular_velocity", 400, 40),
    ("vehicle_attitude", 200, 56),
    ("vehicle_control_mode", 2, 24),
    ("vehicle_imu", 200, 64),
    ("vehicle_imu_status", 10, 136),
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
        "sensor_accel" | "sensor_gyro" | "sensor_combined" | "vehicle_imu_status"
        | "sensors_status_imu" => !system.has(Defect::ImuDead),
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
    let hertz =
        TOPICS.into_iter().find(|(name, ..)| name == topic).map_or(50, |(_, hertz, _)| hertz);
    let interval = Duration::from_secs(1) / hertz.clamp(1, 50);
    let instance: Option<usize> = option(options, "-i");
    let count: u16 = option(options, "-n").unwrap_or(1);
    let Some(all) = messages(topic, system) else {
        return Process::fails(format!("Topic {topic} did not match any known topics\n"));
    };
    let now = system.uptime;
    match (&all[..], instance, count) {
        _ if all.len() <= instance.unwrap_or(0) => Process::prints("never published\n"),
        ([only], None, 1) => {
            Process::prints(format!("\nTOPIC: {topic}\n{}", only.print(topic, now)))
        }
        (_, None, 1) => {
            let print = |(number, it): (usize, &Message)| {
                format!("Instance {number}:\n{}", it.print(topic, now))
            };
            let instances = lines(all.iter().enumerate().map(print));
            Process::prints(format!("\nTOPIC: {topic} {} instances\n\n{instances}", all.len()))
        }
        _ => {
            let instance = instance.unwrap_or(0);
            let clear = if count > 1 { "\x1b[2J\n\x1b[H" } else { "" };
            let job = (1..=count).fold(Process::silent(), |job, number| {
                let at = now + interval * number.into();
                let message = messages(topic, system).into_iter().flatten().nth(instance);
                let text =
                    message.map(|it| Message { at, ..it }.print(topic, at)).unwrap_or_default();
                job.then(
                    interval,
                    format!("{clear}\nTOPIC: {topic} instance {instance} #{number}\n{text}"),
                )
            });
            job.stopped_by_any_key()
        }
    }
}

pub type Fields = Vec<(&'static str, String)>;

pub struct Message {
    pub at: Duration,
    pub fields: Fields,
}

impl Message {
    fn print(&self, topic: &str, now: Duration) -> String {
        let timestamp = self.at.as_micros();
        let age = now.saturating_sub(self.at).as_secs_f64() + 0.001;
        let fields = lines(self.fields.iter().map(|(name, value)| format!("    {name}: {value}")));
        format!(" {topic}\n    timestamp: {timestamp} ({age:.6} seconds ago)\n{fields}\n")
    }
}

/// The latest of each instance. `None` for a topic that the firmware does not know.
fn messages(topic: &str, system: &mut System) -> Option<Vec<Message>> {
    if !TOPICS.iter().any(|(name, ..)| *name == topic) {
        return connector_topics::messages(topic, system);
    } else if !is_published(topic, system) {
        return Some(Vec::new());
    }
    let instances = if topic == "actuator_outputs" { modules::mixers(system) } else { 1 };
    let all = sensor_topics::readings(topic, system)
        .unwrap_or_else(|| vec![states(topic, system); instances]);
    Some(all.into_iter().map(|fields| Message { at: system.uptime, fields }).collect())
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
