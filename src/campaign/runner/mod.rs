//! Flies a plan's rounds, and keeps what comes of them.

pub mod feed;
mod record;
mod results;
mod round;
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
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

pub use self::feed::CampaignEvent;
use self::record::{CampaignLog, Offsets};
pub use self::record::{Header, Record};
pub use self::results::CampaignResults;
pub(super) use self::round::{FlightRecord, RoundContext};
pub use self::target::Autopilot;
use super::vision::broadcast::Broadcast;
use super::{CampaignPlan, CaseResult, Gates, Round, archive, report};
use crate::host::debug_log::DebugLog;
use crate::host::task;
use crate::model::Exit;
use crate::report::folders;
use crate::text::{InputError, Locate};

/// A run that has its folder, and has not flown yet.
pub struct Campaign {
    pub plan: CampaignPlan,
    pub run: CampaignResults,
    pub extras: Extras,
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

/// Where a run is kept.
#[derive(Clone, Copy)]
pub enum Folder<'a> {
    NewUnder(&'a Path),
    Resumed(&'a Path),
}

/// What a run does besides flying and reporting.
#[derive(Debug, Default)]
pub struct Extras {
    pub ulog_csv: bool,
    /// An SQLite library that has the plan's cases, and gets each result.
    pub library: Option<PathBuf>,
    pub broadcast: Option<Broadcast>,
}

impl Campaign {
    pub fn open(
        plan: CampaignPlan,
        header: Header,
        at: Folder<'_>,
        gates: Gates,
    ) -> Result<Self, InputError> {
        let (folder, log, header, results, offsets) = match at {
            Folder::Resumed(folder) => {
                let (log, record) = CampaignLog::resume(folder, &header)?;
                (folder.to_owned(), log, record.header, record.results, record.offsets)
            }
            Folder::NewUnder(parent) => {
                let folder =
                    folders::create(parent, "campaign").at("cannot write there").in_file(parent)?;
                let log = CampaignLog::create(&folder, &header).in_file(&folder)?;
                (folder, log, header, Vec::new(), Offsets::new())
            }
        };
        let results: Vec<_> = results.into_iter().map(|result| result.held_to(gates)).collect();
        archive::start_tables(&folder, &results, plan.sim_mode).in_file(&folder)?;
        let results = results.into_iter().map(CaseResult::brief).collect();
        let unflown = Vec::new();
        let run = CampaignResults {
            folder,
            header,
            gates,
            results,
            offsets,
            unflown,
            search: None,
            halted: None,
        };
        Ok(Self { plan, run, extras: Extras::default(), record: log })
    }

    /// Flies every round that has no result yet, `jobs` of them at a time, and writes the reports.
    pub fn start(self, target: Autopilot, jobs: NonZeroUsize) -> Flying {
        let (sender, events) = mpsc::unbounded_channel();
        let stop = CancellationToken::new();
        let cancel = stop.clone();
        let mut unflown = self.run.clone();
        let log = DebugLog::default();
        let flying = task::spawn(log.clone().collect(async move {
            let Header { tool, sim_mode, target: place, readings, .. } = &self.run.header;
            tracing::debug!("{tool} flies in {sim_mode} on {place}: {readings:?}");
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
        self,
        target: &Arc<Autopilot>,
        jobs: NonZeroUsize,
        events: UnboundedSender<CampaignEvent>,
        cancel: &CancellationToken,
    ) -> CampaignResults {
        let Self { plan, mut run, extras, mut record } = self;
        let firmware =
            run.firmware().first().map_or_else(OnceLock::new, |&it| it.to_owned().into());
        let context = Arc::new(RoundContext {
            plan,
            folder: run.folder.clone(),
            extras,
            events,
            cancel: cancel.clone(),
            firmware: Arc::new(firmware),
            halted: OnceLock::new(),
        });
        let plan = &context.plan;
        let mut begun: BTreeSet<_> = run.results.iter().map(|result| result.id.round).collect();
        let log = DebugLog::current().unwrap_or_default();
        let mut flying = JoinSet::new();
        loop {
            while flying.len() < jobs.get()
                && !context.cancel.is_cancelled()
                && context.halted.get().is_none()
                && let Some(round) = next_round(plan, &begun, &run.results)
            {
                begun.insert(round.number);
                flying
                    .spawn(log.clone().collect(context.clone().fly(round.clone(), target.clone())));
            }
            let Some(landed) = flying.join_next().await else { break };
            let results = landed.map_err(io::Error::other).flatten();
            let kept = task::blocking(|| {
                log.save(&context.folder).ok();
                keep(results?, &mut record, &mut run, &context)
            });
            if let Err(error) = kept {
                context.halt(Exit::Error, format!("cannot keep a round's results: {error}"));
            }
        }
        run.halted = context.halted.get().cloned();
        run.results.sort_by_key(|result| result.id);
        run.search =
            plan.search.as_ref().map(|it| (it.varied.name.clone(), it.standing(&run.results)));
        let flown: BTreeSet<_> = run.results.iter().map(|result| result.id).collect();
        let unflown = plan.flights().filter(|it| plan.search.is_none() && !flown.contains(&it.id));
        CampaignResults { unflown: unflown.map(|flight| flight.name.clone()).collect(), ..run }
    }
}

fn next_round<'a>(
    plan: &'a CampaignPlan,
    begun: &BTreeSet<usize>,
    results: &[CaseResult],
) -> Option<&'a Round> {
    let mut waiting = plan.rounds.iter().filter(|round| !begun.contains(&round.number));
    let Some(search) = &plan.search else { return waiting.next() };
    let standing = search.standing(results);
    waiting.find(|round| round.flights.iter().any(|flight| search.wants(&standing, flight)))
}

fn keep(
    results: Vec<CaseResult>,
    record: &mut CampaignLog,
    run: &mut CampaignResults,
    context: &RoundContext,
) -> io::Result<()> {
    let Some(first) = results.first() else { return Ok(()) };
    run.offsets.insert(first.id.round, record.append(&results)?);
    let results: Vec<_> = results.into_iter().map(|result| result.held_to(run.gates)).collect();
    archive::append_tables(&run.folder, &results, context.plan.sim_mode)?;
    for result in results {
        context.emit(CampaignEvent::Ended(Box::new(result.clone())));
        run.results.push(result.brief());
    }
    Ok(())
}
