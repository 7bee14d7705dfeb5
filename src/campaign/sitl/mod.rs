//! A round on PX4 SITL: a fresh process for each vehicle, all on one simulated clock.

mod bridge;
mod build;
mod cores;
mod process;
#[cfg(unix)]
mod relay;
#[cfg(test)]
#[cfg(unix)]
mod tests;

use std::path::Path;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::{Instant, sleep_until};

use self::bridge::{Bridge, SitlPorts};
pub use self::build::Build;
pub use self::cores::Cores;
use self::process::{Launch, Process};
use super::flight::CaseRun;
use super::flight::parameters::{self, Parameters};
use super::runner::feed::FlightFeed;
use super::runner::{FlightRecord, RoundContext};
use super::{Flight, Round, SimMode};
use crate::model::{BenchError, Deadline};
use crate::plant::{STEP_SECONDS, STEPS_PER_SECOND};

/// An instance's system id is one more, and 254 is ours.
pub const LAST_INSTANCE: u8 = 252;
const BOOT_LIMIT: Duration = Duration::from_mins(1);
const MOST_CAUGHT_UP: Duration = Duration::from_millis(50);
/// PX4's logger lags a little behind the flight.
const LOG_TAIL: u64 = STEPS_PER_SECOND / 2;

#[derive(Clone, Debug)]
pub struct Sitl {
    pub build: Build,
    /// The search for a free instance number starts here.
    pub first_instance: u8,
    /// At most so many simulated seconds pass in a real one.
    pub speed: Option<f64>,
    pub cores: Cores,
}

struct SitlVehicle {
    case_run: CaseRun,
    feed: FlightFeed,
    parameters: Parameters,
    process: Option<Process>,
    /// `None` once PX4 has been lost.
    bridge: Option<Bridge>,
    booted: bool,
}

impl Sitl {
    pub(super) async fn fly(&self, round: &Round, context: &RoundContext) -> Vec<FlightRecord> {
        let mut fleet =
            join_all(round.flights.iter().map(|flight| self.launch(flight, context))).await;
        let boot = Deadline::after(BOOT_LIMIT);
        let mut tail = LOG_TAIL;
        let mut due = Instant::now();
        while tail > 0 && !context.cancel.is_cancelled() {
            // Every PX4 gets its step before any is waited for, so that they work side by side.
            for vehicle in &mut fleet {
                vehicle.send();
            }
            for vehicle in &mut fleet {
                vehicle.receive(&boot);
            }
            if !fleet.iter().any(|vehicle| vehicle.case_run.is_preparing()) {
                for vehicle in &mut fleet {
                    vehicle.case_run.go();
                }
            }
            if let Some(speed) = self.speed {
                // A timer is late by up to a millisecond, which the next steps make up.
                let behind = due.elapsed().saturating_sub(MOST_CAUGHT_UP);
                due += behind + Duration::from_secs_f64(STEP_SECONDS / speed);
                sleep_until(due).await;
            }
            tail -= u64::from(fleet.iter().all(|vehicle| vehicle.case_run.is_over()));
        }
        join_all(fleet.into_iter().map(SitlVehicle::land)).await
    }

    async fn launch(&self, flight: &Flight, context: &RoundContext) -> SitlVehicle {
        let mut case_run = flight.case_run();
        let logs = context.folder.join(&flight.folder).join("log");
        let parameters =
            parameters::for_flight(SimMode::Sitl, &flight.vehicle.vehicle, &flight.script);
        let starting = self.start(flight, &parameters, &logs);
        let started = context.cancel.run_until_cancelled(starting).await;
        let started =
            started.and_then(|started| started.map_err(|error| case_run.abort(error)).ok());
        let (process, bridge) = started.unzip();
        SitlVehicle {
            case_run,
            feed: context.feed(flight),
            parameters,
            process,
            bridge,
            booted: false,
        }
    }

    async fn start(
        &self,
        flight: &Flight,
        parameters: &Parameters,
        logs: &Path,
    ) -> Result<(Process, Bridge), BenchError> {
        let cannot = |error| BenchError::cannot("start PX4", error);
        for instance in self.first_instance..=LAST_INSTANCE {
            let Some(ports) = SitlPorts::claim(instance).await.map_err(cannot)? else { continue };
            let build = &self.build;
            let airframe = flight.vehicle.vehicle.px4.sitl_airframe;
            let port = ports.port().map_err(cannot)?;
            let launch =
                Launch { build, airframe, parameters, instance: ports.instance, port, logs };
            tracing::debug!("{}: starting PX4 as instance {instance}", flight.name);
            let mut process = Process::start(&launch).map_err(cannot)?;
            let deadline = Deadline::after(BOOT_LIMIT);
            let connected = tokio::select! {
                connected = deadline.wait(ports.accept()) => connected,
                () = process.exited() => {
                    let said = process.last_words();
                    // Its lock is machine-wide, so it can be held where our ports look free.
                    if ["already running", "lock file", "lock on file"].iter().any(|it| said.contains(it)) {
                        continue;
                    }
                    return Err(BenchError::cannot("start PX4", said));
                }
            };
            let stall = || deadline.stall("PX4's start").reached(process.last_words());
            let bridge =
                connected.ok_or_else(|| BenchError::host_from(stall()))?.map_err(cannot)?;
            return Ok((process, bridge));
        }
        let first = self.first_instance;
        Err(BenchError::cannot("start PX4", format!("no instance from {first} up is free")))
    }
}

impl SitlVehicle {
    fn send(&mut self) {
        if let Some(bridge) = &mut self.bridge
            && let Err(error) = bridge.send(&mut self.case_run)
        {
            self.lose(&error);
        }
        self.feed.follow(self.case_run.recording());
    }

    fn receive(&mut self, boot: &Deadline) {
        let Some(bridge) = &mut self.bridge else { return };
        if let Err(error) = bridge.receive(&mut self.case_run) {
            return self.lose(&error);
        }
        if !self.booted {
            self.booted = bridge.is_in_lockstep() && self.process.iter().all(Process::has_booted);
            if self.booted {
                self.case_run.prepare(std::mem::take(&mut self.parameters));
            } else if boot.has_passed() {
                self.lose(&boot.stall("PX4's boot").into());
            }
        }
    }

    /// A simulator that hangs or dies says nothing about the case, so a resumed run flies it again.
    fn lose(&mut self, error: &BenchError) {
        self.bridge = None;
        let said = self.process.as_ref().map(Process::last_words).unwrap_or_default();
        self.case_run.abort(BenchError::host(format!("{error}; it last printed: {said}")));
    }

    async fn land(mut self) -> FlightRecord {
        self.feed.follow(self.case_run.recording());
        let firmware = self.process.as_ref().and_then(Process::git_hash);
        let stopped = match self.process {
            Some(process) => process.stop().await,
            None => Ok(None),
        };
        let (recording, ending) = self.case_run.finish();
        let ulog = stopped.map_err(|error| BenchError::cannot("keep PX4's log", error));
        FlightRecord {
            recording,
            ending: ending.and(ulog.clone().map(drop)),
            ulog: ulog.ok().flatten(),
            firmware,
        }
    }
}
