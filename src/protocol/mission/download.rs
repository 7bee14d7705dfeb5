//! Reading the stored mission.
//!
//! PX4 ends the transfer at any request but for the next item or the last one again
//! (`src/modules/mavlink/mavlink_mission.cpp`). Asking a few items ahead saves most of the time, but
//! cannot mend a lost frame; so after a loss the transfer starts over, one item at a time.

use mavlink::MessageData;
use mavlink::dialects::common::{
    MISSION_COUNT_DATA, MISSION_ITEM_INT_DATA, MISSION_REQUEST_INT_DATA, MISSION_REQUEST_LIST_DATA,
    MavMissionResult, MavMissionType,
};

use super::{ACCEPTED, Item, acknowledge, at_item, items_in_flight, noun, open};
use crate::link::{Frame, Inbox, Link};
use crate::model::{BenchError, Deadline};
use crate::protocol::OnProgress;
use crate::protocol::exchange::exchange;

pub(super) async fn download_plan(
    link: &Link,
    kind: MavMissionType,
    on_progress: OnProgress<'_>,
) -> Result<Vec<Item>, BenchError> {
    let items = if let Some(items) = Transfer::open(link, kind).await?.read_ahead(on_progress).await
    {
        items
    } else {
        link.count_retry();
        acknowledge(link, kind, MavMissionResult::MAV_MISSION_OPERATION_CANCELLED);
        Transfer::open(link, kind).await?.read_in_turn(on_progress).await?
    };
    // Even an empty download stays open, and blocks the next transfer, until it is acknowledged.
    acknowledge(link, kind, ACCEPTED);
    Ok(items)
}

struct Transfer<'a> {
    link: &'a Link,
    kind: MavMissionType,
    inbox: Inbox,
    count: u16,
}

impl<'a> Transfer<'a> {
    async fn open(link: &'a Link, kind: MavMissionType) -> Result<Self, BenchError> {
        let (target_system, target_component) = link.target();
        let mission_type = kind;
        let ask = || {
            link.send(&MISSION_REQUEST_LIST_DATA { target_system, target_component, mission_type });
        };
        let counted = |frame: &Frame| {
            let list = frame.decode::<MISSION_COUNT_DATA>()?;
            let is_ours = link.is_for_us(list.target_system, list.target_component);
            (is_ours && list.mission_type == kind).then_some(list.count)
        };
        let ids = [MISSION_COUNT_DATA::ID, MISSION_ITEM_INT_DATA::ID];
        let (inbox, count) = open(link, kind, &operation(kind), &ids, ask, counted).await?;
        Ok(Self { link, kind, inbox, count })
    }

    /// `None` as soon as an item is overdue.
    async fn read_ahead(mut self, on_progress: OnProgress<'_>) -> Option<Vec<Item>> {
        let mut items = Vec::new();
        let mut asked = 0;
        let window = items_in_flight(self.link);
        for seq in 0..self.count {
            while asked < self.count && asked - seq < window {
                request(self.link, self.kind, asked);
                asked += 1;
            }
            items.push(Deadline::after(self.link.patience()).wait(self.item(seq)).await?);
            on_progress(items.len(), self.count.into());
        }
        Some(items)
    }

    async fn read_in_turn(mut self, on_progress: OnProgress<'_>) -> Result<Vec<Item>, BenchError> {
        let link = self.link;
        let kind = self.kind;
        let count = self.count;
        let mut items = Vec::new();
        for seq in 0..count {
            let ask = |_| request(link, kind, seq);
            let item =
                exchange(link, operation(kind), link.stall_limit(), ask, self.item(seq)).await;
            items.push(item.map_err(|stall| at_item(stall, seq, count.into()))?);
            on_progress(items.len(), count.into());
        }
        Ok(items)
    }

    async fn item(&mut self, seq: u16) -> Item {
        loop {
            let frame = self.inbox.next().await.frame;
            if let Some((_, item)) =
                Item::decode(self.kind, &frame).filter(|(place, _)| *place == seq)
            {
                return item;
            }
        }
    }
}

fn operation(kind: MavMissionType) -> String {
    format!("the {} download", noun(kind))
}

fn request(link: &Link, kind: MavMissionType, seq: u16) {
    let (target_system, target_component) = link.target();
    let mission_type = kind;
    link.send(&MISSION_REQUEST_INT_DATA { seq, target_system, target_component, mission_type });
}
