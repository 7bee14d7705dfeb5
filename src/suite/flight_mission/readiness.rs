//! Waits for a simulated vehicle to be fit to arm, and says why if it never is.

use std::time::Duration;

use mavlink::MessageData;
use mavlink::dialects::common::{GLOBAL_POSITION_INT_DATA, MavSysStatusSensor, SYS_STATUS_DATA};
use tokio::time::sleep;

use crate::board::Board;
use crate::model::{BenchError, Deadline, Stall};
use crate::protocol::command::{self, Mode};

const POSITION_LIMIT: Duration = Duration::from_secs(90);
const READY_LIMIT: Duration = Duration::from_mins(1);
const POLL: Duration = Duration::from_millis(250);

/// The estimator's first global position, as latitude and longitude in 1e-7 degrees.
pub async fn position(board: &Board) -> Result<(i32, i32), Stall> {
    let link = board.link();
    let deadline = Deadline::after(POSITION_LIMIT);
    let mut inbox = link.subscribe(&[GLOBAL_POSITION_INT_DATA::ID]);
    while let Some(GLOBAL_POSITION_INT_DATA { lat, lon, .. }) = deadline.wait(inbox.message()).await
    {
        if (lat, lon) != (0, 0) {
            return Ok((lat, lon));
        }
    }
    Err(deadline.stall("the estimator's position").on(link).reached(objections(board).await))
}

/// Commander refuses Mission mode until navigator has checked the mission, so this insists.
pub async fn enter_mode(board: &Board, mode: Mode) -> Result<(), BenchError> {
    let link = board.link();
    let deadline = Deadline::after(READY_LIMIT);
    loop {
        let refusal = command::set_mode(link, mode).await.err();
        if Mode::of(&command::fresh_heartbeat(link).await?) == mode {
            return Ok(());
        }
        if let Some(stall @ BenchError::Stall(_)) = refusal {
            return Err(stall);
        }
        if deadline.has_passed() {
            let stall = deadline.stall(format!("the change to {mode}")).on(link);
            return Err(stall.reached(objections(board).await).into());
        }
        sleep(POLL).await;
    }
}

/// Waits for the pre-arm bit, which speaks for the current mode and comes later than a position.
pub async fn prearm(board: &Board) -> Result<(), Stall> {
    let link = board.link();
    let deadline = Deadline::after(READY_LIMIT);
    while !deadline.has_passed() {
        let status = command::request(link, SYS_STATUS_DATA::ID, link.stall_limit())
            .await?
            .decode::<SYS_STATUS_DATA>();
        let is_ready = |status: SYS_STATUS_DATA| {
            !status.onboard_control_sensors_present.is_empty()
                && status
                    .onboard_control_sensors_health
                    .contains(MavSysStatusSensor::MAV_SYS_STATUS_PREARM_CHECK)
        };
        if status.is_some_and(is_ready) {
            return Ok(());
        }
        sleep(POLL).await;
    }
    Err(deadline.stall("the pre-arm checks").on(link).reached(objections(board).await))
}

/// The board's latest reasons for not arming, in its own words.
pub async fn objections(board: &Board) -> String {
    let problems = board.arming_report().await.map(|report| report.problems).unwrap_or_default();
    if !problems.is_empty() {
        return problems.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ");
    }
    let link = board.link();
    let mut reasons: Vec<String> = Vec::new();
    link.status(|status| {
        for (_, text) in status.texts.iter().rev() {
            let is_objection =
                ["fail", "denied", "reject"].iter().any(|word| text.to_lowercase().contains(word));
            if is_objection && !reasons.contains(text) && reasons.len() < 4 {
                reasons.push(text.clone());
            }
        }
    });
    if reasons.is_empty() { "the board gave no reason".to_owned() } else { reasons.join("; ") }
}
