//! Flies a plan's rounds, and keeps what comes of them.

pub mod feed;
mod record;
mod target;
#[cfg(test)]
pub mod tests;

use std::collections::BTreeSet;
use std::io;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

pub use self::feed::CampaignEvent;
use self::feed::FlightFeed;
use self::record::CampaignLog;
pub use self::record::Header;
pub use self::target::Autopilot;
use super::archive;
use super::archive::tables::TEST_RESULT;
use super::assess::Level;
use super::flight::{CaseRun, Recording};
use super::report;
use super::{CampaignPlan, CaseResult, Flight, Round};
use crate::host::debug_log::DebugLog;
use crate::host::task;
use crate::model::{BenchError, Exit, Outcome};
use crate::plant::Vehicle;
use crate::report::folders;
use crate::text::{InputError, Locate};

/// A run that has its folder, and has not flown yet.
pub struct Campaign {
    pub plan: CampaignPlan,
    pub run: CampaignResults,
    record: CampaignLog,
}

/// A campaign that is under way.
pub struct Flying {
    /// They end before the results come.
    pub events: UnboundedReceiver<CampaignEvent>,
    /// Ends it in good order.
    pub stop: CancellationToken,
    pub results: BoxFuture<'static, CampaignResults>,
}

/// A run as far as it has got.
#[derive(Clone, Debug)]
pub struct CampaignResults {
    pub folder: PathBuf,
    pub header: Header,
    pub fail_at: Option<Level>,
    /// Held to `fail_at`.
    pub results: Vec<CaseResult>,
    /// The names of the cases with no result.
    pub unflown: Vec<String>,
    /// What stopped the run, if it was not the operator.
    pub halted: Option<(Exit, String)>,
}

