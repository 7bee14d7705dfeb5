//! The run's own record: a line that describes the run, then a line for each finished round.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Autopilot;
use crate::campaign::{CampaignPlan, CaseResult, SimMode};
use crate::host::clock;
use crate::model::{CAMPAIGN_LOG, Outcome};
use crate::text::{InputError, Locate};

const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub version: u32,
    pub tool: String,
    pub started: String,
    #[serde(rename = "setting")]
    pub sim_mode: SimMode,
    /// The PX4 build or the connection.
    pub target: String,
    /// The autopilot is the virtual board, so the results say nothing about PX4.
    pub is_virtual: bool,
    pub seed: u64,
    /// How the case files were read.
    pub readings: Vec<String>,
    pub fingerprint: String,
}

/// Locked while it is open, so that two runs cannot share a folder.
#[derive(Debug)]
pub struct CampaignLog(File);

impl Header {
    pub fn new(plan: &CampaignPlan, target: &Autopilot, readings: Vec<String>) -> Self {
        Self {
            version: VERSION,
            tool: concat!("fmubench ", env!("CARGO_PKG_VERSION")).to_owned(),
            started: clock::timestamp(),
            sim_mode: plan.sim_mode,
            target: target.to_string(),
            is_virtual: target.is_virtual(),
            seed: plan.seed,
            readings,
            fingerprint: plan.fingerprint(),
        }
    }
}

impl CampaignLog {
    pub fn create(folder: &Path, header: &Header) -> io::Result<Self> {
        let mut record = Self::locked(File::create_new(folder.join(CAMPAIGN_LOG))?)?;
        record.append(header)?;
        Ok(record)
    }

    /// Opens the record of a run of the same plan, with the results that need not be flown again.
    pub fn resume(
        folder: &Path,
        now: &Header,
    ) -> Result<(Self, Header, Vec<CaseResult>), InputError> {
        let path = folder.join(CAMPAIGN_LOG);
        Self::reopen(&path, now).at("cannot resume").in_file(&path)
    }

    fn reopen(path: &Path, now: &Header) -> io::Result<(Self, Header, Vec<CaseResult>)> {
        // Windows cannot shorten a file that is open only for appending.
        let mut record = Self::locked(fs::OpenOptions::new().read(true).write(true).open(path)?)?;
        let mut bytes = Vec::new();
        record.0.read_to_end(&mut bytes)?;
        // A kill can leave half a line.
        let mut lines = bytes.split_inclusive(|&byte| byte == b'\n').filter(|l| l.ends_with(b"\n"));
        let whole = lines.clone().map(<[u8]>::len).sum::<usize>();
        let header: Header = serde_json::from_slice(lines.next().unwrap_or_default())?;
        if header.version != VERSION {
            return Err(io::Error::other(format!(
                "its version is {}, not {VERSION}",
                header.version
            )));
        }
        // A board's port can change its name, but a build's folder does not.
        let is_other_build = header.sim_mode == SimMode::Sitl && header.target != now.target;
        if is_other_build
            || (&header.fingerprint, header.is_virtual) != (&now.fingerprint, now.is_virtual)
        {
            return Err(io::Error::other(
                "that run had other cases, or another target, vehicle, seed, scoring or shard; \
                 repeat its command line with --resume added",
            ));
        }
        let mut rounds = BTreeMap::new();
        for line in lines {
            let results: Vec<CaseResult> = serde_json::from_slice(line)?;
            rounds.insert(results.first().map(|result| result.id.round), results);
        }
        // An error was the host's doing, and says nothing about the case.
        rounds.retain(|_, results| results.iter().all(|result| result.outcome != Outcome::Error));
        record.0.set_len(whole as u64)?;
        record.0.seek(io::SeekFrom::End(0))?;
        Ok((record, header, rounds.into_values().flatten().collect()))
    }

    fn locked(file: File) -> io::Result<Self> {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => Err(io::Error::other("that run is still going")),
            // Some network file systems have no locks, and a run can do without this one.
            Ok(()) | Err(TryLockError::Error(_)) => Ok(Self(file)),
        }
    }

    pub fn append(&mut self, line: &impl Serialize) -> io::Result<()> {
        self.0.write_all((serde_json::to_string(line)? + "\n").as_bytes())?;
        self.0.sync_data()
    }
}
