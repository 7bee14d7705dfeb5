//! For tests: what real firmware printed, which this repository does not carry.

use std::fs;
use std::path::{Path, PathBuf};

pub fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/corpus").join(name)
}

/// Every capture of a live shell, by its path within the corpus. Each starts with the command's
/// echo and ends with the prompt.
pub fn live_captures() -> Vec<(PathBuf, String)> {
    let root = folder("nsh-live");
    let mut unseen = vec![root.clone()];
    let mut captures = Vec::new();
    while let Some(path) = unseen.pop() {
        if path.is_dir() {
            unseen.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "raw") {
            let name = path.strip_prefix(&root).unwrap().to_owned();
            captures.push((name, fs::read_to_string(&path).unwrap()));
        }
    }
    assert!(!captures.is_empty(), "there is no capture in {}", root.display());
    captures.sort();
    captures
}
