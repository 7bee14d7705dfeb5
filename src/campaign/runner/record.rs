//! The run's own record: a line that describes the run, then a line for each finished round.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Autopilot;
use crate::campaign::fleet::NamedVehicle;
use crate::campaign::{CampaignPlan, CaseResult, FlightId, SimMode};
use crate::host::clock;
use crate::model::{CAMPAIGN_LOG, Outcome};
use crate::text::{self, InputError, Locate, bail};

const VERSION: u32 = 1;
const MAX_LINE_BYTES: u64 = 256 << 20;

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
    /// The SHA-256 of a SITL build. Earlier releases recorded none of these three.
    #[serde(default)]
    pub build_digest: Option<String>,
    /// Each one that flies, whole, by its name.
    #[serde(default)]
    pub vehicles: BTreeMap<String, Value>,
    #[serde(default)]
    pub scoring: Value,
}

/// A run as its record has it. A trace is far the largest part of a result, and stays on disk.
#[derive(Debug)]
pub struct Record {
    pub header: Header,
    pub results: Vec<CaseResult>,
    pub offsets: Offsets,
    /// Of its whole lines. A kill can leave half a line after them.
    length: u64,
}

/// Where each round's line starts.
pub type Offsets = BTreeMap<usize, u64>;

/// Locked while it is open, so that two runs cannot share a folder.
#[derive(Debug)]
pub struct CampaignLog(File);

impl Header {
    pub fn new(plan: &CampaignPlan, target: &Autopilot, readings: Vec<String>) -> Self {
        let describe = |it: &NamedVehicle| (it.name.clone(), json!(*it.vehicle));
        let vehicles: BTreeMap<_, _> =
            plan.flights().map(|it| (&it.vehicle.name, &it.vehicle)).collect();
        Self {
            build_digest: target.build_digest(),
            vehicles: vehicles.into_values().map(describe).collect(),
            scoring: json!(plan.scoring),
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
    pub fn resume(folder: &Path, now: &Header) -> Result<(Self, Record), InputError> {
        let path = folder.join(CAMPAIGN_LOG);
        Self::reopen(&path, now).at("cannot resume").in_file(&path)
    }

    fn reopen(path: &Path, now: &Header) -> io::Result<(Self, Record)> {
        // Windows cannot shorten a file that is open only for appending.
        let mut log = Self::locked(fs::OpenOptions::new().read(true).write(true).open(path)?)?;
        let mut record = Record::of(&log.0)?;
        let header = &record.header;
        // A board's port can change its name, but a build's folder does not.
        let is_elsewhere = header.sim_mode == SimMode::Sitl && header.target != now.target;
        if is_elsewhere
            || (&header.fingerprint, header.is_virtual) != (&now.fingerprint, now.is_virtual)
        {
            return Err(io::Error::other(
                "that run had other cases, or another target, vehicle, seed, scoring or shard; \
                 repeat its command line with --resume added",
            ));
        }
        if header.build_digest.is_some() && header.build_digest != now.build_digest {
            return Err(io::Error::other(format!(
                "that run flew another firmware: the PX4 build in {} has changed since",
                header.target
            )));
        }
        // An error was the host's doing, and says nothing about the case.
        let errors = record.results.iter().filter(|result| result.verdict == Outcome::Error);
        let again: Vec<_> = errors.map(|result| result.id.round).collect();
        record.results.retain(|result| !again.contains(&result.id.round));
        log.0.set_len(record.length)?;
        log.0.seek(SeekFrom::End(0))?;
        Ok((log, record))
    }

    fn locked(file: File) -> io::Result<Self> {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => Err(io::Error::other("that run is still going")),
            // Some network file systems have no locks, and a run can do without this one.
            Ok(()) | Err(TryLockError::Error(_)) => Ok(Self(file)),
        }
    }

    /// Gives the offset of the new line.
    pub fn append(&mut self, line: &impl Serialize) -> io::Result<u64> {
        let offset = self.0.stream_position()?;
        self.0.write_all((serde_json::to_string(line)? + "\n").as_bytes())?;
        self.0.sync_data().map(|()| offset)
    }
}

impl Record {
    /// The run's folder, if `path` is that, a file in it, or a report folder with no other run.
    pub fn find(path: &Path) -> Option<PathBuf> {
        let has_one = |folder: &Path| folder.join(CAMPAIGN_LOG).is_file();
        let folder = if path.is_file() { path.parent()? } else { path };
        if has_one(folder) {
            return Some(folder.to_owned());
        }
        let below = path.read_dir().ok()?.flatten().map(|entry| entry.path());
        match below.filter(|it| it.is_dir()).collect::<Vec<_>>().as_slice() {
            [only] if has_one(only) => Some(only.clone()),
            _ => None,
        }
    }

    /// With the folder that [`Self::find`] gives.
    pub fn read(path: &Path) -> Result<(PathBuf, Self), InputError> {
        let Some(folder) = Self::find(path) else {
            bail!(
                "{}: it is not the folder of one campaign, which has a {CAMPAIGN_LOG}",
                path.display()
            );
        };
        let file = folder.join(CAMPAIGN_LOG);
        let record = text::open(&file).and_then(Self::of).at("cannot read it").in_file(&file)?;
        Ok((folder, record))
    }

    fn of(file: impl Read) -> io::Result<Self> {
        let mut lines = BufReader::new(file);
        let first = next_line(&mut lines)?.unwrap_or_default();
        let header: Header = serde_json::from_slice(&first)?;
        if header.version != VERSION {
            let version = header.version;
            return Err(io::Error::other(format!("its version is {version}, not {VERSION}")));
        }
        let mut length = first.len() as u64;
        let mut rounds = BTreeMap::new();
        let mut offsets = Offsets::new();
        while let Some(line) = next_line(&mut lines)? {
            let mut results: Vec<CaseResult> = serde_json::from_slice(&line)?;
            for result in &mut results {
                offsets.insert(result.id.round, length);
                result.trace = Vec::new();
                if result.key.is_empty() {
                    (result.key, result.seed) = (result.case.to_string(), header.seed);
                }
            }
            rounds.insert(results.first().map(|result| result.id.round), results);
            length += line.len() as u64;
        }
        Ok(Self { header, results: rounds.into_values().flatten().collect(), offsets, length })
    }
}

/// The whole result of the flight `id`, from the line at `offset` of the record in `folder`.
pub fn result(folder: &Path, offset: u64, id: FlightId) -> io::Result<CaseResult> {
    let mut file = File::open(folder.join(CAMPAIGN_LOG))?;
    file.seek(SeekFrom::Start(offset))?;
    let line = next_line(&mut BufReader::new(file))?.unwrap_or_default();
    let results: Vec<CaseResult> = serde_json::from_slice(&line)?;
    let found = results.into_iter().find(|result| result.id == id);
    found.ok_or_else(|| io::Error::other(format!("{CAMPAIGN_LOG} has changed during the run")))
}

fn next_line(from: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    if from.take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64 == MAX_LINE_BYTES {
        return Err(io::Error::other(format!("a line passes the limit of {MAX_LINE_BYTES} bytes")));
    }
    Ok(line.ends_with(b"\n").then_some(line))
}
