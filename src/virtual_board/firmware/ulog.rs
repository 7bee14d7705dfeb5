//! Writes the ULog format (`docs/en/dev_log/ulog_file_format.md`), at about 30 kB/s.

use std::ops::Range;
use std::time::Duration;

use glam::{EulerRot, Quat};

use super::System;
use super::identity::HW_ARCH;
use crate::virtual_board::Defect;

const MAGIC_AND_VERSION: &[u8] = b"ULog\x01\x12\x35\x01";
const IMU_INTERVAL_US: usize = 2000;

/// In the order of their ids.
#[derive(Clone, Copy)]
enum Topic {
    SensorCombined,
    Attitude,
    GlobalPosition,
    Status,
}

const FORMATS: [(&str, &str); 4] = [
    ("sensor_combined", "float[3] gyro_rad;float[3] accelerometer_m_s2;"),
    ("vehicle_attitude", "float[4] q;"),
    ("vehicle_global_position", "double lat;double lon;float alt;"),
    ("vehicle_status", "uint8_t arming_state;uint8_t nav_state;uint8_t hil_state;"),
];

/// Everything that comes before the first data.
pub fn header(system: &System) -> Vec<u8> {
    let mut log = [MAGIC_AND_VERSION, &(system.uptime.as_micros() as u64).to_le_bytes()].concat();
    message(&mut log, b'B', &[&[0; 40]]);
    let hash = hex::encode(system.flash.git_hash);
    let guid = hex::encode(system.guid);
    for (name, value) in
        [("sys_name", "PX4"), ("ver_hw", HW_ARCH), ("ver_sw", &hash), ("sys_uuid", &guid)]
    {
        keyed(&mut log, b'I', &format!("char[{}] {name}", value.len()), value.as_bytes());
    }
    for (name, fields) in FORMATS {
        message(&mut log, b'F', &[format!("{name}:uint64_t timestamp;{fields}").as_bytes()]);
    }
    for param in system.params.used() {
        let key = format!("{} {}", if param.is_float { "float" } else { "int32_t" }, param.name);
        keyed(&mut log, b'P', &key, &param.bits().to_le_bytes());
    }
    for (id, (name, _)) in (0_u16..).zip(FORMATS) {
        message(&mut log, b'A', &[&[0], &id.to_le_bytes(), name.as_bytes()]);
    }
    log
}

/// The log that is sent over a link, which here ends after one reading of the load.
pub fn streamed(system: &System) -> Vec<u8> {
    let time_us = (system.uptime.as_micros() as u64).to_le_bytes();
    let mut log = [MAGIC_AND_VERSION, &time_us].concat();
    let ram: f32 = if system.has(Defect::RamLow) { 0.99 } else { 0.4 };
    message(&mut log, b'F', &[b"cpuload:uint64_t timestamp;float load;float ram_usage;"]);
    message(&mut log, b'A', &[b"\0\0\0cpuload"]);
    message(
        &mut log,
        b'D',
        &[&[0, 0], &time_us, &(system.load() / 100.0).to_le_bytes(), &ram.to_le_bytes()],
    );
    log
}

/// Appends the samples of a short span of uptime.
pub fn record(log: &mut Vec<u8>, system: &mut System, span: Range<Duration>) {
    let start = span.start.as_micros() as u64;
    let end = span.end.as_micros() as u64;
    if system.has(Defect::CardSlowWrite) && span.start.as_secs() % 3 == 2 {
        return message(log, b'O', &[&(((end - start) / 1000) as u16).to_le_bytes()]);
    }
    let (roll, pitch) = system.vehicle.tilt();
    let [x, y, z, w] = Quat::from_euler(EulerRot::ZYX, 0.0, pitch, roll).to_array();
    let attitude = [w, x, y, z].map(f32::to_le_bytes);
    let place = system.global_position();
    let place =
        [&place.x.to_le_bytes()[..], &place.y.to_le_bytes(), &(place.z as f32).to_le_bytes()];
    let vehicle = &system.vehicle;
    let status = [vehicle.arming_state(), vehicle.mode.nav_state(), system.hil().into()];

    sample(log, Topic::GlobalPosition, start, &place.concat());
    sample(log, Topic::Status, start, &status);
    for time in (start..end).step_by(IMU_INTERVAL_US) {
        let noise = system.noise(0.01);
        let imu = [noise, -noise, noise, noise, -noise, noise - 9.81].map(f32::to_le_bytes);
        sample(log, Topic::SensorCombined, time, imu.as_flattened());
        sample(log, Topic::Attitude, time, attitude.as_flattened());
    }
}

fn sample(log: &mut Vec<u8>, topic: Topic, time_us: u64, fields: &[u8]) {
    message(log, b'D', &[&(topic as u16).to_le_bytes(), &time_us.to_le_bytes(), fields]);
}

fn keyed(log: &mut Vec<u8>, kind: u8, key: &str, value: &[u8]) {
    message(log, kind, &[&[key.len() as u8], key.as_bytes(), value]);
}

fn message(log: &mut Vec<u8>, kind: u8, parts: &[&[u8]]) {
    let length: usize = parts.iter().map(|part| part.len()).sum();
    log.extend_from_slice(&(length as u16).to_le_bytes());
    log.push(kind);
    for part in parts {
        log.extend_from_slice(part);
    }
}
