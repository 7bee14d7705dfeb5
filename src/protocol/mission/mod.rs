//! The stored mission (`src/modules/mavlink/mavlink_mission.cpp`). Fence and rally points are
//! left alone.

mod download;
pub mod item;

use std::time::Duration;

use mavlink::MessageData;
use mavlink::dialects::common::{
    MISSION_ACK_DATA, MISSION_CLEAR_ALL_DATA, MISSION_COUNT_DATA, MISSION_ITEM_INT_DATA,
    MISSION_REQUEST_INT_DATA, MavMissionResult, MavMissionType,
};

pub use self::download::download;
pub use self::item::{Item, difference, fingerprint};
use super::OnProgress;
use super::exchange::exchange;
use crate::link::{Inbox, Link};
use crate::model::{Deadline, Fault, Stall};

const MISSION: MavMissionType = MavMissionType::MAV_MISSION_TYPE_MISSION;
const ACCEPTED: MavMissionResult = MavMissionResult::MAV_MISSION_ACCEPTED;
/// Up to v1.16, the first item on a link is asked for with this older message.
const MISSION_REQUEST: u32 = 40;
/// A transfer that was left open, on any link, blocks the next one for 5 s.
const BUSY: Duration = Duration::from_secs(6);

#[derive(Debug, thiserror::Error)]
pub enum UploadError {
    #[error("the board has no room for {0} items")]
    NoSpace(usize),
    #[error(transparent)]
    Fault(#[from] Fault),
}

impl From<UploadError> for Fault {
    fn from(error: UploadError) -> Self {
        match error {
            UploadError::Fault(fault) => fault,
            no_space @ UploadError::NoSpace(_) => Self::board(no_space),
        }
    }
}

/// Replaces the stored mission. One with the same items is acknowledged but keeps its old
/// progress, so [`clear`] first if it is to be flown.
pub async fn upload(
    link: &Link,
    items: &[Item],
    on_progress: OnProgress<'_>,
) -> Result<(), UploadError> {
    let count = u16::try_from(items.len()).map_err(|_| UploadError::NoSpace(items.len()))?;
    if count == 0 {
        return Ok(clear(link).await?);
    }
    let ids = [MISSION_REQUEST, MISSION_REQUEST_INT_DATA::ID, MISSION_ACK_DATA::ID];
    let mut inbox = begin(link, &ids).await?;
    let (target_system, target_component) = link.target();
    let announce = |attempt| {
        cancel_if_repeating(link, attempt);
        link.send(&MISSION_COUNT_DATA {
            count,
            target_system,
            target_component,
            ..MISSION_COUNT_DATA::DEFAULT
        });
    };
    let mut refusal = None;
    let first_request = async {
        loop {
            match reply(link, &mut inbox).await {
                Reply::Request(0) => return Ok(()),
                Reply::Ack(MavMissionResult::MAV_MISSION_NO_SPACE) => {
                    return Err(UploadError::NoSpace(items.len()));
                }
                Reply::Ack(result) if result != ACCEPTED => refusal = Some(result),
                _ => {}
            }
        }
    };
    let limit = link.stall_limit() + BUSY;
    match exchange(link, "the mission upload", limit, announce, first_request).await {
        Ok(started) => started?,
        Err(stall) => {
            return Err(refusal.map_or(stall.into(), |r| refused("the upload", r)).into());
        }
    }
    Ok(send_items(link, &mut inbox, items, on_progress).await?)
}

async fn send_items(
    link: &Link,
    inbox: &mut Inbox,
    items: &[Item],
    on_progress: OnProgress<'_>,
) -> Result<(), Fault> {
    for (seq, item) in (0..=u16::MAX).zip(items) {
        let is_last = usize::from(seq) + 1 == items.len();
        let send =
            |_| link.send_payload(MISSION_ITEM_INT_DATA::ID, item.encode(seq, link.target()));
        let taken = async {
            loop {
                match reply(link, inbox).await {
                    Reply::Request(next) if seq.checked_add(1) == Some(next) => return Ok(()),
                    Reply::Ack(ACCEPTED) if is_last => return Ok(()),
                    // PX4 asks again every 250 ms, and answering each would fill a slow link.
                    Reply::Ack(ACCEPTED) | Reply::Request(_) => {}
                    Reply::Ack(result) => return Err(refused(&format!("item {seq}"), result)),
                }
            }
        };
        exchange(link, "the mission upload", link.stall_limit(), send, taken)
            .await
            .map_err(|stall| at_item(stall, seq, items.len()))??;
        on_progress(usize::from(seq) + 1, items.len());
    }
    Ok(())
}

pub async fn clear(link: &Link) -> Result<(), Fault> {
    let mut inbox = begin(link, &[MISSION_ACK_DATA::ID]).await?;
    let (target_system, target_component) = link.target();
    let ask = |attempt| {
        cancel_if_repeating(link, attempt);
        link.send(&MISSION_CLEAR_ALL_DATA {
            target_system,
            target_component,
            mission_type: MISSION,
        });
    };
    let mut refusal = None;
    let accepted = async {
        loop {
            match reply(link, &mut inbox).await {
                Reply::Ack(ACCEPTED) => return,
                Reply::Ack(result) => refusal = Some(result),
                Reply::Request(_) => {}
            }
        }
    };
    let cleared =
        exchange(link, "clearing the mission", link.stall_limit() + BUSY, ask, accepted).await;
    cleared.map_err(|stall| refusal.map_or(stall.into(), |r| refused("clearing the mission", r)))
}

/// A repeated last item is acknowledged again. A round trip lets such strays go by first.
async fn begin(link: &Link, ids: &[u32]) -> Result<Inbox, Fault> {
    link.round_trip(&Deadline::after(link.stall_limit())).await?;
    Ok(link.subscribe(ids))
}

/// Silence can mean that an earlier transfer of ours is still open.
fn cancel_if_repeating(link: &Link, attempt: u32) {
    if attempt > 0 {
        acknowledge(link, MavMissionResult::MAV_MISSION_OPERATION_CANCELLED);
    }
}

fn acknowledge(link: &Link, mavtype: MavMissionResult) {
    let (target_system, target_component) = link.target();
    link.send(&MISSION_ACK_DATA {
        target_system,
        target_component,
        mavtype,
        ..MISSION_ACK_DATA::DEFAULT
    });
}

enum Reply {
    Request(u16),
    Ack(MavMissionResult),
}

async fn reply(link: &Link, inbox: &mut Inbox) -> Reply {
    loop {
        let frame = inbox.next().await.frame;
        if frame.id != MISSION_ACK_DATA::ID {
            // Both kinds of request have this layout.
            let [s0, s1, system, component, mission_type] = frame.payload();
            if mission_type == MISSION as u8 && link.is_for_us(system, component) {
                return Reply::Request(u16::from_le_bytes([s0, s1]));
            }
        } else if let Some(ack) = frame.decode::<MISSION_ACK_DATA>()
            && ack.mission_type == MISSION
            && link.is_for_us(ack.target_system, ack.target_component)
        {
            return Reply::Ack(ack.mavtype);
        }
    }
}

fn refused(what: &str, result: MavMissionResult) -> Fault {
    Fault::board(format_args!("the board refused {what} ({result:?})"))
}

fn at_item(stall: Stall, seq: u16, count: usize) -> Stall {
    stall.reached(format_args!("at item {seq} of {count}"))
}
