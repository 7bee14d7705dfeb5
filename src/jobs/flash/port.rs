//! Tells a radio from USB. From a radio a board can be sent into its bootloader, but never
//! brought out again.

use std::time::Duration;

use tokio::time::sleep;

use crate::board::nsh::{Instance, MavlinkStatus};
use crate::harness::Bench;
use crate::model::Deadline;

/// At 57600 baud, the two frames of a round trip alone take longer.
const USB_ROUND_TRIP: Duration = Duration::from_millis(10);
const ROUND_TRIPS: usize = 5;
/// A heartbeat counts for 2.5 s (`msg/TelemetryStatus.msg`), and the status lags behind it.
const GROUND_STATION_MEMORY: Duration = Duration::from_secs(4);
const STATUS_LIMIT: Duration = Duration::from_secs(10);

/// Only if the board itself says so.
pub async fn is_slow_uart(bench: &Bench) -> bool {
    for _ in 0..ROUND_TRIPS {
        let deadline = Deadline::after(bench.link().stall_limit());
        if bench.link().round_trip(&deadline).await.is_ok() && deadline.elapsed() < USB_ROUND_TRIP {
            return false;
        }
    }
    // After this, ours is among the links with a ground station, and one used earlier is not.
    sleep(GROUND_STATION_MEMORY).await;
    let output = bench.shell().query_parsable("mavlink status", STATUS_LIMIT, MavlinkStatus::parse);
    let status = output.await.ok().and_then(|output| MavlinkStatus::parse(&output.raw).ok());
    let mut links = status.unwrap_or_default().instances;
    links.retain(|link| link.hears_ground_station);
    !links.is_empty() && links.iter().all(has_no_bootloader)
}

fn has_no_bootloader(link: &Instance) -> bool {
    link.device().is_some_and(|device| !device.contains("ACM"))
        && link.transport.as_ref().is_some_and(|port| !port.ends_with("@115200)"))
}
