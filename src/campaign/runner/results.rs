//! A run as far as it has got.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;

use super::record::{self, Header, Offsets};
use crate::campaign::plan::search::Standing;
use crate::campaign::{CaseResult, Gates};
use crate::model::{Exit, Outcome};

#[derive(Clone, Debug)]
pub struct CampaignResults {
    pub folder: PathBuf,
    pub header: Header,
    pub gates: Gates,
    /// Held to `gates`. Those that are in the record are [brief](CaseResult::brief).
    pub results: Vec<CaseResult>,
    pub offsets: Offsets,
    /// The names of the cases with no result.
    pub unflown: Vec<String>,
    /// The variable that was searched, and what came of that.
    pub search: Option<(String, Standing)>,
    /// What stopped the run, if it was not the operator.
    pub halted: Option<(Exit, String)>,
}

impl CampaignResults {
    pub fn count(&self, verdict: Outcome) -> usize {
        self.results.iter().filter(|result| result.verdict == verdict).count()
    }

    /// The git hashes of the PX4 that flew.
    pub fn firmware(&self) -> Vec<&str> {
        let hashes = self.results.iter().filter_map(|result| result.firmware.as_deref());
        Vec::from_iter(hashes.collect::<BTreeSet<_>>())
    }

    /// `brief` with what it has left in the record.
    pub fn whole(&self, brief: &CaseResult) -> io::Result<CaseResult> {
        let Some(&offset) = self.offsets.get(&brief.id.round) else { return Ok(brief.clone()) };
        let CaseResult { expectations, parameters, timeline, trace, .. } =
            record::result(&self.folder, offset, brief.id)?;
        Ok(CaseResult { expectations, parameters, timeline, trace, ..brief.clone() })
    }

    pub fn exit(&self) -> Exit {
        let cases = match &self.search {
            // A search needs flights that fail.
            Some((_, Standing::Found { .. })) => Exit::Passed,
            Some((_, Standing::Alike { .. })) => Exit::Failed,
            Some((_, Standing::Unknown)) => Exit::Error,
            Some((_, Standing::Needs(_))) => Exit::Interrupted,
            None => Exit::worst(self.results.iter().map(|result| result.verdict.into())),
        };
        match self.halted {
            Some((exit, _)) if cases != Exit::Failed => exit,
            None if !self.unflown.is_empty() => Exit::Interrupted,
            _ => cases,
        }
    }
}
