//! The stored mission and geofence (`src/modules/mavlink/mavlink_mission.cpp`). Rally points are
//! left alone.

mod download;
mod habits;
pub mod item;
mod kind;
pub mod plan_file;

use std::time::Duration;

use mavlink::MessageData;
use mavlink::dialects::common::{
    MISSION_ACK_DATA, MISSION_CLEAR_ALL_DATA, MISSION_COUNT_DATA, MISSION_ITEM_INT_DATA,
    MISSION_REQUEST_INT_DATA, MavMissionResult, MavMissionType,
};

use self::download::download_plan;
pub use self::item::{Item, difference, fingerprint};
pub use self::kind::Kind;
use super::OnProgress;
use super::exchange::exchange;
use crate::link::{Frame, Inbox, Link};
use crate::model::{BenchError, Deadline, Stall};

const MISSION: MavMissionType = MavMissionType::MAV_MISSION_TYPE_MISSION;
const ACCEPTED: MavMissionResult = MavMissionResult::MAV_MISSION_ACCEPTED;
/// Up to v1.16, the first item on a link is asked for with this older message.
const MISSION_REQUEST: u32 = 40;
/// A transfer that was left open, on any link, blocks the next one for 5 s.
const BUSY: Duration = Duration::from_secs(6);
const ASKS_BEFORE_CANCELLING: u32 = 4;

