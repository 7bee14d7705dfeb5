//! Foresees whether PX4 will delete old logs (`src/modules/logger/util.cpp`).
//!
//! It does so when the card has more log folders than `SDLOG_DIRS_MAX`, or too little room.
//! Releases up to v1.17 look as they boot, and later firmware as it starts a log.

use std::time::Duration;

use super::Board;
use super::card::Space;
use crate::model::BenchError;
use crate::protocol::params::{self, Params, Value};

const SETTINGS: [&str; 5] =
    ["SDLOG_MODE", "SDLOG_BACKEND", "SDLOG_DIRS_MAX", "SDLOG_ROTATE", "SDLOG_MAX_SIZE"];
/// What a release keeps free, or a tenth of a small card.
const RELEASE_RESERVE_MIB: f64 = 300.0;
/// About twice what the default topics take.
const LOG_MIB_PER_SECOND: f64 = 0.1;

/// What a job is about to do, with its restore.
#[derive(Clone, Debug, Default)]
pub struct Activity {
    pub boots: u32,
    /// How long a log of its own will be, if it makes one.
    pub log: Option<Duration>,
    /// The parameters that it will set.
    pub changes: Params,
}

impl Activity {
    pub fn boots(boots: u32) -> Self {
        Self { boots, ..Self::default() }
    }

    pub fn log(length: Duration) -> Self {
        Self { log: Some(length), ..Self::default() }
    }
}

impl Board {
    /// Why this activity would cost old logs, if it would.
    pub async fn log_rotation(&self, activity: &Activity) -> Result<Option<String>, BenchError> {
        let mut settings = Params::new();
        for name in SETTINGS {
            let held = params::read_if_present(&self.link, name).await?;
            let value = activity.changes.get(name).copied().or(held);
            settings.extend(value.map(|value| (name.to_owned(), value)));
        }
        let resumes_log = self.journal()?.is_some_and(|journal| journal.logging == Some(true));
        let Some(forecast) = Forecast::of(&settings, activity, resumes_log) else {
            return Ok(None);
        };
        let shortage = self.card_space().await.and_then(|space| forecast.shortage(space));
        if shortage.is_none() && forecast.most_folders == 0 {
            return Ok(None);
        }
        let entries = self.list(&format!("{}/log", self.card_root().await?)).await?;
        let folders = entries.iter().filter(|entry| entry.size.is_none());
        let folders: Vec<_> = folders.map(|folder| folder.name.as_str()).collect();
        Ok(forecast.excess(&folders).or(shortage).filter(|_| !folders.is_empty()))
    }
}

struct Forecast {
    /// 0 for no limit.
    most_folders: usize,
    /// How many boots will have a log.
    sessions: usize,
    cleaning: Cleaning,
}

enum Cleaning {
    /// What we write counts, even if the boot that acts on it is the user's.
    AtBoot {
        written_mib: f64,
    },
    AtLogStart {
        most_used_percent: f64,
        largest_log_mib: f64,
    },
}

impl Forecast {
    /// `None` if the logger will have no occasion to delete anything.
    fn of(settings: &Params, activity: &Activity, resumes_log: bool) -> Option<Self> {
        let setting = |name: &str| settings.get(name).copied().map(Value::as_f64);
        let mode = setting("SDLOG_MODE")? as i32;
        let writes_files = setting("SDLOG_BACKEND").is_none_or(|backend| backend as i32 & 1 == 1);
        let sessions = match mode {
            1 | 2 => (activity.boots as usize).max(activity.log.is_some().into()),
            _ => usize::from(activity.log.is_some()) + usize::from(resumes_log),
        };
        let cleaning = match setting("SDLOG_ROTATE") {
            Some(_) if sessions == 0 => return None,
            Some(most_used_percent) => Cleaning::AtLogStart {
                most_used_percent,
                largest_log_mib: setting("SDLOG_MAX_SIZE").unwrap_or_default(),
            },
            None => Cleaning::AtBoot {
                written_mib: activity.log.unwrap_or_default().as_secs_f64() * LOG_MIB_PER_SECOND,
            },
        };
        let most_folders = setting("SDLOG_DIRS_MAX").unwrap_or_default() as usize;
        (mode >= 0 && writes_files).then_some(Self { most_folders, sessions, cleaning })
    }

    fn excess(&self, folders: &[&str]) -> Option<String> {
        // A board that knows the date has one folder for the day, and otherwise one for each boot.
        let numbers_its_boots = folders.iter().any(|name| name.starts_with("sess"));
        let added = if numbers_its_boots { self.sessions } else { self.sessions.min(1) };
        let counted = match self.cleaning {
            Cleaning::AtBoot { .. } => added,
            // The last log's folder is made after the look.
            Cleaning::AtLogStart { .. } => added.saturating_sub(1),
        };
        let count = folders.len();
        let most = self.most_folders;
        let more = if counted > 0 { format!(", this adds up to {added},") } else { String::new() };
        (most > 0 && count + counted > most)
            .then(|| format!("the card has {count} log folders{more} and SDLOG_DIRS_MAX is {most}"))
    }

    fn shortage(&self, space: Space) -> Option<String> {
        let total = f64::from(space.total_mib);
        let free = f64::from(space.free_mib);
        let wanted = match self.cleaning {
            Cleaning::AtBoot { written_mib } => RELEASE_RESERVE_MIB.min(total / 10.0) + written_mib,
            Cleaning::AtLogStart { most_used_percent: ..=0.0, .. } => 0.0,
            Cleaning::AtLogStart { most_used_percent, largest_log_mib } => {
                total * (1.0 - most_used_percent / 100.0) + largest_log_mib
            }
        };
        (total > 0.0 && free < wanted).then(|| {
            format!("the card has {free:.0} MiB free and the logger wants {wanted:.0} MiB")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on_a_release(mode: i32, activity: &Activity) -> Forecast {
        let settings = [("SDLOG_MODE", mode), ("SDLOG_DIRS_MAX", 3)];
        let settings = settings.map(|(name, value)| (name.to_owned(), Value::Int(value)));
        Forecast::of(&settings.into(), activity, false).unwrap()
    }

    #[test]
    fn each_boot_that_logs_adds_a_folder_unless_the_board_knows_the_date() {
        let numbered = ["sess001", "sess002"];
        let dated = ["2025-01-01", "2025-01-02"];
        assert!(on_a_release(2, &Activity::boots(1)).excess(&numbered).is_none());
        assert!(on_a_release(2, &Activity::boots(2)).excess(&numbered).is_some());
        assert!(on_a_release(2, &Activity::boots(9)).excess(&dated).is_none());
        assert!(on_a_release(0, &Activity::boots(9)).excess(&numbered).is_none());
    }

    #[test]
    fn a_long_log_must_leave_a_release_its_reserve() {
        let space = Space { total_mib: 8000.0, free_mib: 400.0 };
        let shortage = |length| on_a_release(0, &Activity::log(length)).shortage(space);
        assert!(shortage(Duration::from_mins(1)).is_none());
        assert!(shortage(Duration::from_hours(1)).unwrap().contains("wants 660 MiB"));
    }
}
