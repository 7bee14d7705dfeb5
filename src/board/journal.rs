//! The undo journal: what a board held before a test changed it. It reaches the disk before the
//! change reaches the board, so that it outlives a kill or a power cut.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Board;
use crate::host::{clock, file, task};
use crate::model::BenchError;
use crate::protocol::mission::{Item, fingerprint};
use crate::protocol::params::{self, Params, Value};
use crate::text;

const VERSION: u32 = 1;
const MAX_BYTES: u64 = 32 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[expect(clippy::struct_excessive_bools, reason = "each is a change of its own")]
pub struct Journal {
    version: u32,
    pub git_hash: String,
    pub opened: String,
    pub params: Option<ParamUndo>,
    /// Those of `params` that were the vehicle's, and made way for a simulated one's.
    #[serde(default)]
    pub set_aside: Vec<String>,
    /// Those of `params` that were off their defaults, if the board said.
    #[serde(default)]
    pub stored: Option<Vec<String>>,
    /// The values that we set, or were about to.
    #[serde(default)]
    pub written: Params,
    /// A restore has begun on the parameters, and may have rebooted since it last read them.
    #[serde(default)]
    pub restoring: bool,
    /// A geofence that was cleared.
    #[serde(default)]
    pub fence: Option<Vec<Item>>,
    pub mission: Option<Vec<Item>>,
    /// The [`fingerprint`] of each mission that we may have put in its place.
    #[serde(default)]
    pub our_missions: Vec<u32>,
    /// Whether the logger was writing a log.
    pub logging: Option<bool>,
    /// We may have armed the board, in simulation.
    #[serde(default)]
    pub simulated_flight: bool,
    /// A calibration of ours may be under way, which would write parameters at its end.
    #[serde(default)]
    pub calibrating: bool,
    /// Files and folders of ours that may be on the card.
    #[serde(default, rename = "litter")]
    pub temp_files: Vec<String>,
    /// Folders that we may have made, the outermost first. They are removed if they are empty.
    #[serde(default)]
    pub temp_folders: Vec<String>,
    /// The messages whose rates we have raised, by their ids.
    #[serde(default)]
    pub streams: BTreeMap<u32, StreamUndo>,
    /// The logger may be sending us a log.
    #[serde(default)]
    pub log_stream: bool,
    /// The path of its mark on the card.
    #[serde(default)]
    pub mark: Option<String>,
}

