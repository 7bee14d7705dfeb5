//! `restore --discard`, which drops a journal but not what it holds.

use std::fs;
use std::path::Path;

use crate::board::Journal;
use crate::harness::Bench;
use crate::jobs::params;
use crate::model::BenchError;
use crate::protocol::mission::plan_file;

/// Whether there was a journal. One that cannot be read is kept as it is.
pub(super) fn discard(bench: &Bench) -> Result<bool, BenchError> {
    let Some(folder) = bench.board.copy_journal()? else { return Ok(false) };
    if let Ok(Some(journal)) = bench.board.journal() {
        unpack(bench, &journal, &folder)?;
    }
    bench.board.close_journal()?;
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
