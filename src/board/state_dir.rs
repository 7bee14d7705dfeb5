//! The per-user folder for journals and locks.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;

use crate::model::Guid;

#[derive(Clone, Debug)]
pub enum StateDir {
    Lasting(PathBuf),
    /// For a simulator that we started, which ends with us and shares its GUID with others.
    Temporary(Arc<TempDir>),
}

/// This process's sole right to work on a board. The system frees it however the process ends.
#[derive(Debug)]
pub(super) struct Claim {
    pub guid: Guid,
    _lock: File,
}

impl StateDir {
    /// `FMUBENCH_STATE_DIR`, or the system's place for such files.
    pub fn of_user() -> io::Result<Self> {
        let moved = std::env::var_os("FMUBENCH_STATE_DIR").filter(|path| !path.is_empty());
        let usual = || Some(dirs::state_dir().or_else(dirs::data_local_dir)?.join("fmubench"));
        let path = moved.map(PathBuf::from).or_else(usual);
        path.map(Self::Lasting)
            .ok_or_else(|| io::Error::other("no home folder; set FMUBENCH_STATE_DIR"))
    }

    pub fn temporary() -> io::Result<Self> {
        Ok(Self::Temporary(Arc::new(tempfile::tempdir()?)))
    }

    pub fn path(&self) -> &Path {
        match self {
            Self::Lasting(path) => path,
            Self::Temporary(folder) => folder.path(),
        }
    }

    /// `None` if another process has the board.
    pub(super) fn claim(&self, guid: &Guid) -> io::Result<Option<Claim>> {
        let folder = self.path().join("locks");
        fs::create_dir_all(&folder)?;
        let lock = File::create(folder.join(guid.as_str()))?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(Claim { guid: guid.to_owned(), _lock: lock })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_board_has_one_claim_at_a_time() {
        let state = StateDir::temporary().unwrap();
        let first = state.claim(&"aa".into()).unwrap();
        assert!(state.claim(&"aa".into()).unwrap().is_none());
        assert!(state.claim(&"bb".into()).unwrap().is_some());
        assert_eq!(first.unwrap().guid.as_str(), "aa");
    }
}
