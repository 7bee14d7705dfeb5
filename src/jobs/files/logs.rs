//! Which of the card's logs are open, and which is the newest.

use crate::harness::Bench;
use crate::model::BenchError;

/// Between two syncs an open log has a steady size and CRC, so only the logger can tell.
pub struct OpenLogs(Vec<String>);

impl OpenLogs {
    /// The logger is asked only if one of these paths could be a log.
    pub async fn among<'a>(bench: &Bench, mut paths: impl Iterator<Item = &'a str>) -> Self {
        if !paths.any(is_log) {
            return Self(Vec::new());
        }
        let open = bench.board.open_logs().await;
        Self(
            open.inspect_err(|error| {
                bench.warn(format_args!("the log may still be open: {error}"));
            })
            .unwrap_or_default(),
        )
    }

    pub fn has(&self, path: &str) -> bool {
        // FAT ignores case, and the logger may spell the card's folder in another way.
        let tail = |path: &str| -> Vec<_> {
            let parts = path.rsplit('/').filter(|part| !matches!(*part, "" | "."));
            parts.take(3).map(str::to_ascii_lowercase).collect()
        };
        self.0.iter().any(|log| tail(log) == tail(path))
    }
}

fn is_log(path: &str) -> bool {
    path.to_ascii_lowercase().contains(".ulg")
}

/// The newest log that is closed. The logger names a folder by the date if it knows that, and else
/// numbers it (`src/modules/logger/util.cpp`). Between the two kinds only the card's own order can
/// tell, in which a new entry comes last.
pub async fn newest(bench: &Bench) -> Result<String, BenchError> {
    let root = format!("{}/log", bench.board.card_root().await?);
    let entries = bench.board.list(&root).await?.into_iter().filter(|entry| entry.size.is_none());
    let folders: Vec<_> = entries.map(|entry| entry.name).enumerate().collect();
    let open = OpenLogs::among(bench, [".ulg"].into_iter()).await;
    for path in &open.0 {
        bench.note(format_args!("{path} is still being written; `logger off` closes it"));
    }
    let mut candidates = Vec::new();
    for is_numbered in [false, true] {
        let mut of_kind: Vec<_> =
            folders.iter().filter(|(_, it)| it.starts_with("sess") == is_numbered).collect();
        of_kind.sort_by_key(|(_, name)| (name.len(), name));
        for (place, folder) in of_kind.into_iter().rev() {
            let files = bench.board.list(&format!("{root}/{folder}")).await?;
            let paths = files.iter().map(|file| format!("{root}/{folder}/{}", file.name));
            if let Some(newest) = paths.filter(|it| is_log(it) && !open.has(it)).max() {
                candidates.push((place, newest));
                break;
            }
        }
    }
    candidates.sort();
    let (_, newest) = candidates
        .pop()
        .ok_or_else(|| BenchError::board(format_args!("{root} holds no closed log")))?;
    for (_, other) in candidates {
        bench.note(format_args!("the card keeps no times, so {other} could be newer"));
    }
    Ok(newest)
}
