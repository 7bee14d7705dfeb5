//! Flies one round, and turns each flight into its files and its result.

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use tokio::sync::mpsc::UnboundedSender;
use tokio::task::spawn_blocking;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::feed::FlightFeed;
use super::{Autopilot, CampaignEvent, Extras};
use crate::campaign::archive::tables::TEST_RESULT;
use crate::campaign::cases::Format;
use crate::campaign::flight::Recording;
use crate::campaign::{CampaignPlan, CaseResult, Flight, Round, archive};
use crate::host::debug_log::DebugLog;
use crate::model::{BenchError, Exit, Outcome};

/// What every round needs.
pub struct RoundContext {
    pub(super) plan: CampaignPlan,
    pub folder: PathBuf,
    pub(super) extras: Extras,
    pub(super) events: UnboundedSender<CampaignEvent>,
    pub cancel: CancellationToken,
    /// The git hash that flew first. A board must keep it.
    pub firmware: Arc<OnceLock<String>>,
    /// Once this is set, no further round starts.
    pub(super) halted: OnceLock<(Exit, String)>,
}

/// A flight as its target left it.
pub struct FlightRecord {
    pub recording: Recording,
    pub ending: Result<(), BenchError>,
    pub ulog: Option<PathBuf>,
    pub firmware: Option<String>,
}

impl RoundContext {
    /// Gives no results if the round was cancelled, so that a resumed run flies it again.
    pub(super) async fn fly(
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
            Autopilot::Sitl(sitl) => {
                let (own, round, context) = (sitl.clone(), round.clone(), self.clone());
                let flying = async move { own.fly(&round, &context).await };
                sitl.cores.run(DebugLog::current().unwrap_or_default().collect(flying)).await?
            }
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
        let FlightRecord { recording, ending, ulog, firmware } = flown;
        let folder = self.folder.join(&flight.folder);
        let mut result = CaseResult::new(flight, &recording, &self.plan.scoring);
        result.wall_seconds = wall_seconds;
        result.firmware = firmware;
        if let Some(ulog) =
            ulog.as_deref().filter(|_| self.extras.ulog_csv || flight.log_choice.is_some())
        {
            let choice = flight.log_choice.clone().unwrap_or_default();
            result.warnings.extend(archive::log_csv::write(ulog, &folder, &choice)?);
        }
        result.ulog = ulog.and_then(|path| Some(path.strip_prefix(&self.folder).ok()?.to_owned()));
        if let Err(error) = ending {
            result.blame(&error);
        }
        if flight.script.is_told_to_fly() && !recording.lifted_off() {
            result.blame(&BenchError::board("it was told to fly, and never left the ground"));
        }
        result.hold_to_its_expectations();
        archive::samples::write(&recording, &folder)?;
        archive::write_truth(&recording, &folder.join("true"))?;
        for camera in &flight.cameras {
            let is_wanted = || !self.cancel.is_cancelled();
            result.camera_frames +=
                camera.film(&recording, flight.seed, &folder.join("vision"), is_wanted)?;
        }
        Ok(result)
    }

    fn write_back(&self, flight: &Flight, result: &CaseResult) {
        if result.verdict == Outcome::Error || result.timeline.is_empty() {
            return;
        }
        let row = (TEST_RESULT.row)(result, self.plan.sim_mode);
        let own = flight.write_back.iter().map(|it| (it.format, &it.path));
        let library = self.extras.library.iter().map(|path| (Format::Library, path));
        for (format, path) in own.chain(library) {
            if let Err(refusal) = format.finish(path, flight.case.id, &row) {
                let name = &flight.name;
                self.emit(CampaignEvent::Warning(format!(
                    "TestStatus of {name} is not written: {refusal}"
                )));
            }
        }
    }

    pub fn feed(&self, flight: &Flight) -> FlightFeed {
        let cameras = self.extras.broadcast.iter().flat_map(|it| it.on_air(flight)).collect();
        FlightFeed::new(flight.id, self.events.clone(), self.plan.scoring.clone(), cameras)
    }

    pub fn halt(&self, exit: Exit, why: String) {
        self.halted.set((exit, why)).ok();
    }

    pub fn emit(&self, events: CampaignEvent) {
        self.events.send(events).ok();
    }
}