#[derive(Debug, thiserror::Error)]
pub enum UploadError {
    #[error("the board has no room for {0} items")]
    NoSpace(usize),
    /// The board understood the item, and will not have it.
    #[error("the board refused item {seq} ({result:?})")]
    Unacceptable { seq: u16, result: MavMissionResult },
    #[error(transparent)]
    Error(#[from] BenchError),
}

impl From<UploadError> for BenchError {
    fn from(error: UploadError) -> Self {
        match error {
            UploadError::Error(error) => error,
            refusal => Self::board(refusal),
        }
    }
}

pub async fn download(link: &Link, on_progress: OnProgress<'_>) -> Result<Vec<Item>, BenchError> {
    download_plan(link, MISSION, on_progress).await
}

/// Replaces the stored mission. One with the same items is acknowledged but keeps its old
/// progress, so [`clear`] first if it is to be flown.
pub async fn upload(
    link: &Link,
    items: &[Item],
    on_progress: OnProgress<'_>,
) -> Result<(), UploadError> {
    upload_plan(link, MISSION, items, 1, on_progress).await
}

/// As [`upload`], but with a few items sent before PX4 asks for them. It is for items that are known
/// to be acceptable: after a refusal, PX4 reports an error for each one that is still on its way.
pub async fn upload_ahead(
    link: &Link,
    items: &[Item],
    on_progress: OnProgress<'_>,
) -> Result<(), UploadError> {
    upload_plan(link, MISSION, items, items_in_flight(link), on_progress).await
}

pub async fn clear(link: &Link) -> Result<(), BenchError> {
    clear_plan(link, MISSION).await
}

async fn upload_plan(
    link: &Link,
    kind: MavMissionType,
    items: &[Item],
    window: u16,
    on_progress: OnProgress<'_>,
) -> Result<(), UploadError> {
    let count = u16::try_from(items.len()).map_err(|_| UploadError::NoSpace(items.len()))?;
    if count == 0 {
        return Ok(clear_plan(link, kind).await?);
    }
    let ids = [MISSION_REQUEST, MISSION_REQUEST_INT_DATA::ID, MISSION_ACK_DATA::ID];
    let (target_system, target_component) = link.target();
    let announce = || {
        link.send(&MISSION_COUNT_DATA {
            count,
            target_system,
            target_component,
            mission_type: kind,
            ..MISSION_COUNT_DATA::DEFAULT
        });
    };
    let mut refusal = None;
    let first_request = |frame: &Frame| match Reply::read(link, kind, frame)? {
        Reply::Request(seq) => (seq == 0).then_some(Ok(())),
        Reply::Ack(MavMissionResult::MAV_MISSION_NO_SPACE) => {
            Some(Err(UploadError::NoSpace(items.len())))
        }
        Reply::Ack(result) => {
            refusal = Some(result).filter(|&result| result != ACCEPTED).or(refusal);
            None
        }
    };
    let opened =
        open(link, kind, &format!("the {} upload", noun(kind)), &ids, announce, first_request)
            .await;
    let (mut inbox, started) =
        opened.map_err(|stall| refusal.map_or(stall.into(), |r| refused("the upload", r)))?;
    started?;
    send_items(link, kind, &mut inbox, items, window, on_progress).await
}

/// PX4 ignores an item that is not the next, so `widest` items may be on their way, until one is
/// lost. The last always waits for its request: it alone may be answered by an acceptance.
async fn send_items(
    link: &Link,
    kind: MavMissionType,
    inbox: &mut Inbox,
    items: &[Item],
    widest: u16,
    on_progress: OnProgress<'_>,
) -> Result<(), UploadError> {
    let count = items.len() as u16;
    let last = count.saturating_sub(1);
    let (mut seq, mut first_unsent, mut window) = (0, 0, widest);
    while seq < count {
        let send = |attempt| {
            if attempt > 0 {
                (first_unsent, window) = (seq, 1);
            }
            let end = seq.saturating_add(window).min(last).max(seq + 1);
            for (place, item) in (0..end).zip(items).skip(first_unsent.max(seq).into()) {
                link.send_encoded::<MISSION_ITEM_INT_DATA>(item.encode(kind, place, link.target()));
            }
            first_unsent = end;
        };
        // A lost request is made up for by a later one.
        let onward = seq + 1..=seq.saturating_add(widest).min(last);
        let taken = async {
            loop {
                let Some(reply) = Reply::read(link, kind, &inbox.next().await.frame) else {
                    continue;
                };
                match reply {
                    Reply::Request(next) if onward.contains(&next) => return Ok(next),
                    Reply::Ack(ACCEPTED) if seq == last => return Ok(count),
                    // PX4 asks again every 250 ms, and answering each would fill a slow link.
                    Reply::Ack(ACCEPTED) | Reply::Request(_) => {}
                    // This is how a failed write to the card is reported.
                    Reply::Ack(result @ MavMissionResult::MAV_MISSION_ERROR) => {
                        return Err(refused(&format!("item {seq}"), result).into());
                    }
                    Reply::Ack(result) => return Err(UploadError::Unacceptable { seq, result }),
                }
            }
        };
        seq = exchange(link, format!("the {} upload", noun(kind)), link.stall_limit(), send, taken)
            .await
            .map_err(|stall| BenchError::from(at_item(stall, seq, items.len())))??;
        on_progress(seq.into(), items.len());
    }
    Ok(())
}

async fn clear_plan(link: &Link, kind: MavMissionType) -> Result<(), BenchError> {
    let operation = format!("clearing the {}", noun(kind));
    let (target_system, target_component) = link.target();
    let mission_type = kind;
    let ask =
        || link.send(&MISSION_CLEAR_ALL_DATA { target_system, target_component, mission_type });
    let mut refusal = None;
    let accepted = |frame: &Frame| {
        let Reply::Ack(result) = Reply::read(link, kind, frame)? else { return None };
        refusal = Some(result);
        (result == ACCEPTED).then_some(())
    };
    let cleared = open(link, kind, &operation, &[MISSION_ACK_DATA::ID], ask, accepted).await;
    cleared.map(drop).map_err(|stall| refusal.map_or(stall.into(), |r| refused(&operation, r)))
}

/// Repeats `ask` until `answer` finds one among the frames with these `ids`. The rest of the
/// transfer arrives in the inbox.
///
/// Silence can mean that an earlier transfer of ours is still open, so it is cancelled now and
/// then. A round trip lets strays go by: answers to what was cancelled, or to a repeated last item.
async fn open<T>(
    link: &Link,
    kind: MavMissionType,
    operation: &str,
    ids: &[u32],
    ask: impl Fn(),
    mut answer: impl FnMut(&Frame) -> Option<T>,
) -> Result<(Inbox, T), Stall> {
    let deadline = Deadline::after(link.stall_limit() + BUSY);
    while !deadline.has_passed() {
        link.round_trip(&Deadline::after(link.stall_limit())).await?;
        let mut inbox = link.subscribe(ids);
        let answered = async {
            loop {
                if let Some(found) = answer(&inbox.next().await.frame) {
                    return found;
                }
            }
        };
        let limit = (link.patience() * ASKS_BEFORE_CANCELLING).min(deadline.remaining());
        if let Ok(found) = exchange(link, operation, limit, |_| ask(), answered).await {
            return Ok((inbox, found));
        }
        acknowledge(link, kind, MavMissionResult::MAV_MISSION_OPERATION_CANCELLED);
    }
    Err(deadline.stall(operation).on(link).reached("no answer to the first request"))
}

fn acknowledge(link: &Link, kind: MavMissionType, mavtype: MavMissionResult) {
    let (target_system, target_component) = link.target();
    link.send(&MISSION_ACK_DATA {
        target_system,
        target_component,
        mavtype,
        mission_type: kind,
        ..MISSION_ACK_DATA::DEFAULT
    });
}

enum Reply {
    Request(u16),
    Ack(MavMissionResult),
}

impl Reply {
    fn read(link: &Link, kind: MavMissionType, frame: &Frame) -> Option<Self> {
        if frame.id == MISSION_ACK_DATA::ID {
            let ack = frame.decode::<MISSION_ACK_DATA>()?;
            let is_ours = link.is_for_us(ack.target_system, ack.target_component);
            return (is_ours && ack.mission_type == kind).then_some(Self::Ack(ack.mavtype));
        }
        // Both kinds of request have this layout.
        let [s0, s1, system, component, mission_type] = frame.payload();
        let is_ours = mission_type == kind as u8 && link.is_for_us(system, component);
        is_ours.then_some(Self::Request(u16::from_le_bytes([s0, s1])))
    }
}

/// An item takes 50 bytes. The board receives into 600 bytes on USB, and into 300 on some UARTs
/// (`CONFIG_CDCACM_RXBUFSIZE` and `CONFIG_USART3_RXBUFSIZE` in `boards/px4/fmu-v2`).
fn items_in_flight(link: &Link) -> u16 {
    if link.is_fast() { 10 } else { 6 }
}

fn noun(kind: MavMissionType) -> &'static str {
    if kind == MISSION { "mission" } else { "geofence" }
}

fn refused(what: &str, result: MavMissionResult) -> BenchError {
    BenchError::board(format_args!("the board refused {what} ({result:?})"))
}

fn at_item(stall: Stall, seq: u16, count: usize) -> Stall {
    stall.reached(format_args!("at item {seq} of {count}"))
}
