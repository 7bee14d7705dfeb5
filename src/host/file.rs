//! Changing files that others may read, or that a full disk must not cost.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::task;

const LOCK_PAUSE: Duration = Duration::from_millis(20);
/// With a number and an extension, a name stays within the 255 bytes that file systems allow.
const MAX_STEM_BYTES: usize = 200;
const MAX_NAMESAKES: u32 = 100_000;

/// Makes a new, empty file in `folder`: `a.txt`, or if that is taken `a-2.txt`, and so on.
pub fn create_numbered(folder: &Path, name: &str) -> io::Result<PathBuf> {
    let (stem, extension) = name.split_at(name.rfind('.').unwrap_or(name.len()));
    let stem = stem.get(..stem.floor_char_boundary(MAX_STEM_BYTES)).unwrap_or(stem);
    for number in 1..=MAX_NAMESAKES {
        let suffix = if number == 1 { String::new() } else { format!("-{number}") };
        let path = folder.join(format!("{stem}{suffix}{extension}"));
        match File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            created => return created.map(|_| path),
        }
    }
    Err(io::ErrorKind::AlreadyExists.into())
}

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
    task::blocking(|| draft.as_file().sync_all())?;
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
    fn namesakes_are_numbered_and_a_long_name_is_cut_between_characters() {
        let folder = tempfile::tempdir().unwrap();
        let create = |name: &str| create_numbered(folder.path(), name).unwrap();
        assert!(create("a.txt").ends_with("a.txt") && create("a.txt").ends_with("a-2.txt"));
        assert!(create("a-2.txt").ends_with("a-2-2.txt"));
        assert!(create(&("电".repeat(100) + ".txt")).ends_with("电".repeat(66) + ".txt"));
    }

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
