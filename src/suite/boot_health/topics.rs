//! Whether a topic is being published.

use std::time::Duration;

use mavlink::MessageData;
use mavlink::dialects::common::{ATTITUDE_DATA, HIGHRES_IMU_DATA};
use tokio::time::sleep;

use crate::board::nsh::{Listener, Sample, Topics};
use crate::harness::capabilities::{self, COMMAND_LIMIT};
use crate::harness::{Bench, Stop};
use crate::model::Deadline;
use crate::protocol::command;
use crate::protocol::shell::Output;

const FRESH_S: f64 = 1.0;
/// A topic is believed to be silent only after this long.
const SHORTEST_WAIT: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(250);

/// `uorb top` hides a topic that nobody subscribes to, so one that it lacks may yet be fresh.
pub fn is_publishing(topics: &Topics, name: &str) -> bool {
    topics.rates.iter().any(|(key, &rate)| rate > 0 && key.split('#').next() == Some(name))
}

/// Looks until the topic is fresh, or is still not at the uptime by which it is `due`. `None` if
/// this firmware has no way to tell.
pub async fn await_fresh(
    bench: &Bench,
    check: &str,
    topic: &str,
    due: Duration,
) -> Result<Option<bool>, Stop> {
    let uptime = bench.link().status(|status| status.uptime).unwrap_or_default();
    let deadline = Deadline::after(due.saturating_sub(uptime).max(SHORTEST_WAIT));
    loop {
        let is_fresh = match listen(bench, check, topic).await? {
            Some((_, samples)) => Some(samples.iter().any(is_recent)),
            None => is_streamed(bench, topic).await,
        };
        if is_fresh != Some(false) || deadline.has_passed() {
            return Ok(is_fresh);
        }
        bench.doing(format_args!("waiting for {topic}"));
        sleep(PAUSE).await;
    }
}

/// The latest message of each instance. `None` if the build has no `listener`.
pub async fn listen(
    bench: &Bench,
    check: &str,
    topic: &str,
) -> Result<Option<(Output, Vec<Sample>)>, Stop> {
    let output =
        capabilities::query(bench, check, &format!("listener {topic}"), COMMAND_LIMIT).await?;
    Ok(output.map(|output| {
        let instances = Listener::parse(&output.raw).unwrap_or_default().instances;
        (output, instances.into_values().collect())
    }))
}

pub fn is_recent(sample: &Sample) -> bool {
    sample.age_s().is_some_and(|age| age < FRESH_S)
}

/// These messages start with the time of their data, and are sent only when there is any
/// (`src/modules/mavlink/streams`). `None` for a topic that has no such message.
async fn is_streamed(bench: &Bench, topic: &str) -> Option<bool> {
    let id = match topic {
        "vehicle_attitude" => ATTITUDE_DATA::ID,
        "sensor_accel" | "sensor_gyro" | "sensor_combined" => HIGHRES_IMU_DATA::ID,
        _ => return None,
    };
    let link = bench.link();
    let time =
        async || Some(command::request(link, id, link.stall_limit()).await.ok()?.payload::<4>());
    let Some(first) = time().await else { return Some(false) };
    sleep(PAUSE).await;
    Some(time().await.is_some_and(|second| second != first))
}
