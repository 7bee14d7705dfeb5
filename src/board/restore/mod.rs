//! Puts back what the journal holds, and reads it back to prove it.

mod drift;
mod parameters;
mod plans;
pub mod tuning;

use std::time::Duration;

use self::drift::{Present, drift};
pub use self::parameters::AIRFRAME;
pub use self::plans::put_plan;
use super::{Board, Expected, Journal, ParamScope, REBOOT_LIMIT};
use crate::link::message_name;
use crate::model::BenchError;
use crate::protocol::command;
use crate::protocol::mission::{self, Item, Kind};
use crate::protocol::params::{self, Params, Value};

/// Long enough for a reboot that was under way when the test ended.
const REACH_LIMIT: Duration = Duration::from_secs(25);

/// What was put back, and proved.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Restored {
    /// One phrase for each thing.
    pub steps: Vec<String>,
    /// The journalled parameters as they read at the end.
    pub params: Params,
    pub rebooted: bool,
    /// How a reboot spoilt the stored mission, which then had to be uploaded again.
    pub mission_lost: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unrestored {
    pub error: BenchError,
    /// Each thing that is, or may be, still to put back.
    pub remaining: Vec<String>,
}

/// How a restore restarts the board.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Restart {
    Reboot,
    /// For a board that has hung in a reboot.
    Power,
}

/// What a restore would do to the board as it is now.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Preview {
    pub changes: Vec<String>,
    /// What someone else has changed since the journal was written.
    pub drift: Vec<String>,
}

pub async fn preview(board: &Board, journal: &Journal) -> Result<Preview, BenchError> {
    let mut preview = Preview::default();
    let git_hash = board.identity()?.git_hash;
    if !git_hash.starts_with(&journal.git_hash) && !journal.git_hash.starts_with(&git_hash) {
        preview.drift.push(format!("the firmware was {} and is now {git_hash}", journal.git_hash));
    }
    let heartbeat = command::fresh_heartbeat(board.link()).await?;
    if journal.simulated_flight && heartbeat.armed && heartbeat.hil {
        preview.changes.push("disarm the simulated flight".to_owned());
    }
    if let Some(undo) = &journal.params {
        let mut values = params::download(board.link(), &|_, _| {}).await?;
        // Without a shell fewer changes can be explained, and so more are asked about.
        let stored = board.stored_params(&mut values).await.ok();
        preview.changes.extend(parameters::changes(undo, &values));
        preview.drift.extend(drift(journal, undo, &Present { values, stored }));
    }
    if let Some(stored) = &journal.mission {
        let now = mission::download(board.link(), &|_, _| {}).await?;
        let is_ours = now.is_empty() || journal.our_missions.contains(&mission::fingerprint(&now));
        if !is_ours && mission::difference(stored, &now).is_some() {
            preview.drift.push(format!("a mission of {} items has since been uploaded", now.len()));
        }
    }
    if let Some(stored) = &journal.fence {
        let now = Kind::Fence.download(board.link(), &|_, _| {}).await?;
        if !now.is_empty() && mission::difference(stored, &now).is_some() {
            preview
                .drift
                .push(format!("a geofence of {} items has since been uploaded", now.len()));
        }
    }
    preview.changes.extend(other_changes(journal));
    Ok(preview)
}

/// Whether the board already holds all that the journal does, as when only the reboot that
/// should have proved a restore went wrong.
pub async fn is_undone(board: &Board, journal: &Journal) -> Result<bool, BenchError> {
    if journal.simulated_flight
        || journal.calibrating
        || journal.log_stream
        || !journal.temp_files.is_empty()
    {
        return Ok(false);
    }
    let mut is_undone = true;
    if let Some(undo) = &journal.params {
        for (name, was) in undo.before.iter().filter(|(name, _)| undo.scope.covers(name)) {
            is_undone &= params::read(board.link(), name).await? == *was;
        }
    }
    if let Some(items) = &journal.mission {
        is_undone &=
            mission::difference(items, &mission::download(board.link(), &|_, _| {}).await?)
                .is_none();
    }
    for (&id, &undo) in &journal.streams {
        is_undone &= !board.has_our_rate(id, undo).await?;
    }
    if let Some(logging) = journal.logging {
        is_undone &= board.logger_status().await?.log_path.is_some() == logging;
    }
    Ok(is_undone)
}