/// Intervals, as PX4 gives them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StreamUndo {
    pub before_us: i32,
    pub ours_us: i32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ParamUndo {
    pub before: Params,
    pub scope: ParamScope,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ParamScope {
    /// Only these were set. `reboot` is false where the user forbade one.
    Named { names: Vec<String>, reboot: bool },
    /// The board was booted as another airframe, which can change anything.
    All {
        /// The board's own export on its card, which also holds the parameters that it does
        /// not list.
        export: Option<String>,
        /// As we last read them, after that boot or in a restore.
        as_left: Option<Params>,
    },
}

impl Journal {
    /// A reboot undoes those, so no other computer needs to know.
    fn has_only_streams(&self) -> bool {
        let Self { version, git_hash, opened, streams, log_stream, .. } = self.clone();
        *self == Self { version, git_hash, opened, streams, log_stream, ..Self::default() }
    }

    /// Notes the parameters as they have just been read. One that is no longer listed stays noted.
    pub fn note_as_left(&mut self, now: Params) {
        if let Some(ParamUndo { scope: ParamScope::All { as_left, .. }, .. }) = &mut self.params {
            as_left.get_or_insert_default().extend(now);
        }
    }
}

impl Board {
    /// The board's open journal, if it has one.
    pub fn journal(&self) -> Result<Option<Journal>, BenchError> {
        if let Some(ours) = &self.known().journal {
            return Ok(Some(ours.clone()));
        }
        let path = self.journal_path()?;
        read(&path).map_err(|error| {
            let remedy = "`fmubench restore --discard` drops it";
            BenchError::cannot(
                format_args!("read the journal {}", path.display()),
                format!("{error}; {remedy}"),
            )
        })
    }

    /// Opens or extends the journal. Call this before making the change.
    pub async fn write_journal(&self, amend: impl FnOnce(&mut Journal)) -> Result<(), BenchError> {
        let git_hash = self.identity()?.git_hash;
        let fresh = || Journal {
            version: VERSION,
            git_hash,
            opened: clock::timestamp(),
            ..Journal::default()
        };
        let mut journal = self.journal()?.unwrap_or_else(fresh);
        amend(&mut journal);
        if journal.mark.is_some() || journal.has_only_streams() {
            return self.store_journal(journal);
        }
        let mark = self.path_of_our_mark().await;
        self.store_journal(Journal { mark: mark.clone(), ..journal })?;
        if let Some(path) = mark {
            self.put_mark(&path).await;
        }
        Ok(())
    }

    /// Changes the journal, if one is open.
    pub fn amend_journal(&self, amend: impl FnOnce(&mut Journal)) -> Result<(), BenchError> {
        let Some(mut journal) = self.journal()? else { return Ok(()) };
        amend(&mut journal);
        self.store_journal(journal)
    }

    fn store_journal(&self, journal: Journal) -> Result<(), BenchError> {
        let path = self.journal_path()?;
        tracing::debug!("writing the journal {}", path.display());
        task::blocking(|| write(&path, &journal))
            .map_err(|error| BenchError::cannot(format_args!("write {}", path.display()), error))?;
        self.known().journal = Some(journal);
        Ok(())
    }

    /// Journals the values of the only parameters that a job sets. With `reboot`, the restore
    /// restarts the board, as it must where they are read only at boot.
    pub async fn journal_params(&self, before: Params, reboot: bool) -> Result<(), BenchError> {
        let scope = ParamScope::Named { names: before.keys().cloned().collect(), reboot };
        self.write_journal(|journal| journal.params = Some(ParamUndo { before, scope })).await
    }

    /// Sets the only parameter that a job changes, for the restore to put back.
    pub async fn set_for_now(
        &self,
        name: &str,
        value: Value,
        reboot: bool,
    ) -> Result<(), BenchError> {
        let before = params::read(&self.link, name).await?;
        if before != value {
            self.journal_params([(name.to_owned(), before)].into(), reboot).await?;
            params::write(&self.link, name, value).await?;
        }
        Ok(())
    }

    /// Lets a later restore tell this mission, which is about to be uploaded, from a user's.
    pub async fn journal_our_mission(&self, items: &[Item]) -> Result<(), BenchError> {
        self.write_journal(|journal| journal.our_missions.push(fingerprint(items))).await
    }

    /// Copies the open journal, readable or not, into a new folder that is kept.
    pub fn copy_journal(&self) -> Result<Option<PathBuf>, BenchError> {
        let path = self.journal_path()?;
        let discarded = self.state_dir.path().join("discarded");
        let prefix = format!("{}_{}_", clock::folder_stamp(), self.identity()?.guid);
        let copy = || {
            if !path.try_exists()? {
                return Ok(None);
            }
            fs::create_dir_all(&discarded)?;
            let folder = tempfile::Builder::new().prefix(&prefix).tempdir_in(&discarded)?;
            fs::copy(&path, folder.path().join("journal.json"))?;
            io::Result::Ok(Some(folder.keep()))
        };
        copy().map_err(|error| {
            BenchError::cannot(format_args!("copy the journal into {}", discarded.display()), error)
        })
    }

    pub async fn close_journal(&self) -> Result<(), BenchError> {
        if let Some(mark) = self.journal().ok().flatten().and_then(|journal| journal.mark)
            && let Err(error) = self.remove_mark(&mark).await
        {
            self.events.note(format_args!("{mark} may still be on the card: {error}"));
        }
        let path = self.journal_path()?;
        tracing::debug!("closing the journal");
        self.known().journal = None;
        match fs::remove_file(&path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(BenchError::cannot(format_args!("remove {}", path.display()), error))
            }
            _ => Ok(()),
        }
    }

    fn journal_path(&self) -> Result<PathBuf, BenchError> {
        Ok(self.state_dir.path().join("journals").join(format!("{}.json", self.identity()?.guid)))
    }
}

fn read(path: &Path) -> io::Result<Option<Journal>> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    if !path.try_exists()? {
        return Ok(None);
    }
    let json = text::read(path, MAX_BYTES)?;
    match serde_json::from_str(&json)? {
        Versioned { version: VERSION } => Ok(Some(serde_json::from_str(&json)?)),
        Versioned { version } => {
            Err(io::Error::other(format!("it has version {version}, from a newer fmubench")))
        }
    }
}

fn write(path: &Path, journal: &Journal) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidFilename)?;
    fs::create_dir_all(folder)?;
    file::replace(path, serde_json::to_vec_pretty(journal)?)?;
    // The new name must outlive a power cut too.
    #[cfg(unix)]
    fs::File::open(folder)?.sync_all()?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stored(json: &str) -> io::Result<Option<Journal>> {
        let file = tempfile::NamedTempFile::new()?;
        fs::write(&file, json)?;
        read(file.path())
    }

    #[test]
    fn version_1_opens_whole() {
        let journal = stored(
            r#"{"version":1,"git_hash":"abc","opened":"2026-01-02T03:04:05Z","logging":false,
            "params":{"before":{"A":{"int":-1},"B":{"real_bits":2143289344}},
                      "scope":{"all":{"export":"/fs/microsd/x","as_left":null}}},
            "mission":[{"command":16,"frame":6,"current":true,"autocontinue":true,
                        "param_bits":[0,0,0,2143289344],"x":1,"y":-2,"z_bits":0}],
            "simulated_flight":true,"litter":["/fs/microsd/x"]}"#,
        );
        let journal = journal.unwrap().unwrap();
        let before = journal.params.unwrap().before;
        assert_eq!((before["A"], before["B"]), (Value::Int(-1), Value::real(f32::NAN)));
        assert_eq!(journal.mission.unwrap()[0].y, -2);
        assert!(journal.simulated_flight && journal.logging == Some(false));
    }

    #[test]
    fn a_newer_journal_is_refused_rather_than_half_read() {
        assert!(stored(r#"{"version":2}"#).unwrap_err().to_string().contains("newer"));
    }
}
