//! The lines that the operator has sent, in this run and in earlier ones.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::host::file;
use crate::text;

const HEADER: &str = "# fmubench shell history, version 1";
const KEPT_LINES: usize = 1000;
const MAX_FILE_BYTES: u64 = 1 << 24;

#[derive(Clone, Debug, Default)]
pub struct History {
    /// Oldest first, each once.
    lines: Vec<String>,
    /// While an old line is shown: its place, and what was being typed.
    browsing: Option<(usize, String)>,
}

impl History {
    pub fn push(&mut self, line: &str) {
        self.browsing = None;
        self.lines.retain(|old| old != line);
        self.lines.push(line.to_owned());
        self.lines.drain(..self.lines.len().saturating_sub(KEPT_LINES));
    }

    pub fn stop_browsing(&mut self) {
        self.browsing = None;
    }

    pub fn older(&mut self, typed: &str) -> Option<&str> {
        let (place, _) = self.browsing.get_or_insert((self.lines.len(), typed.to_owned()));
        *place = place.saturating_sub(1);
        self.lines.get(*place).map(String::as_str)
    }

    /// After the newest line comes what was being typed.
    pub fn newer(&mut self) -> Option<String> {
        let (place, typed) = self.browsing.take()?;
        let Some(line) = self.lines.get(place + 1) else { return Some(typed) };
        self.browsing = Some((place + 1, typed));
        Some(line.clone())
    }

    /// The lines that hold `query`, newest first.
    pub fn matches(&self, query: &str) -> impl Iterator<Item = &str> {
        let query = query.to_lowercase();
        self.lines
            .iter()
            .rev()
            .map(String::as_str)
            .filter(move |line| line.to_lowercase().contains(&query))
    }
}

/// Lines are appended as they are sent, so that two consoles keep each other's.
#[derive(Clone, Debug)]
pub struct HistoryFile(PathBuf);

impl HistoryFile {
    pub fn in_folder(folder: &Path) -> Self {
        Self(folder.join("shell_history"))
    }

    pub fn load(&self) -> History {
        let saved = text::plain(&text::read_lossy(&self.0, MAX_FILE_BYTES).unwrap_or_default());
        let lines: Vec<_> = saved.lines().filter(|line| *line != HEADER).collect();
        let (forgotten, recent) = lines.split_at(lines.len().saturating_sub(2 * KEPT_LINES));
        let mut history = History::default();
        for line in recent {
            history.push(line);
        }
        if !forgotten.is_empty() {
            file::replace(&self.0, format!("{HEADER}\n{}\n", history.lines.join("\n"))).ok();
        }
        history
    }

    pub fn append(&self, line: &str) -> io::Result<()> {
        self.0.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut file = File::options().create(true).append(true).open(&self.0)?;
        let header =
            if file.metadata()?.len() == 0 { format!("{HEADER}\n") } else { String::new() };
        file.write_all(format!("{header}{line}\n").as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_outlive_the_run_and_each_is_offered_once() {
        let folder = tempfile::tempdir().unwrap();
        let file = HistoryFile::in_folder(&folder.path().join("new"));
        for line in ["free", "top", "free"] {
            file.append(line).unwrap();
        }
        assert_eq!(file.load().lines, ["top", "free"]);
    }

    #[test]
    fn browsing_comes_back_to_what_was_being_typed() {
        let mut history = History::default();
        history.push("free");
        assert_eq!(history.older("ve"), Some("free"));
        assert_eq!(history.older("free"), Some("free"));
        assert_eq!(history.newer().as_deref(), Some("ve"));
        assert_eq!(history.newer(), None);
    }
}