/// Closes the journal if all of it could be undone.
pub async fn restore(
    board: &Board,
    journal: &Journal,
    restart: Restart,
) -> Result<Restored, Unrestored> {
    let _expected = (board.expect(Expected::Absence), board.expect(Expected::Arming));
    let mut restorer = Restorer {
        board,
        restart,
        left: journal.clone(),
        last_read: None,
        done: Restored::default(),
    };
    let restoring = async {
        restorer.run().await?;
        board.close_journal().await
    };
    match restoring.await {
        Ok(()) => Ok(restorer.done),
        Err(error) => Err(Unrestored::of(error, &restorer.left, restorer.last_read.as_ref())),
    }
}

impl Unrestored {
    /// `left` is what has not been proved to be back.
    pub fn of(error: BenchError, left: &Journal, last_read: Option<&Params>) -> Self {
        let params = left.params.iter().flat_map(|undo| parameters::remaining(undo, last_read));
        Self { error, remaining: params.chain(other_changes(left)).collect() }
    }
}

struct Restorer<'a> {
    board: &'a Board,
    restart: Restart,
    /// The journal, less what has been proved to be back.
    left: Journal,
    last_read: Option<Params>,
    done: Restored,
}

impl Restorer<'_> {
    async fn run(&mut self) -> Result<(), BenchError> {
        let board = self.board;
        let limit = if board.is_unplugged() { Duration::ZERO } else { REACH_LIMIT };
        board.confirm(board.link(), limit).await?;
        params::wait_for_boot(board.link()).await?;
        self.put_streams().await?;
        if self.left.simulated_flight && board.end_simulated_flight().await? {
            self.done.steps.push("disarmed".to_owned());
        }
        board.refuse_if_armed().await?;
        if self.left.calibrating && board.end_calibration().await? {
            self.done.steps.push("the calibration cancelled".to_owned());
        }

        // The mission and the fence go first, so that the reboots for the parameters prove them
        // too. If they will not go, the parameters matter more.
        let mission = self.left.mission.clone();
        let fence = self.left.fence.clone();
        let uploaded = put(board, Kind::Mission, mission.as_deref()).await;
        let uploaded = uploaded.and(put(board, Kind::Fence, fence.as_deref()).await);
        if let Some(undo) = self.left.params.clone() {
            self.put_params(&undo).await?;
            self.left.params = None;
        }
        uploaded?;
        if let Some(items) = mission {
            self.prove_mission(&items).await?;
            self.left.mission = None;
        }
        if let Some(items) = fence {
            self.prove_fence(&items).await?;
            self.left.fence = None;
        }
        if let Some(logging) = self.left.logging {
            self.put_logger(logging).await?;
            self.done.steps.push(format!("the logger {}", if logging { "on" } else { "off" }));
            self.left.logging = None;
        }
        for path in std::mem::take(&mut self.left.temp_files) {
            if let Err(error) = board.remove_from_card(&path).await {
                board.events.warn(format_args!("{path} may still be on the card: {error}"));
            }
        }
        for path in std::mem::take(&mut self.left.temp_folders).iter().rev() {
            if board.list(path).await.is_ok_and(|entries| entries.is_empty())
                && let Err(error) = board.remove_from_card(path).await
            {
                board.events.warn(format_args!("{path} may still be on the card: {error}"));
            }
        }
        Ok(())
    }

    async fn put_streams(&mut self) -> Result<(), BenchError> {
        while let Some(stream) = self.left.streams.first_entry() {
            self.board.put_rate_back(*stream.key(), *stream.get()).await?;
            stream.remove();
        }
        if self.left.log_stream {
            self.board.stop_log_stream().await?;
            self.left.log_stream = false;
        }
        Ok(())
    }

    async fn put_logger(&mut self, logging: bool) -> Result<(), BenchError> {
        let board = self.board;
        if board.logger_status().await?.log_path.is_some() == logging {
            return Ok(());
        }
        match board.set_logging(logging).await {
            // With `SDLOG_MODE` 4, only a reboot ends a log.
            Err(BenchError::Stall(_)) if !logging => {
                self.reboot().await?;
                board.await_logging(false, "stopping the logger").await.map(drop)
            }
            switched => switched.map(drop),
        }
    }

    async fn reboot(&mut self) -> Result<(), BenchError> {
        match self.restart {
            Restart::Reboot => self.board.reboot(REBOOT_LIMIT).await?,
            Restart::Power => self.board.power_cycle(REBOOT_LIMIT).await?,
        };
        self.done.rebooted = true;
        Ok(())
    }

    /// For a reboot that is only proof: a board that refuses it can still be restored.
    async fn reboot_if_it_will(&mut self) -> Result<(), BenchError> {
        let board = self.board;
        match self.reboot().await {
            Err(BenchError::Board(refusal)) => {
                board.confirm(board.link(), REACH_LIMIT).await?;
                board.events.warn(format_args!("the restore is not proved by a reboot: {refusal}"));
                Ok(())
            }
            rebooted => rebooted,
        }
    }

    async fn prove_mission(&mut self, items: &[Item]) -> Result<(), BenchError> {
        let board = self.board;
        if !self.done.rebooted && !items.is_empty() {
            self.reboot_if_it_will().await?;
        }

        let read_back = async || {
            mission::download(board.link(), &|_, _| {})
                .await
                .map(|read| mission::difference(items, &read))
        };
        if let Some(difference) = read_back().await? {
            // Only the default backend, a file on the card, is meant to last.
            let backend = params::read_if_present(board.link(), "SYS_DM_BACKEND").await?;
            if backend.is_none_or(|backend| backend == Value::Int(0)) {
                self.done.mission_lost = Some(difference);
            }
            board.events.warn("the mission did not last through the reboot, and is uploaded again");
            put(board, Kind::Mission, Some(items)).await?;
            if let Some(difference) = read_back().await? {
                return Err(BenchError::board(format_args!(
                    "the mission reads back wrong: {difference}"
                )));
            }
        }
        self.done.steps.push(format!("the mission of {} items", items.len()));
        Ok(())
    }

    /// A fence that is kept in RAM has not lasted through the reboots, and is uploaded again.
    async fn prove_fence(&mut self, items: &[Item]) -> Result<(), BenchError> {
        let link = self.board.link();
        let read_back = async || {
            Kind::Fence
                .download(link, &|_, _| {})
                .await
                .map(|read| mission::difference(items, &read))
        };
        if read_back().await?.is_some() {
            self.board.events.warn("the geofence did not read back, and is uploaded again");
            put(self.board, Kind::Fence, Some(items)).await?;
            if let Some(difference) = read_back().await? {
                return Err(BenchError::board(format_args!(
                    "the geofence reads back wrong: {difference}"
                )));
            }
        }
        self.done.steps.push(format!("the geofence of {} items", items.len()));
        Ok(())
    }
}

async fn put(board: &Board, kind: Kind, items: Option<&[Item]>) -> Result<(), BenchError> {
    let Some(items) = items else { return Ok(()) };
    Ok(put_plan(board.link(), kind, items, &|_, _| {}).await?)
}

fn other_changes(journal: &Journal) -> Vec<String> {
    let mission =
        journal.mission.iter().map(|items| format!("the stored mission, {} items", items.len()));
    let fence = journal.fence.iter().map(|items| format!("the geofence, {} items", items.len()));
    let logger = journal.logging.map(|on| format!("the logger, {}", if on { "on" } else { "off" }));
    let temp_files = journal.temp_files.iter().map(|path| format!("remove {path}"));
    let streams = journal.streams.keys().map(|id| format!("the rate of {}", message_name(*id)));
    let streams = streams.chain(journal.log_stream.then(|| "stop the log stream".to_owned()));
    mission.chain(fence).chain(logger).chain(temp_files).chain(streams).collect()
}

impl ParamScope {
    fn covers(&self, name: &str) -> bool {
        match self {
            Self::Named { names, .. } => names.iter().any(|named| named == name),
            Self::All { .. } => !tuning::is_flight_counter(name),
        }
    }
}
