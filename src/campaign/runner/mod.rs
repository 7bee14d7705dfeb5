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

use tokio::sync::mpsc::UnboundedSender;
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use self::feed::Feed;
pub use self::feed::News;
pub use self::record::Header;
use self::record::Record;
pub use self::target::Target;
use super::archive;
use super::archive::tables::TEST_RESULT;
use super::assess::Level;
use super::flight::{Recording, Sortie};
use super::{CaseResult, Flight, Plan, Round};
use crate::model::{Exit, Fault, Outcome};
use crate::plant::Vehicle;
use crate::report::folders;
use crate::text::{InputError, Locate};

/// A run that has its folder, and has not flown yet.
pub struct Campaign {
    pub plan: Plan,
    pub run: Run,
    record: Record,
}

/// A run as far as it has got.
#[derive(Clone, Debug)]
pub struct Run {
    pub folder: PathBuf,
    pub header: Header,
    pub fail_at: Option<Level>,
    /// Held to `fail_at`.
    pub results: Vec<CaseResult>,
    /// The names of the cases with no result.
    pub unflown: Vec<String>,
    /// What stopped the run, if it was not the operator.
    pub trouble: Option<(Exit, String)>,
}

/// Where a run is kept.
#[derive(Clone, Copy)]
pub enum Folder<'a> {
    NewUnder(&'a Path),
    Resumed(&'a Path),
}

/// What every round needs.
pub(super) struct Context {
    plan: Plan,
    pub folder: PathBuf,
    news: UnboundedSender<News>,
    pub cancel: CancellationToken,
    /// Once this is set, no further round starts.
    trouble: OnceLock<(Exit, String)>,
}

/// A flight as its target left it.
pub(super) struct Flown {
    pub recording: Recording,
    pub ending: Result<(), Fault>,
    pub ulog: Option<PathBuf>,
}

impl Campaign {
    pub fn open(
        plan: Plan,
        header: Header,
        at: Folder<'_>,
        fail_at: Option<Level>,
    ) -> Result<Self, InputError> {
        let (folder, (record, header, results)) = match at {
            Folder::Resumed(folder) => (folder.to_owned(), Record::resume(folder, &header)?),
            Folder::NewUnder(parent) => {
                let folder =
                    folders::create(parent, "campaign").at("cannot write there").in_file(parent)?;
                let record = Record::create(&folder, &header).in_file(&folder)?;
                (folder, (record, header, Vec::new()))
            }
        };
        let results: Vec<_> = results.into_iter().map(|result| result.held_to(fail_at)).collect();
        archive::start_tables(&folder, &results, plan.setting).in_file(&folder)?;
        let run = Run { folder, header, results, fail_at, unflown: Vec::new(), trouble: None };
        Ok(Self { plan, run, record })
    }

    /// Flies every round that has no result yet, `jobs` of them at a time.
    pub async fn fly(
        mut self,
        target: &Arc<Target>,
        jobs: NonZeroUsize,
        news: UnboundedSender<News>,
        cancel: &CancellationToken,
    ) -> Run {
        let (plan, folder) = (self.plan.clone(), self.run.folder.clone());
        let context = Arc::new(Context {
            plan,
            folder,
            news,
            cancel: cancel.clone(),
            trouble: OnceLock::new(),
        });
        let done: BTreeSet<_> = self.run.results.iter().map(|result| result.id.round).collect();
        let mut waiting = context.plan.rounds.iter().filter(|round| !done.contains(&round.number));
        let mut flying = JoinSet::new();
        loop {
            while flying.len() < jobs.get()
                && !context.cancel.is_cancelled()
                && context.trouble.get().is_none()
                && let Some(round) = waiting.next()
            {
                flying.spawn(context.clone().fly(round.clone(), target.clone()));
            }
            let Some(landed) = flying.join_next().await else { break };
            let results = landed.map_err(io::Error::other).flatten();
            if let Err(error) = results.and_then(|results| self.keep(results, &context)) {
                context.halt(Exit::Error, format!("cannot keep a round's results: {error}"));
            }
        }
        self.run.trouble = context.trouble.get().cloned();
        self.run.results.sort_by_key(|result| result.id);
        let flown: BTreeSet<_> = self.run.results.iter().map(|result| result.id).collect();
        let unflown = self.plan.flights().filter(|flight| !flown.contains(&flight.id));
        Run { unflown: unflown.map(|flight| flight.name.clone()).collect(), ..self.run }
    }

    fn keep(&mut self, results: Vec<CaseResult>, context: &Context) -> io::Result<()> {
        if results.is_empty() {
            return Ok(());
        }
        self.record.append(&results)?;
        let results: Vec<_> =
            results.into_iter().map(|result| result.held_to(self.run.fail_at)).collect();
        archive::append_tables(&self.run.folder, &results, self.plan.setting)?;
        for result in results {
            context.tell(News::Ended(Box::new(result.clone())));
            self.run.results.push(result);
        }
        Ok(())
    }
}

impl Context {
    /// Gives no results if the round was cancelled, so that a resumed run flies it again.
    async fn fly(
        self: Arc<Self>,
        round: Round,
        target: Arc<Target>,
    ) -> io::Result<Vec<CaseResult>> {
        let started = Instant::now();
        for flight in &round.flights {
            archive::clear(&self.folder.join(&flight.folder))?;
            self.tell(News::Began(flight.id));
        }
        let flown = match &*target {
            Target::Sitl(sitl) => sitl.fly(&round, &self).await,
            Target::Hitl(hitl) => hitl.fly(&round, &self).await,
        };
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

    fn conclude(&self, flight: &Flight, flown: Flown, wall_seconds: f64) -> io::Result<CaseResult> {
        let Flown { recording, ending, ulog } = flown;
        let folder = self.folder.join(&flight.folder);
        let mut result = CaseResult::new(flight, &recording, &self.plan.scoring);
        result.wall_seconds = wall_seconds;
        result.ulog = ulog.and_then(|path| Some(path.strip_prefix(&self.folder).ok()?.to_owned()));
        if let Err(fault) = ending {
            result.blame(&fault);
        }
        if flight.is_told_to_fly() && !recording.lifted_off() {
            result.blame(&Fault::board("it was told to fly, and never left the ground"));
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
        let row = (TEST_RESULT.row)(result, self.plan.setting);
        let was_flown = result.outcome != Outcome::Error && !result.timeline.is_empty();
        if was_flown && let Err(refusal) = flight.format.finish(&flight.file, flight.case.id, &row)
        {
            self.tell(News::Warning(format!(
                "TestStatus of {} is not written: {refusal}",
                flight.name
            )));
        }
    }

    pub fn sortie(&self, flight: &Flight) -> Sortie {
        Sortie::new(flight.script.clone(), Vehicle::clone(&flight.vehicle), self.plan.seed)
    }

    pub fn feed(&self, flight: &Flight) -> Feed {
        Feed::new(flight.id, self.news.clone())
    }

    pub fn halt(&self, exit: Exit, why: String) {
        self.trouble.set((exit, why)).ok();
    }

    pub fn tell(&self, news: News) {
        self.news.send(news).ok();
    }
}

impl Run {
    pub fn count(&self, outcome: Outcome) -> usize {
        self.results.iter().filter(|result| result.outcome == outcome).count()
    }

    pub fn exit(&self) -> Exit {
        match self.trouble {
            None if !self.unflown.is_empty() => Exit::Interrupted,
            _ if self.count(Outcome::Fail) > 0 => Exit::Failed,
            Some((exit, _)) => exit,
            None if self.count(Outcome::Error) > 0 => Exit::Error,
            None if self.results.is_empty() => Exit::Skipped,
            None => Exit::Passed,
        }
    }
}
