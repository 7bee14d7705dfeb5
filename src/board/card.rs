//! The board's storage card.

use mavlink::MessageData;
use mavlink::dialects::common::STORAGE_INFORMATION_DATA;

use super::Board;
use crate::model::Fault;
use crate::protocol::command;
use crate::protocol::ftp::Ftp;

const NUTTX_ROOT: &str = "/fs/microsd";
/// More than any folder of ours holds.
const MAX_REMOVALS: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Space {
    /// 0 when no card is mounted.
    pub total_mib: f32,
    pub free_mib: f32,
}

impl Board {
    /// Where the card is mounted. SITL serves its working folder, which is the empty path.
    pub async fn card_root(&self) -> Result<&'static str, Fault> {
        Ok(Ftp::new(&self.link).list(NUTTX_ROOT).await?.map_or("", |_| NUTTX_ROOT))
    }

    /// The crash reports that the start script has moved to the card (`ROMFS/px4fmu_common/init.d/rcS`).
    pub async fn fault_files(&self) -> Result<Vec<String>, Fault> {
        let entries = Ftp::new(&self.link).list(NUTTX_ROOT).await?.unwrap_or_default();
        let is_report = |name: &str| ["fault_", "wdg_"].iter().any(|kind| name.starts_with(kind));
        let reports = entries.iter().filter(|entry| entry.size.is_some() && is_report(&entry.name));
        Ok(reports.map(|entry| format!("{NUTTX_ROOT}/{}", entry.name)).collect())
    }

    /// `None` if the firmware does not say.
    pub async fn card_space(&self) -> Option<Space> {
        let frame =
            command::request(&self.link, STORAGE_INFORMATION_DATA::ID, self.link.patience() * 6)
                .await
                .ok()?;
        let storage: STORAGE_INFORMATION_DATA = frame.decode()?;
        Some(Space { total_mib: storage.total_capacity, free_mib: storage.available_capacity })
    }

    /// Removes a file, or a folder with all that it holds.
    pub async fn remove_from_card(&self, path: &str) -> Result<(), Fault> {
        let mut ftp = Ftp::new(&self.link);
        let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
        let siblings =
            ftp.list(if parent.is_empty() { "/" } else { parent }).await?.unwrap_or_default();
        let found = siblings.iter().find(|entry| entry.name == name);
        let mut doomed = Vec::from_iter(found.map(|entry| (path.to_owned(), entry.size.is_none())));
        let mut next = 0;
        while let Some((path, is_folder)) =
            doomed.get(next).filter(|_| next < MAX_REMOVALS).cloned()
        {
            if is_folder {
                let entries = ftp.list(&path).await?.unwrap_or_default();
                doomed.extend(
                    entries.iter().map(|e| (format!("{path}/{}", e.name), e.size.is_none())),
                );
            }
            next += 1;
        }
        for (path, is_folder) in doomed.iter().rev() {
            ftp.remove(path, *is_folder).await?;
        }
        Ok(())
    }
}
