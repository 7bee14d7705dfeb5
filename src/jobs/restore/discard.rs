//! `restore --discard`, which drops a journal but not what it holds.

use std::fs;
use std::path::Path;

use crate::board::Journal;
use crate::harness::Bench;
use crate::jobs::params;
use crate::model::BenchError;
use crate::protocol::mission::plan_file;

/// Whether there was a journal or a mark. A journal that cannot be read is kept as it is.
pub(super) async fn discard(bench: &Bench) -> Result<bool, BenchError> {
    let marks = bench.board.foreign_marks().await;
    for mark in &marks {
        bench.board.remove_mark(&mark.path).await?;
        bench.note(format_args!(
            "the mark of {} is removed; the board stays as it is",
            mark.computer
        ));
    }
    let Some(folder) = bench.board.copy_journal()? else { return Ok(!marks.is_empty()) };
    if let Ok(Some(journal)) = bench.board.journal() {
        unpack(bench, &journal, &folder)?;
    }
    bench.board.close_journal().await?;
    bench.note("the journal is dropped; the board stays as it is");
    bench.note(format_args!("a copy of what it held is in {}", folder.display()));
    Ok(true)
}

/// Writes the old state in the formats that a ground station loads.
fn unpack(bench: &Bench, journal: &Journal, folder: &Path) -> Result<(), BenchError> {
    let write = |name: &str, text: String| {
        let path = folder.join(name);
        fs::write(&path, text)
            .map_err(|error| BenchError::cannot(format_args!("write {}", path.display()), error))
    };
    let mission = journal.mission.as_deref().unwrap_or_default();
    let fence = journal.fence.as_deref().unwrap_or_default();
    if !mission.is_empty() || !fence.is_empty() {
        write(plan_file::NAME, plan_file::render(mission, fence))?;
    }
    if let Some(undo) = &journal.params {
        let system = bench.link().target().0;
        let identity = bench.board.identity()?;
        write("parameters.params", params::render(&undo.before, system, &identity))?;
    }
    Ok(())
}
