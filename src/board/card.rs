//! The board's storage card.

use mavlink::MessageData;
use mavlink::dialects::common::STORAGE_INFORMATION_DATA;

use super::Board;
use crate::model::BenchError;
use crate::protocol::command;
use crate::protocol::ftp::{Entry, Ftp};

const WATCHDOG_FOLDER: &str = "task_watchdog";
/// More than any folder of ours holds.
const MAX_REMOVALS: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Space {
    /// 0 when no card is mounted.
    pub total_mib: f32,
    pub free_mib: f32,
}

impl Board {
    /// The crash reports on any of the board's storage
    /// (`src/modules/commander/HealthAndArmingChecks/checks/sdcardCheck.cpp`).
    pub async fn fault_files(&self) -> Result<Vec<String>, BenchError> {
        let others = self.capabilities().await.other_storage;
        let mut reports = Vec::new();
        for root in std::iter::once(self.card_root().await?).chain(others) {
            let entries = self.list(&root).await?;
            reports.extend(files_starting_with(["fault_", "wdg_"], &root, &entries));
            if entries.iter().any(|entry| entry.name == WATCHDOG_FOLDER) {
                let folder = format!("{root}/{WATCHDOG_FOLDER}");
                let entries = self.list(&folder).await?;
                reports.extend(files_starting_with(["wdg_", "load_"], &folder, &entries));
            }
        }
        Ok(reports)
    }

    /// A folder that is not there is empty.
    pub async fn list(&self, folder: &str) -> Result<Vec<Entry>, BenchError> {
        let folder = if folder.is_empty() { "/" } else { folder };
        Ok(Ftp::new(&self.link).list(folder).await?.unwrap_or_default())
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
    pub async fn remove_from_card(&self, path: &str) -> Result<(), BenchError> {
        let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
        let siblings = self.list(parent).await?;
        let found = siblings.iter().find(|entry| entry.name == name);
        let mut doomed = Vec::from_iter(found.map(|entry| (path.to_owned(), entry.size.is_none())));
        let mut next = 0;
        while let Some((path, is_folder)) =
            doomed.get(next).filter(|_| next < MAX_REMOVALS).cloned()
        {
            if is_folder {
                let entries = self.list(&path).await?;
                doomed.extend(
                    entries.iter().map(|e| (format!("{path}/{}", e.name), e.size.is_none())),
                );
            }
            next += 1;
        }
        let mut ftp = Ftp::new(&self.link);
        for (path, is_folder) in doomed.iter().rev() {
            ftp.remove(path, *is_folder).await?;
        }
        Ok(())
    }
}

fn files_starting_with(starts: [&str; 2], folder: &str, entries: &[Entry]) -> Vec<String> {
    let files = entries.iter().filter(|entry| entry.size.is_some());
    let found = files.filter(|file| starts.iter().any(|start| file.name.starts_with(start)));
    found.map(|file| format!("{folder}/{}", file.name)).collect()
}
