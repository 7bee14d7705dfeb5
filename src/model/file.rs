//! Changing files that others may read, or that a full disk must not cost.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

const LOCK_PAUSE: Duration = Duration::from_millis(20);

/// Writes a file whole or not at all: a reader finds the old one or the new one, never half.
pub fn replace(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return fs::write(path, contents);
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().ok_or(io::ErrorKind::InvalidFilename)?;
    let mut draft = tempfile::Builder::new().make_in(folder, |draft| File::create_new(draft))?;
    draft.write_all(contents.as_ref())?;
    draft.as_file().sync_all()?;
    old.map_or(Ok(()), |old| draft.as_file().set_permissions(old.permissions()))?;
    Ok(draft.persist(path).map(drop)?)
}

/// [`File::lock`] with a deadline.
pub fn lock(file: &File, patience: Duration) -> io::Result<()> {
    for _ in 0..=patience.as_millis() / LOCK_PAUSE.as_millis() {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_PAUSE),
            locked => return Ok(locked?),
        }
    }
    Err(io::Error::other(format!("another program has held its lock for {patience:?}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_held_lock_is_given_up_on_and_a_freed_one_is_taken() {
        let holder = tempfile::NamedTempFile::new().unwrap();
        lock(holder.as_file(), Duration::ZERO).unwrap();
        let waiter = holder.reopen().unwrap();
        assert!(lock(&waiter, Duration::ZERO).unwrap_err().to_string().contains("another program"));
        holder.as_file().unlock().unwrap();
        lock(&waiter, Duration::ZERO).unwrap();
    }
}
