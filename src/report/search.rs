//! Finds the runs in folders of reports.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::results::RESULTS;
use crate::model::{CAMPAIGN_LOG, EVENT_LOG};

/// The runs at any depth under `paths`, each once. A path with no run under it is given as it is,
/// for [`super::Results::load`] to read or to refuse.
pub fn runs_in(paths: &[impl AsRef<Path>]) -> Result<Vec<PathBuf>, walkdir::Error> {
    let mut runs = Vec::new();
    for path in paths.iter().map(AsRef::as_ref) {
        let found = if path.is_dir() { runs_under(path)? } else { Vec::new() };
        runs.extend(if found.is_empty() { vec![path.to_owned()] } else { found });
    }
    let mut seen = HashSet::new();
    runs.retain(|run| seen.insert(run.canonicalize().unwrap_or_else(|_| run.clone())));
    Ok(runs)
}

/// A folder that cannot be read is an error, since it could hold a run that failed.
fn runs_under(folder: &Path) -> Result<Vec<PathBuf>, walkdir::Error> {
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let mut runs = Vec::new();
    // Each flight of a campaign has an event log too.
    for entry in walk.filter_entry(|entry| !entry.path().join(CAMPAIGN_LOG).exists()) {
        match entry {
            Ok(entry) if is_run(entry.path()) => runs.push(entry.into_path()),
            Err(error) if error.loop_ancestor().is_none() => return Err(error),
            _ => {}
        }
    }
    Ok(runs)
}

/// A run that lost its results is an error to report, not a run to leave out.
fn is_run(folder: &Path) -> bool {
    [RESULTS, EVENT_LOG].iter().any(|file| folder.join(file).exists())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn runs_are_found_once_at_any_depth_but_not_in_a_campaign() {
        let base = tempfile::tempdir().unwrap();
        let at = |path: &str| base.path().join(path);
        for (folder, file) in [
            ("a_suite", RESULTS),
            ("c_campaign", CAMPAIGN_LOG),
            ("c_campaign/1/board", EVENT_LOG),
            ("day2/night/b_suite", EVENT_LOG),
        ] {
            fs::create_dir_all(at(folder)).unwrap();
            fs::write(at(folder).join(file), "").unwrap();
        }
        #[cfg(unix)]
        std::os::unix::fs::symlink(base.path(), at("day2/loop")).unwrap();
        let runs = runs_in(&[at(""), at("a_suite"), at("absent")]).unwrap();
        assert_eq!(runs, ["a_suite", "day2/night/b_suite", "absent"].map(at));
    }
}
