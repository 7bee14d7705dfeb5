//! Whether each sensor that the board is configured to have gives data.

use std::time::Duration;

use mavlink::MessageData;
use mavlink::dialects::common::{MavSysStatusSensor as Bit, SYS_STATUS_DATA};
use tokio::time::sleep;

use super::topics::{await_fresh, is_publishing};
use crate::board::nsh::Topics;
use crate::harness::{Bench, OrFail, Stop, capabilities};
use crate::model::{Deadline, Measurement, MeasurementKind, Quirk};
use crate::protocol::command;

const ACCELEROMETER: Bit = Bit::MAV_SYS_STATUS_SENSOR_3D_ACCEL;
/// No board flies without these, whatever it reports.
const IMU: Bit = ACCELEROMETER.union(Bit::MAV_SYS_STATUS_SENSOR_3D_GYRO);
/// Only these: a healthy board without a receiver reports RC just as a dead sensor.
const SENSORS: [(&str, Bit, &str); 4] = [
    ("gyro", Bit::MAV_SYS_STATUS_SENSOR_3D_GYRO, "sensor_gyro"),
    ("accelerometer", ACCELEROMETER, "sensor_accel"),
    ("magnetometer", Bit::MAV_SYS_STATUS_SENSOR_3D_MAG, "sensor_mag"),
    ("barometer", Bit::MAV_SYS_STATUS_SENSOR_ABSOLUTE_PRESSURE, "sensor_baro"),
];
const HEALTH_LIMIT: Duration = Duration::from_secs(10);
/// The uptime by which each driver has started.
pub const SENSORS_DUE: Duration = Duration::from_secs(25);
/// With no airframe and no calibration, v1.15.4 has given its first attitude after 34 s.
const ESTIMATOR_DUE: Duration = Duration::from_secs(90);

pub async fn judge(bench: &Bench, topics: Option<&Topics>) -> Result<(), Stop> {
    const CHECK: &str = "sensors";
    bench.doing("sensors");
    let status = health(bench, CHECK).await?;
    let is_accel_unreported =
        bench.board.capabilities().await.quirks.contains(&Quirk::AccelerometerNeverPresent);
    let mut working = Vec::new();
    let mut silent = Vec::new();
    for (kind, bit, topic) in SENSORS {
        // A required sensor that never started is enabled and not present
        // (`src/modules/mavlink/streams/SYS_STATUS.hpp`).
        if !status.onboard_control_sensors_enabled.union(IMU).contains(bit) {
            continue;
        }
        let is_healthy = status.onboard_control_sensors_health.contains(bit);
        let is_fresh = match topics {
            Some(topics) if is_publishing(topics, topic) => Some(true),
            _ => await_fresh(bench, CHECK, topic, SENSORS_DUE).await?,
        };
        let gives_data = is_fresh.unwrap_or(status.onboard_control_sensors_present.contains(bit));
        if is_fresh.is_none() && gives_data && !is_healthy {
            bench.untested(
                format_args!("whether the {kind} still gives data"),
                capabilities::lack_of("listener"),
            );
        }
        bench.measure(
            Measurement::new(format_args!("sensor {kind}"), gives_data.into(), "")
                .of_kind(MeasurementKind::Sensor),
        );
        if gives_data && !is_healthy && !(bit == ACCELEROMETER && is_accel_unreported) {
            bench.warn(format_args!(
                "PX4 reports the {kind} as unhealthy; it may only want calibrating"
            ));
        }
        if gives_data { &mut working } else { &mut silent }.push(kind);
    }
    if silent.is_empty() {
        bench.pass(CHECK, format_args!("data from: {}", working.join(", ")));
    } else {
        bench.fail(CHECK, format_args!("configured, but giving no data: {}", silent.join(", ")));
    }
    Ok(())
}

/// The topic of the slowest gyro or accelerometer, and its rate in hertz.
pub fn slowest_imu(topics: &Topics) -> Option<(&str, u32)> {
    let is_imu = |key: &str| matches!(key.split('#').next(), Some("sensor_gyro" | "sensor_accel"));
    let rates = topics.rates.iter().map(|(key, &rate)| (key.as_str(), rate));
    rates.filter(|(key, _)| is_imu(key)).min_by_key(|(_, rate)| *rate)
}

pub async fn judge_estimator(bench: &Bench, topic: &str) -> Result<(), Stop> {
    const CHECK: &str = "estimator";
    if topic.is_empty() {
        return Ok(());
    }
    match await_fresh(bench, CHECK, topic, ESTIMATOR_DUE).await? {
        Some(true) => bench.pass(CHECK, format_args!("{topic} is published")),
        Some(false) => bench.fail(CHECK, format_args!("{topic} is not being published")),
        None => bench.untested("the estimator", capabilities::lack_of("listener")),
    }
    Ok(())
}

/// The kinds of sensor that commander has data from.
pub async fn present(
    bench: &Bench,
    check: &str,
) -> Result<impl Iterator<Item = &'static str> + use<>, Stop> {
    let present = health(bench, check).await?.onboard_control_sensors_present;
    Ok(SENSORS.into_iter().filter(move |(_, bit, _)| present.contains(*bit)).map(|(kind, ..)| kind))
}

/// Everything reads healthy until commander's first report.
pub async fn health(bench: &Bench, check: &str) -> Result<SYS_STATUS_DATA, Stop> {
    let link = bench.link();
    let deadline = Deadline::after(HEALTH_LIMIT);
    while !deadline.has_passed() {
        let frame =
            command::request(link, SYS_STATUS_DATA::ID, link.stall_limit()).await.or_fail(check)?;
        match frame.decode::<SYS_STATUS_DATA>() {
            Some(status) if !status.onboard_control_sensors_present.is_empty() => {
                return Ok(status);
            }
            _ => sleep(link.patience()).await,
        }
    }
    Err(deadline.stall("commander's health report").on(link).reached("no sensor is present"))
        .or_fail(check)
}
