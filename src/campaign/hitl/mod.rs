//! A round on boards in HITL. Each flight is one run of an engine, so consent, the journal and the
//! restore are those of any test that arms.

mod job;
mod limits;
mod pump;

use std::fs;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{OptionFuture, join_all};
use tokio::sync::{Mutex, OnceCell, oneshot};

use self::job::{CaseOnBoard, CaseState};
pub use self::limits::admit;
use super::runner::{CampaignEvent, FlightRecord, RoundContext};
use super::{Flight, FlightId, Round};
use crate::arming::Consent;
use crate::engine::{Command, Engine, OneJob, Plan, RunKind, Setup};
use crate::harness::{Needs, Permissions, PlannedTest, TestKind};
use crate::model::{BenchError, EventKind, Exit, Outcome, TestResult};

#[derive(Debug)]
pub struct Hitl {
    pub(super) setup: Setup,
    permissions: Permissions,
    zero_outputs: bool,
    consent: Arc<OnceCell<Consent>>,
}

/// How an engine's run ended.
#[derive(Default)]
struct EngineResult {
    test: Option<TestResult>,
    /// Why the board could not be used at all.
    obstacle: Option<String>,
    unrestored: Vec<String>,
}

impl Hitl {
    pub fn new(setup: Setup, permissions: Permissions, zero_outputs: bool) -> Self {
        Self { setup, permissions, zero_outputs, consent: Arc::default() }
    }

    /// Gives nothing if the round could not be started.
    pub(super) async fn fly(&self, round: &Round, context: &RoundContext) -> Vec<FlightRecord> {
        let flights =
            join_all(round.flights.iter().map(|flight| self.fly_one(flight, context))).await;
        flights.into_iter().collect::<Option<_>>().unwrap_or_default()
    }

    async fn fly_one(&self, flight: &Flight, context: &RoundContext) -> Option<FlightRecord> {
        let case_run = flight.case_run();
        let feed = context.feed(flight);
        let job = Arc::new(CaseOnBoard {
            flight: flight.clone(),
            firmware: context.firmware.clone(),
            zero_outputs: self.zero_outputs,
            consent: self.consent.clone(),
            state: Mutex::new(CaseState { case_run, feed, was_admitted: false, ulog: None }),
        });
        let folder = context.folder.join(&flight.folder);
        let ending = match Engine::start(self.setup.clone()) {
            Ok(engine) => {
                let run = Command::Run(self.plan(job.clone(), folder.join("board")));
                follow(OneJob::start(engine, run), flight.id, context).await
            }
            Err(error) => {
                EngineResult { obstacle: Some(error.to_string()), ..EngineResult::default() }
            }
        };
        if !ending.unrestored.is_empty() {
            let left = ending.unrestored.join("; ");
            let remedy = "run `fmubench restore CONNECTION` before it flies";
            context.halt(Exit::Unrestored, format!("the board is not restored ({left}); {remedy}"));
        }
        let mut state = job.state.lock().await;
        let (outcome, reason) = match ending.test {
            Some(TestResult { outcome, reason, .. }) => (outcome, reason),
            None => (Outcome::Error, ending.obstacle.unwrap_or_default()),
        };
        let halt = |exit, why| {
            context.halt(exit, why);
            None
        };
        let verdict = match outcome {
            Outcome::Cancelled => return None,
            Outcome::Skip => return halt(Exit::Skipped, reason),
            _ if !state.was_admitted => return halt(Exit::Setup, reason),
            Outcome::Pass => Ok(()),
            Outcome::Fail => Err(BenchError::Board(reason)),
            Outcome::Error => Err(BenchError::host(reason)),
        };
        if let Err(error) = &verdict {
            state.case_run.abort(error.clone());
        }
        let (recording, ending) = state.case_run.finish();
        let ulog = state.ulog.take().map(|copy| moved(copy, &folder.join("log")));
        Some(FlightRecord {
            recording,
            ending: ending.and(verdict),
            ulog,
            firmware: context.firmware.get().cloned(),
        })
    }

    fn plan(&self, job: Arc<CaseOnBoard>, report_dir: PathBuf) -> Plan {
        let kind = TestKind::of_job("campaign_case", "", Needs::ARMING, job);
        let plan = Plan::new(RunKind::Single, vec![PlannedTest::new(&kind)], report_dir);
        Plan { permissions: self.permissions, ..plan }
    }
}

/// Passes an engine's words and questions to the front end, until it has let go of the board.
async fn follow(mut job: OneJob, flight: FlightId, context: &RoundContext) -> EngineResult {
    let mut result = EngineResult::default();
    let mut cancelled = pin!(context.cancel.cancelled().fuse());
    let mut answer: Option<oneshot::Receiver<Option<String>>> = None;
    loop {
        let event = tokio::select! {
            event = job.next_event() => event,
            Some(typed) = OptionFuture::from(answer.as_mut()) => {
                answer = None;
                job.answer(typed.ok().flatten());
                continue;
            }
            () = &mut cancelled => {
                job.stop();
                continue;
            }
        };
        let note = |text| context.emit(CampaignEvent::Note(flight, text));
        match event {
            None => return result,
            Some(EventKind::Check(check)) => note(format!("{}: {}", check.name, check.detail)),
            Some(EventKind::Note { text } | EventKind::Warning { text }) => note(text),
            Some(EventKind::Asked { prompt, .. }) => {
                let (reply, replied) = oneshot::channel();
                context.emit(CampaignEvent::Asked(prompt, reply));
                answer = Some(replied);
            }
            Some(EventKind::PromptClosed { .. }) => answer = None,
            Some(EventKind::Error { text }) => {
                note(text.clone());
                result.obstacle = Some(text);
            }
            Some(EventKind::Unrestored { remaining }) => result.unrestored = remaining,
            Some(EventKind::TestFinished(test)) => result.test = Some(test),
            Some(_) => {}
        }
    }
}

/// Where the file is after trying to move it into `folder`.
fn moved(file: PathBuf, folder: &Path) -> PathBuf {
    let place = folder.join(file.file_name().unwrap_or_default());
    fs::create_dir_all(folder).and_then(|()| fs::rename(&file, &place)).map_or(file, |()| place)
}
