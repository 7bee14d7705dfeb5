//! Whether the board would arm, and if not, why.

use std::time::Duration;

use mavlink::MessageData;
use mavlink::dialects::common::{MavSysStatusSensor, SYS_STATUS_DATA};
use tokio::time::{Instant, sleep};

use crate::harness::{Bench, OrFail, Stop};
use crate::protocol::command;

const CHECK: &str = "prearm";
/// Commander reports at most every 2 s
/// (`src/modules/commander/HealthAndArmingChecks/Common.hpp`), and status texts are a stream.
const REPORT_DELAY: Duration = Duration::from_secs(3);

pub async fn judge(bench: &Bench, is_required: bool) -> Result<(), Stop> {
    let link = bench.link();
    bench.doing("asking for the pre-arm checks");
    let frame = command::request(link, SYS_STATUS_DATA::ID, link.stall_limit()).await;
    let health =
        frame.or_fail(CHECK)?.decode().map(|it: SYS_STATUS_DATA| it.onboard_control_sensors_health);
    let is_ready = health
        .is_some_and(|health| health.contains(MavSysStatusSensor::MAV_SYS_STATUS_PREARM_CHECK));
    let finding = if is_ready {
        "the board is ready to arm".to_owned()
    } else {
        format!("the board would not arm: {}", reasons(bench).await)
    };
    if is_required {
        bench.check(CHECK, is_ready, finding);
    } else {
        bench.note(finding);
    }
    Ok(())
}

async fn reasons(bench: &Bench) -> String {
    let link = bench.link();
    let asked = Instant::now();
    if let Err(error) = command::run_prearm_checks(link).await {
        return format!("it gave no reason ({error})");
    }
    sleep(REPORT_DELAY).await;
    let mut reasons: Vec<String> = link.status(|status| {
        let since = status.texts.iter().filter(|(at, _)| *at >= asked);
        let reasons = since.filter_map(|(_, text)| text.strip_prefix("Preflight Fail: "));
        reasons.map(str::to_owned).collect()
    });
    reasons.sort();
    reasons.dedup();
    if reasons.is_empty() {
        // These are sent as events, which only a ground station with PX4's metadata can read.
        return "its flight mode lacks something, such as a position or a pilot's input".to_owned();
    }
    reasons.join("; ")
}