/// Where a run is kept.
#[derive(Clone, Copy)]
pub enum Folder<'a> {
    NewUnder(&'a Path),
    Resumed(&'a Path),
}

/// What every round needs.
pub(super) struct RoundContext {
    plan: CampaignPlan,
    pub folder: PathBuf,
    events: UnboundedSender<CampaignEvent>,
    pub cancel: CancellationToken,
    /// Once this is set, no further round starts.
    halted: OnceLock<(Exit, String)>,
}

/// A flight as its target left it.
pub(super) struct FlightRecord {
    pub recording: Recording,
    pub ending: Result<(), BenchError>,
    pub ulog: Option<PathBuf>,
}

impl Campaign {
    pub fn open(
        plan: CampaignPlan,
        header: Header,
        at: Folder<'_>,
        fail_at: Option<Level>,
    ) -> Result<Self, InputError> {
        let (folder, (record, header, results)) = match at {
            Folder::Resumed(folder) => (folder.to_owned(), CampaignLog::resume(folder, &header)?),
            Folder::NewUnder(parent) => {
                let folder =
                    folders::create(parent, "campaign").at("cannot write there").in_file(parent)?;
                let record = CampaignLog::create(&folder, &header).in_file(&folder)?;
                (folder, (record, header, Vec::new()))
            }
        };
        let results: Vec<_> = results.into_iter().map(|result| result.held_to(fail_at)).collect();
        archive::start_tables(&folder, &results, plan.sim_mode).in_file(&folder)?;
        let run =
            CampaignResults { folder, header, results, fail_at, unflown: Vec::new(), halted: None };
        Ok(Self { plan, run, record })
    }

    /// Flies every round that has no result yet, `jobs` of them at a time, and writes the reports.
    pub fn start(self, target: Autopilot, jobs: NonZeroUsize) -> Flying {
        let (sender, events) = mpsc::unbounded_channel();
        let stop = CancellationToken::new();
        let cancel = stop.clone();
        let mut unflown = self.run.clone();
        let log = DebugLog::default();
        let flying = task::spawn(log.clone().collect(async move {
            tracing::debug!("{:?}", self.run.header);
            let mut run = self.fly(&Arc::new(target), jobs, sender, &cancel).await;
            if let Err(error) = task::blocking(|| report::write(&run)) {
                run.halted
                    .get_or_insert((Exit::Error, format!("cannot write the reports: {error}")));
            }
            tracing::debug!("the campaign ends in {:?}: {:?}", run.exit(), run.halted);
            run
        }));
        let results = async move {
            let ended = flying.await;
            task::blocking(|| log.save(&unflown.folder)).ok();
            ended.unwrap_or_else(|panic| {
                unflown.halted = Some((Exit::Error, format!("the campaign broke: {panic}")));
                unflown
            })
        };
        Flying { events, stop, results: results.boxed() }
    }

    async fn fly(
        mut self,
        target: &Arc<Autopilot>,
        jobs: NonZeroUsize,
        events: UnboundedSender<CampaignEvent>,
        cancel: &CancellationToken,
    ) -> CampaignResults {
        let plan = self.plan.clone();
        let folder = self.run.folder.clone();
        let context = Arc::new(RoundContext {
            plan,
            folder,
            events,
            cancel: cancel.clone(),
            halted: OnceLock::new(),
        });
        let done: BTreeSet<_> = self.run.results.iter().map(|result| result.id.round).collect();
        let mut waiting = context.plan.rounds.iter().filter(|round| !done.contains(&round.number));
        let log = DebugLog::current().unwrap_or_default();
        let mut flying = JoinSet::new();
        loop {
            while flying.len() < jobs.get()
                && !context.cancel.is_cancelled()
                && context.halted.get().is_none()
                && let Some(round) = waiting.next()
            {
                flying
                    .spawn(log.clone().collect(context.clone().fly(round.clone(), target.clone())));
            }
            let Some(landed) = flying.join_next().await else { break };
            let results = landed.map_err(io::Error::other).flatten();
            let kept = task::blocking(|| {
                log.save(&context.folder).ok();
                self.keep(results?, &context)
            });
            if let Err(error) = kept {
                context.halt(Exit::Error, format!("cannot keep a round's results: {error}"));
            }
        }
        self.run.halted = context.halted.get().cloned();
        self.run.results.sort_by_key(|result| result.id);
        let flown: BTreeSet<_> = self.run.results.iter().map(|result| result.id).collect();
        let unflown = self.plan.flights().filter(|flight| !flown.contains(&flight.id));
        CampaignResults { unflown: unflown.map(|flight| flight.name.clone()).collect(), ..self.run }
    }

    fn keep(&mut self, results: Vec<CaseResult>, context: &RoundContext) -> io::Result<()> {
        if results.is_empty() {
            return Ok(());
        }
        self.record.append(&results)?;
        let results: Vec<_> =
            results.into_iter().map(|result| result.held_to(self.run.fail_at)).collect();
        archive::append_tables(&self.run.folder, &results, self.plan.sim_mode)?;
        for result in results {
            context.emit(CampaignEvent::Ended(Box::new(result.clone())));
            self.run.results.push(result);
        }
        Ok(())
    }
}

impl RoundContext {
    /// Gives no results if the round was cancelled, so that a resumed run flies it again.
    async fn fly(
        self: Arc<Self>,
        round: Round,
        target: Arc<Autopilot>,
    ) -> io::Result<Vec<CaseResult>> {
        let started = Instant::now();
        for flight in &round.flights {
            archive::clear(&self.folder.join(&flight.folder))?;
            self.emit(CampaignEvent::Began(flight.id));
        }
        let flown = match &*target {
            Autopilot::Sitl(sitl) => sitl.fly(&round, &self).await,
            Autopilot::Hitl(hitl) => hitl.fly(&round, &self).await,
        };
        for (flight, record) in round.flights.iter().zip(&flown) {
            tracing::debug!(
                "{}: {:?} after {:?}",
                flight.name,
                record.ending,
                record.recording.timeline.last()
            );
        }
        let wall_seconds = started.elapsed().as_secs_f64();
        let conclude = move || {
            let flights = round.flights.iter().zip(flown);
            let results = flights.map(|(flight, flown)| self.conclude(flight, flown, wall_seconds));
            let results = results.collect::<io::Result<Vec<_>>>()?;
            if self.cancel.is_cancelled() {
                return Ok(Vec::new());
            }
            round
                .flights
                .iter()
                .zip(&results)
                .for_each(|(flight, result)| self.write_back(flight, result));
            Ok(results)
        };
        spawn_blocking(conclude).await?
    }

    fn conclude(
        &self,
        flight: &Flight,
        flown: FlightRecord,
        wall_seconds: f64,
    ) -> io::Result<CaseResult> {
        let FlightRecord { recording, ending, ulog } = flown;
        let folder = self.folder.join(&flight.folder);
        let mut result = CaseResult::new(flight, &recording, &self.plan.scoring);
        result.wall_seconds = wall_seconds;
        result.ulog = ulog.and_then(|path| Some(path.strip_prefix(&self.folder).ok()?.to_owned()));
        if let Err(error) = ending {
            result.blame(&error);
        }
        if flight.is_told_to_fly() && !recording.lifted_off() {
            result.blame(&BenchError::board("it was told to fly, and never left the ground"));
        }
        archive::write_truth(&recording, &folder.join("true"))?;
        for camera in &flight.cameras {
            let is_wanted = || !self.cancel.is_cancelled();
            result.camera_frames +=
                camera.film(&recording, self.plan.seed, &folder.join("vision"), is_wanted)?;
        }
        Ok(result)
    }

    fn write_back(&self, flight: &Flight, result: &CaseResult) {
        let row = (TEST_RESULT.row)(result, self.plan.sim_mode);
        let was_flown = result.outcome != Outcome::Error && !result.timeline.is_empty();
        if was_flown && let Err(refusal) = flight.format.finish(&flight.file, flight.case.id, &row)
        {
            self.emit(CampaignEvent::Warning(format!(
                "TestStatus of {} is not written: {refusal}",
                flight.name
            )));
        }
    }

    pub fn case_run(&self, flight: &Flight) -> CaseRun {
        CaseRun::new(flight.script.clone(), Vehicle::clone(&flight.vehicle), self.plan.seed)
    }

    pub fn feed(&self, flight: &Flight) -> FlightFeed {
        FlightFeed::new(flight.id, self.events.clone())
    }

    pub fn halt(&self, exit: Exit, why: String) {
        self.halted.set((exit, why)).ok();
    }

    pub fn emit(&self, events: CampaignEvent) {
        self.events.send(events).ok();
    }
}

impl CampaignResults {
    pub fn count(&self, outcome: Outcome) -> usize {
        self.results.iter().filter(|result| result.outcome == outcome).count()
    }

    pub fn exit(&self) -> Exit {
        let cases = Exit::worst(self.results.iter().map(|result| result.outcome.into()));
        match self.halted {
            Some((exit, _)) if cases != Exit::Failed => exit,
            None if !self.unflown.is_empty() => Exit::Interrupted,
            _ => cases,
        }
    }
}
