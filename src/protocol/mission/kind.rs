//! The lists that travel by the mission protocol.

use std::fmt;

use mavlink::dialects::common::MavMissionType;

use super::{Item, UploadError, clear_plan, download_plan, noun, upload_plan};
use crate::link::Link;
use crate::model::BenchError;
use crate::protocol::OnProgress;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Mission,
    Fence,
}

impl Kind {
    pub async fn download(
        self,
        link: &Link,
        on_progress: OnProgress<'_>,
    ) -> Result<Vec<Item>, BenchError> {
        download_plan(link, self.on_the_wire(), on_progress).await
    }

    pub async fn upload(
        self,
        link: &Link,
        items: &[Item],
        on_progress: OnProgress<'_>,
    ) -> Result<(), UploadError> {
        upload_plan(link, self.on_the_wire(), items, 1, on_progress).await
    }

    pub async fn clear(self, link: &Link) -> Result<(), BenchError> {
        clear_plan(link, self.on_the_wire()).await
    }

    fn on_the_wire(self) -> MavMissionType {
        match self {
            Self::Mission => MavMissionType::MAV_MISSION_TYPE_MISSION,
            Self::Fence => MavMissionType::MAV_MISSION_TYPE_FENCE,
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(noun(self.on_the_wire()))
    }
}
