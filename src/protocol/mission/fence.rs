//! The stored geofence, which travels as a mission does.

use mavlink::dialects::common::MavMissionType;

use super::{Item, clear_plan, download_plan, upload_plan};
use crate::link::Link;
use crate::model::Fault;

const FENCE: MavMissionType = MavMissionType::MAV_MISSION_TYPE_FENCE;

pub async fn download(link: &Link) -> Result<Vec<Item>, Fault> {
    download_plan(link, FENCE, &|_, _| {}).await
}

pub async fn upload(link: &Link, items: &[Item]) -> Result<(), Fault> {
    Ok(upload_plan(link, FENCE, items, &|_, _| {}).await?)
}

pub async fn clear(link: &Link) -> Result<(), Fault> {
    clear_plan(link, FENCE).await
}
