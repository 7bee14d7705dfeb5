//! What the sensors publish.

use glam::DVec3;

use super::topics::Fields;
use crate::virtual_board::firmware::System;
use crate::virtual_board::firmware::sensors::{Imu, UNHEATED_C};
use crate::virtual_board::{Defect, Quirk};

const MAG_ID: i32 = 396_825;
const BARO_IDS: [i32; 2] = [6_780_433, 12_018_465];
const PRESSURE_PA: f32 = 95_580.0;

/// One message for each instance. `None` for a topic that is not a sensor's.
pub fn readings(topic: &str, system: &mut System) -> Option<Vec<Fields>> {
    let imus = system.imus();
    let imus = imus.iter();
    let field = system.field();
    Some(match topic {
        "sensor_accel" => {
            imus.map(|it| raw(it.id, axes(it.accel), it.accel_noise, it.celsius, system)).collect()
        }
        "sensor_gyro" => {
            imus.map(|it| raw(it.id, axes(it.gyro), it.gyro_noise, it.celsius, system)).collect()
        }
        "sensor_mag" => vec![raw(MAG_ID, axes(field), 0.002, UNHEATED_C, system)],
        "sensor_baro" => {
            let is_off = system.has(Defect::BaroOffset);
            let count = if !system.sih && (is_off || system.is(Quirk::ThreeImus)) { 2 } else { 1 };
            let pressures = [PRESSURE_PA, PRESSURE_PA + if is_off { 3000.0 } else { 40.0 }];
            let chips = BARO_IDS.into_iter().zip(pressures).take(count);
            chips
                .map(|(id, pascals)| raw(id, [("pressure", pascals)], 2.0, UNHEATED_C, system))
                .collect()
        }
        "vehicle_imu_status" => imus.map(status).collect(),
        "sensors_status_imu" => vec![votes(imus.as_slice())],
        "vehicle_magnetometer" => {
            vec![vec![("device_id", device(MAG_ID)), ("magnetometer_ga", format!("{field:.5}"))]]
        }
        _ => return None,
    })
}

fn axes(vector: DVec3) -> [(&'static str, f32); 3] {
    [("x", vector.x as f32), ("y", vector.y as f32), ("z", vector.z as f32)]
}

fn device(id: i32) -> String {
    format!("{id} (Type: 0x{:02X})", id >> 16)
}

fn raw<const N: usize>(
    id: i32,
    means: [(&'static str, f32); N],
    noise: f32,
    celsius: f32,
    system: &mut System,
) -> Fields {
    let mut fields = vec![("device_id", device(id))];
    fields.extend(means.map(|(name, mean)| (name, format!("{:.5}", mean + system.noise(noise)))));
    fields.push(("temperature", format!("{:.5}", celsius + system.noise(0.05))));
    fields.push(("error_count", "0".to_owned()));
    fields
}

fn status(imu: &Imu) -> Fields {
    let variance = |noise: f32| format!("{:.5}", DVec3::splat(f64::from(noise * noise)));
    vec![
        ("accel_device_id", device(imu.id)),
        ("gyro_device_id", device(imu.id)),
        ("accel_clipping", format!("[0, 0, {}]", imu.clips)),
        ("gyro_clipping", "[0, 0, 0]".to_owned()),
        ("accel_error_count", "2".to_owned()),
        ("gyro_error_count", "2".to_owned()),
        ("mean_accel", format!("{:.5}", imu.accel)),
        ("mean_gyro", format!("{:.5}", imu.gyro)),
        ("var_accel", variance(imu.accel_noise)),
        ("var_gyro", variance(imu.gyro_noise)),
        ("temperature_accel", format!("{:.5}", imu.celsius)),
        ("temperature_gyro", format!("{:.5}", imu.celsius)),
    ]
}

fn votes(imus: &[Imu]) -> Fields {
    let each = |value: fn(&Imu) -> String| {
        format!("[{}]", imus.iter().map(value).collect::<Vec<_>>().join(", "))
    };
    let ids = each(|imu| imu.id.to_string());
    let priorities = each(|_| "50".to_owned());
    vec![
        ("accel_device_ids", ids.clone()),
        ("accel_healthy", each(|_| "True".to_owned())),
        ("accel_priority", priorities.clone()),
        ("gyro_device_ids", ids),
        (
            "gyro_healthy",
            each(|imu| if imu.gyro_noise > 0.0 { "True" } else { "False" }.to_owned()),
        ),
        ("gyro_priority", priorities),
    ]
}
