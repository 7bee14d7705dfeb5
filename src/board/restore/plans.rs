//! Putting a downloaded mission or geofence back on the board.

use crate::link::Link;
use crate::protocol::OnProgress;
use crate::protocol::mission::{self, Item, Kind, UploadError};

const MAX_AIMS: usize = 4;

/// Uploads what will read back as `wanted`.
///
/// PX4 rounds a yaw on its way in and again on its way out
/// (`src/modules/mavlink/mavlink_mission.cpp`), so that every restore would shift it a little. It is
/// aimed off until it reads back to the bit.
pub async fn put_plan(
    link: &Link,
    kind: Kind,
    wanted: &[Item],
    on_progress: OnProgress<'_>,
) -> Result<(), UploadError> {
    let mut aimed: Vec<_> = wanted.iter().copied().map(Item::for_upload).collect();
    kind.upload(link, &aimed, on_progress).await?;
    for _ in (0..MAX_AIMS).filter(|_| wanted.iter().any(Item::has_yaw)) {
        let read = kind.download(link, on_progress).await?;
        let corrected: Vec<_> = aimed
            .iter()
            .zip(wanted)
            .zip(&read)
            .map(|((sent, wanted), read)| sent.aimed(wanted, read))
            .collect();
        if corrected == aimed || mission::difference(wanted, &read).is_some() {
            break;
        }
        aimed = corrected;
        kind.upload(link, &aimed, on_progress).await?;
    }
    Ok(())
}
