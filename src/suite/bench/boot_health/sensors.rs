//! Whether each sensor that the board is configured to have gives data.

use std::time::Duration;

use mavlink::MessageData;
use mavlink::dialects::common::{MavSysStatusSensor as Bit, SYS_STATUS_DATA};
use tokio::time::sleep;

use crate::board::nsh::{Listener, Sample, Topics};
use crate::harness::{Bench, OrFail, Stop};
use crate::model::{Deadline, Measurement};
use crate::protocol::command;
use crate::protocol::params::{self, Value};
use crate::protocol::shell::Output;
use crate::suite::fitted::COMMAND_LIMIT;

/// Only these: a healthy board without a receiver reports RC just as a dead sensor.
const SENSORS: [(&str, Bit, &str); 4] = [
    ("gyro", Bit::MAV_SYS_STATUS_SENSOR_3D_GYRO, "sensor_gyro"),
    ("accelerometer", Bit::MAV_SYS_STATUS_SENSOR_3D_ACCEL, "sensor_accel"),
    ("magnetometer", Bit::MAV_SYS_STATUS_SENSOR_3D_MAG, "sensor_mag"),
    ("barometer", Bit::MAV_SYS_STATUS_SENSOR_ABSOLUTE_PRESSURE, "sensor_baro"),
];
const IMUS: [(&str, &str); 2] = [("CAL_GYRO", "sensor_gyro"), ("CAL_ACC", "sensor_accel")];
const CALIBRATION_SLOTS: u8 = 4;
const FRESH_S: f64 = 1.0;
const HEALTH_LIMIT: Duration = Duration::from_secs(10);

pub fn is_publishing(topics: &Topics, name: &str) -> bool {
    topics.rates.iter().any(|(key, &rate)| rate > 0 && key.split('#').next() == Some(name))
}

pub async fn judge(bench: &Bench, topics: Option<&Topics>) -> Result<(), Stop> {
    const CHECK: &str = "sensors";
    bench.doing("sensors");
    let status = health(bench, CHECK).await?;
    let (mut working, mut silent) = (Vec::new(), Vec::new());
    for (kind, bit, topic) in SENSORS {
        // A required sensor that never started is enabled and not present
        // (`src/modules/mavlink/streams/SYS_STATUS.hpp`).
        let is_present = status.onboard_control_sensors_present.contains(bit);
        if !status.onboard_control_sensors_enabled.contains(bit) {
            continue;
        }
        let gives_data = is_present && is_fresh(bench, CHECK, topic, topics).await?;
        bench.measure(Measurement::new(
            format_args!("sensor {kind}"),
            f64::from(u8::from(gives_data)),
            "",
        ));
        if gives_data && !status.onboard_control_sensors_health.contains(bit) {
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

pub fn judge_imu_rates(bench: &Bench, topics: &Topics, least_hz: u32) {
    let imus = topics
        .rates
        .iter()
        .filter(|(key, _)| IMUS.iter().any(|(_, topic)| key.split('#').next() == Some(topic)));
    if let Some((key, &rate)) = imus.min_by_key(|(_, rate)| **rate) {
        bench.check(
            "imu rate",
            rate >= least_hz,
            format_args!("{key} is the slowest, at {rate} Hz (limit {least_hz} Hz)"),
        );
    }
}

/// PX4 flies on while one IMU is left, so a dead one shows only as a calibration without a sensor.
pub async fn judge_calibrated_imus(bench: &Bench) -> Result<(), Stop> {
    const CHECK: &str = "calibrated imus";
    if bench.link().status(|status| status.heartbeat.is_some_and(|heartbeat| heartbeat.hil)) {
        return Ok(());
    }
    let read = async |name: String| {
        Ok::<_, Stop>(
            params::read_if_present(bench.link(), &name).await.or_fail(CHECK)?.map(Value::as_f64),
        )
    };
    let (mut calibrated, mut missing) = (0, Vec::new());
    for (prefix, topic) in IMUS {
        let (output, samples) = listen(bench, CHECK, topic).await?;
        for slot in (0..CALIBRATION_SLOTS).map(|slot| format!("{prefix}{slot}")) {
            let Some(id) = read(format!("{slot}_ID")).await? else { break };
            if id <= 0.0
                || !is_soldered(id as u32)
                || read(format!("{slot}_PRIO")).await? == Some(0.0)
            {
                continue;
            }
            calibrated += 1;
            // Lines pieced together over a lossy link can mix up the instances.
            let gives_data = if output.is_whole() {
                samples
                    .iter()
                    .any(|sample| sample.number("device_id") == Some(id) && is_recent(sample))
            } else {
                output.raw.contains(&id.to_string())
            };
            if !gives_data {
                missing.push(format!("{slot}_ID {id}"));
            }
        }
    }
    if !missing.is_empty() {
        bench.fail(
            CHECK,
            format_args!("calibrated and enabled, but giving no data: {}", missing.join(", ")),
        );
    } else if calibrated > 0 {
        bench.pass(CHECK, format_args!("all {calibrated} give data"));
    }
    Ok(())
}

/// A DroneCAN sensor may be unplugged on a bench, and a simulated flight leaves its own IMU in a
/// slot (`src/lib/drivers/device/Device.hpp`).
fn is_soldered(device_id: u32) -> bool {
    const DRONECAN_BUS: u32 = 3;
    const SIMULATED_IMU: u32 = 1_310_988;
    device_id & 0b111 != DRONECAN_BUS && device_id != SIMULATED_IMU
}

pub async fn judge_estimator(
    bench: &Bench,
    topic: &str,
    topics: Option<&Topics>,
) -> Result<(), Stop> {
    if !topic.is_empty() {
        let is_fresh = is_fresh(bench, "estimator", topic, topics).await?;
        bench.check(
            "estimator",
            is_fresh,
            format_args!("{topic} is {}published", if is_fresh { "" } else { "not being " }),
        );
    }
    Ok(())
}

/// Everything reads healthy until commander's first report.
async fn health(bench: &Bench, check: &str) -> Result<SYS_STATUS_DATA, Stop> {
    let (link, deadline) = (bench.link(), Deadline::after(HEALTH_LIMIT));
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

/// `uorb top` hides a topic that nobody subscribes to, so one that it lacks is asked after.
pub async fn is_fresh(
    bench: &Bench,
    check: &str,
    topic: &str,
    topics: Option<&Topics>,
) -> Result<bool, Stop> {
    if topics.is_some_and(|topics| is_publishing(topics, topic)) {
        return Ok(true);
    }
    Ok(listen(bench, check, topic).await?.1.iter().any(is_recent))
}

/// The latest message of each instance.
async fn listen(bench: &Bench, check: &str, topic: &str) -> Result<(Output, Vec<Sample>), Stop> {
    let output =
        bench.shell().query(&format!("listener {topic}"), COMMAND_LIMIT).await.or_fail(check)?;
    let instances =
        Listener::parse(&output.raw).map(|listener| listener.instances).unwrap_or_default();
    Ok((output, instances.into_values().collect()))
}

fn is_recent(sample: &Sample) -> bool {
    sample.age_s().is_some_and(|age| age < FRESH_S)
}
