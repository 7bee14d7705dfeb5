//! The user's PX4 source tree: its boards and its build.

mod capabilities;
mod make;
#[cfg(test)]
mod tests;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use tokio::process::Command;

use super::{BuildTarget, GitHash};
use crate::model::within;
use crate::text::nearest;

const GIT_LIMIT: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    #[error("{} is not in a PX4 checkout (a Makefile beside boards/); pass --px4-dir", .0.display())]
    NoCheckout(PathBuf),
    #[error("the checkout has no target {0}{1}")]
    NoTarget(BuildTarget, String),
    #[error("cannot use {path}: {1}", path = .0.display())]
    Config(PathBuf, std::io::Error),
    #[error("cannot run make: {0}; install PX4's toolchain")]
    NoMake(std::io::Error),
    #[error("make {0} failed with {1}")]
    Failed(BuildTarget, ExitStatus),
    #[error("make succeeded but left no {}", .0.display())]
    NoImage(PathBuf),
}

#[derive(Clone, Debug)]
pub struct Checkout {
    root: PathBuf,
}

/// A folder `boards/<vendor>/<model>`.
#[derive(Clone, Debug)]
struct BoardFolder {
    /// `<vendor>_<model>`.
    name: String,
    path: PathBuf,
}

/// One variant of one board in a checkout.
#[derive(Clone, Debug)]
pub struct Build {
    root: PathBuf,
    target: BuildTarget,
    board: BoardFolder,
    variant: String,
}

impl Checkout {
    /// The checkout that `folder` is, or is in.
    pub fn around(folder: &Path) -> Result<Self, BuildError> {
        let is_root =
            |root: &&Path| root.join("Makefile").is_file() && root.join("boards").is_dir();
        // Canonical, so that a folder that does not exist cannot lead to one above it.
        let root =
            folder.canonicalize().ok().and_then(|f| f.ancestors().find(is_root).map(Into::into));
        root.map(|root| Self { root }).ok_or_else(|| BuildError::NoCheckout(folder.to_owned()))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The target that reports this `HW arch` (`cmake/px4_config.cmake`).
    pub fn target_of(&self, hw_arch: &str) -> Option<BuildTarget> {
        let reports_it = |b: &BoardFolder| b.name.replace('-', "_").eq_ignore_ascii_case(hw_arch);
        self.boards().into_iter().find(reports_it)?.name.parse().ok()
    }

    pub fn build_of(&self, target: &BuildTarget) -> Result<Build, BuildError> {
        let boards = self.boards();
        match target.split(&boards, |board| &board.name) {
            Some((board, variant)) if board.config(variant).is_file() => Ok(Build {
                root: self.root.clone(),
                target: target.clone(),
                board: board.clone(),
                variant: variant.to_owned(),
            }),
            _ => {
                let known: Vec<_> = boards.iter().flat_map(BoardFolder::targets).collect();
                let near = nearest(&target.to_string(), known.iter().map(String::as_str));
                let hint = near.map(|near| format!("; the nearest is {near}")).unwrap_or_default();
                Err(BuildError::NoTarget(target.clone(), hint))
            }
        }
    }

    /// The commit that is checked out, if git can tell.
    pub async fn head(&self) -> Option<GitHash> {
        let mut git = Command::new("git");
        git.args(["rev-parse", "HEAD"]).current_dir(&self.root).stdin(Stdio::null());
        let output = within(GIT_LIMIT, "git", git.kill_on_drop(true).output()).await.ok()?.ok()?;
        String::from_utf8(output.stdout).ok()?.parse().ok()
    }

    fn boards(&self) -> Vec<BoardFolder> {
        let models = |(vendor, path): (String, PathBuf)| {
            let named =
                move |(model, path)| BoardFolder { name: format!("{vendor}_{model}"), path };
            entries(&path).into_iter().map(named)
        };
        entries(&self.root.join("boards")).into_iter().flat_map(models).collect()
    }
}

impl BoardFolder {
    fn config(&self, variant: &str) -> PathBuf {
        self.path.join(format!("{variant}.px4board"))
    }

    fn variants(&self) -> impl Iterator<Item = String> {
        let variant = |(name, _): (String, _)| name.strip_suffix(".px4board").map(str::to_owned);
        entries(&self.path).into_iter().filter_map(variant)
    }

    fn targets(&self) -> impl Iterator<Item = String> {
        self.variants().map(|variant| format!("{}_{variant}", self.name))
    }
}

/// The names and paths in `folder`, sorted. A file has none.
fn entries(folder: &Path) -> Vec<(String, PathBuf)> {
    let named = |entry: fs::DirEntry| Some((entry.file_name().into_string().ok()?, entry.path()));
    let mut entries: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().filter_map(named).collect();
    entries.sort();
    entries
}
