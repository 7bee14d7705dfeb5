//! The stored mission, geofence and rally points.

use std::time::Duration;

use mavlink::dialects::common::{
    MISSION_ITEM_INT_DATA, MavCmd, MavFrame, MavMissionResult, MavMissionType,
};

use crate::virtual_board::{CRC32, Port};

pub type Item = MISSION_ITEM_INT_DATA;

pub const WAYPOINT: u16 = 16;
pub const RETURN_TO_LAUNCH: u16 = 20;
pub const LAND: u16 = 21;
pub const TAKEOFF: u16 = 22;
const NAV_ROI: u16 = 80;
const DO_SET_ROI: u16 = 201;
const ROI_NONE: i32 = 0;
const ROI_LOCATION: i32 = 3;
/// Commands up to this one navigate, and all of them but RTL have a position.
const LAST_NAVIGATION: u16 = 85;

#[derive(Default)]
pub struct Dataman {
    pub mission: StoredItems,
    pub fence: StoredItems,
    pub rally: StoredItems,
    /// The one link that may be uploading, and when it last heard from its partner.
    pub upload: Option<(Port, Duration)>,
}

#[derive(Default)]
pub struct StoredItems {
    pub items: Vec<Item>,
    /// A CRC of the items, or 0 for none.
    pub id: u32,
}

impl Dataman {
    pub fn plan(&mut self, kind: MavMissionType) -> &mut StoredItems {
        match kind {
            MavMissionType::MAV_MISSION_TYPE_FENCE => &mut self.fence,
            MavMissionType::MAV_MISSION_TYPE_RALLY => &mut self.rally,
            _ => &mut self.mission,
        }
    }
}

impl StoredItems {
    /// A circle to stay within, far from any simulator's origin.
    pub fn distant_fence() -> Self {
        let circle = Item {
            command: MavCmd::MAV_CMD_NAV_FENCE_CIRCLE_INCLUSION,
            mission_type: MavMissionType::MAV_MISSION_TYPE_FENCE,
            param1: 150.0,
            x: 100_000_000,
            y: -200_000_000,
            ..Item::DEFAULT
        };
        Self::new(Vec::from_iter(stored(circle, true)))
    }

    pub fn new(items: Vec<Item>) -> Self {
        let mut digest = CRC32.digest();
        for item in &items {
            let floats = [item.param1, item.param2, item.param3, item.param4, item.z];
            let ints = [item.frame as i32, item.command as i32, item.x, item.y];
            digest.update(floats.map(f32::to_le_bytes).as_flattened());
            digest.update(ints.map(i32::to_le_bytes).as_flattened());
        }
        Self { items, id: digest.finalize() }
    }
}

/// An item as it is stored, or why it is refused (`src/modules/mavlink/mavlink_mission.cpp`).
///
/// Releases ignore a parameter that the command has no use for; `strict` firmware refuses it.
#[expect(deprecated, reason = "PX4 still answers in the _INT frames")]
pub fn stored(mut item: Item, strict: bool) -> Result<Item, MavMissionResult> {
    item.frame = match item.frame {
        MavFrame::MAV_FRAME_GLOBAL | MavFrame::MAV_FRAME_GLOBAL_INT => {
            MavFrame::MAV_FRAME_GLOBAL_INT
        }
        MavFrame::MAV_FRAME_GLOBAL_RELATIVE_ALT | MavFrame::MAV_FRAME_GLOBAL_RELATIVE_ALT_INT => {
            MavFrame::MAV_FRAME_GLOBAL_RELATIVE_ALT_INT
        }
        MavFrame::MAV_FRAME_MISSION => MavFrame::MAV_FRAME_MISSION,
        _ => return Err(MavMissionResult::MAV_MISSION_UNSUPPORTED_FRAME),
    };
    let command = item.command as u16;
    let has_position = item.frame != MavFrame::MAV_FRAME_MISSION;
    if [NAV_ROI, DO_SET_ROI].contains(&command) {
        return stored_roi(&item, strict);
    }
    if command <= LAST_NAVIGATION && has_position == (command == RETURN_TO_LAUNCH) {
        return Err(MavMissionResult::MAV_MISSION_UNSUPPORTED);
    }
    let params = [
        (item.param1, MavMissionResult::MAV_MISSION_INVALID_PARAM1),
        (item.param2, MavMissionResult::MAV_MISSION_INVALID_PARAM2),
        (item.param3, MavMissionResult::MAV_MISSION_INVALID_PARAM3),
        (item.param4, MavMissionResult::MAV_MISSION_INVALID_PARAM4),
    ];
    let unused = match command {
        WAYPOINT | LAND => 2..3,
        TAKEOFF => 1..3,
        RETURN_TO_LAUNCH => 0..4,
        _ => 0..0,
    };
    let mut unused = params.into_iter().take(unused.end).skip(unused.start);
    if strict && let Some((_, refusal)) = unused.find(|(value, _)| value.abs() > 0.0) {
        return Err(refusal);
    }
    if command == TAKEOFF {
        (item.param1, item.param2) = (0.0, 0.0);
    }
    if [WAYPOINT, TAKEOFF, LAND].contains(&command) {
        item.param3 = 0.0;
        item.param4 = item.param4.to_radians().rem_euclid(std::f32::consts::TAU).to_degrees();
    }
    Ok(item)
}

/// Both commands are stored as one, which `strict` firmware would not have taken with a position.
#[expect(deprecated, reason = "missions still have these commands")]
fn stored_roi(item: &Item, strict: bool) -> Result<Item, MavMissionResult> {
    let has_position = item.frame != MavFrame::MAV_FRAME_MISSION;
    let is_unset = [i32::MIN, i32::MAX].contains(&item.x) || !has_position && item.x == 0;
    let mode = item.param1 as i32;
    if strict && item.command as u16 == DO_SET_ROI && !is_unset {
        Err(MavMissionResult::MAV_MISSION_INVALID_PARAM5_X)
    } else if mode != ROI_NONE && has_position != (mode == ROI_LOCATION) {
        Err(MavMissionResult::MAV_MISSION_INVALID_PARAM1)
    } else {
        Ok(Item { command: MavCmd::MAV_CMD_DO_SET_ROI, ..*item })
    }
}

/// A stored item as it reads back: a region of interest in a global frame does not show its mode.
pub fn shown(item: Item) -> Item {
    if item.command as u16 == DO_SET_ROI && item.frame != MavFrame::MAV_FRAME_MISSION {
        return Item { param1: 0.0, param2: 0.0, param3: 0.0, param4: 0.0, ..item };
    }
    item
}

#[expect(deprecated, reason = "stored items are in the _INT frames")]
pub fn is_above_sea_level(item: &Item) -> bool {
    item.frame == MavFrame::MAV_FRAME_GLOBAL_INT
}
