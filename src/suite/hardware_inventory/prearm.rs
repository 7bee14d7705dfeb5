//! Whether the board would arm, and if not, why.

use mavlink::MessageData;
use mavlink::dialects::common::{MavSysStatusSensor, SYS_STATUS_DATA};
use tokio::time::Instant;

use crate::harness::{Bench, OrFail, Stop};
use crate::protocol::command;

const CHECK: &str = "prearm";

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
    let problems = bench.board.arming_report().await.map(|it| it.problems).unwrap_or_default();
    if !problems.is_empty() {
        return problems.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ");
    }
    let mut reasons: Vec<String> = link.status(|status| {
        let since = status.texts.iter().filter(|(at, _)| *at >= asked);
        let reasons = since.filter_map(|(_, text)| text.strip_prefix("Preflight Fail: "));
        reasons.map(str::to_owned).collect()
    });
    reasons.sort();
    reasons.dedup();
    if reasons.is_empty() {
        // These are sent only as events, which cannot be read without the board's metadata.
        return "its flight mode lacks something, such as a position or a pilot's input".to_owned();
    }
    reasons.join("; ")
}
