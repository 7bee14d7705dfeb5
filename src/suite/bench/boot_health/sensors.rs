//! Whether each sensor that the board is configured to have gives data.

use std::time::Duration;

use mavlink::MessageData;
use mavlink::dialects::common::{MavSysStatusSensor as Bit, SYS_STATUS_DATA};
use tokio::time::sleep;

use crate::board::nsh::{Listener, Topics};
use crate::harness::{Bench, OrFail, Stop};
use crate::model::{Deadline, Measurement};
use crate::protocol::command;
use crate::suite::fitted::COMMAND_LIMIT;

/// Only these: a healthy board without a receiver reports RC just as a dead sensor.
const SENSORS: [(&str, Bit, &str); 4] = [
    ("gyro", Bit::MAV_SYS_STATUS_SENSOR_3D_GYRO, "sensor_gyro"),
    ("accelerometer", Bit::MAV_SYS_STATUS_SENSOR_3D_ACCEL, "sensor_accel"),
    ("magnetometer", Bit::MAV_SYS_STATUS_SENSOR_3D_MAG, "sensor_mag"),
    ("barometer", Bit::MAV_SYS_STATUS_SENSOR_ABSOLUTE_PRESSURE, "sensor_baro"),
];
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
        if gives_data { &mut working } else { &mut silent }.push(kind);
    }
    if silent.is_empty() {
        bench.pass(CHECK, format_args!("data from: {}", working.join(", ")));
    } else {
        bench.fail(CHECK, format_args!("configured, but giving no data: {}", silent.join(", ")));
    }
    Ok(())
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
async fn is_fresh(
    bench: &Bench,
    check: &str,
    topic: &str,
    topics: Option<&Topics>,
) -> Result<bool, Stop> {
    if topics.is_some_and(|topics| is_publishing(topics, topic)) {
        return Ok(true);
    }
    let output =
        bench.shell().query(&format!("listener {topic}"), COMMAND_LIMIT).await.or_fail(check)?;
    let samples =
        Listener::parse(&output.raw).map(|listener| listener.instances).unwrap_or_default();
    Ok(samples.values().any(|sample| sample.age_s().is_some_and(|age| age < FRESH_S)))
}
