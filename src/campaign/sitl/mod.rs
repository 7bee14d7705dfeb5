//! A round on PX4 SITL: a fresh process for each vehicle, all on one simulated clock.

mod bridge;
mod process;

use std::path::Path;
use std::time::Duration;

use futures_util::future::join_all;

use self::bridge::{Berth, Bridge};
pub use self::process::Build;
use self::process::{Launch, Process};
use super::flight::Sortie;
use super::runner::feed::Feed;
use super::runner::{Context, Flown};
use super::{Flight, Round};
use crate::model::{Deadline, Fault};
use crate::plant::STEPS_PER_SECOND;

/// An instance's system id is one more, and 254 is ours.
pub const LAST_INSTANCE: u8 = 252;
const BOOT_LIMIT: Duration = Duration::from_mins(1);
/// PX4's logger lags a little behind the flight.
const LOG_TAIL: u64 = STEPS_PER_SECOND / 2;

#[derive(Clone, Debug)]
pub struct Sitl {
    pub build: Build,
    /// The search for a free instance number starts here.
    pub first_instance: u8,
}

struct Craft {
    sortie: Sortie,
    feed: Feed,
    process: Option<Process>,
    /// `None` once PX4 has been lost.
    bridge: Option<Bridge>,
    booted: bool,
}

impl Sitl {
    pub(super) async fn fly(&self, round: &Round, context: &Context) -> Vec<Flown> {
        let mut fleet =
            join_all(round.flights.iter().map(|flight| self.launch(flight, context))).await;
        let boot = Deadline::after(BOOT_LIMIT);
        let mut tail = LOG_TAIL;
        while tail > 0 && !context.cancel.is_cancelled() {
            // Every PX4 gets its step before any is waited for, so that they work side by side.
            for craft in &mut fleet {
                craft.send().await;
            }
            for craft in &mut fleet {
                craft.receive(&boot).await;
            }
            if !fleet.iter().any(|craft| craft.sortie.is_preparing()) {
                for craft in &mut fleet {
                    craft.sortie.go();
                }
            }
            tail -= u64::from(fleet.iter().all(|craft| craft.sortie.is_over()));
        }
        join_all(fleet.into_iter().map(Craft::land)).await
    }

    async fn launch(&self, flight: &Flight, context: &Context) -> Craft {
        let mut sortie = context.sortie(flight);
        let logs = context.folder.join(&flight.folder).join("log");
        let started = context.cancel.run_until_cancelled(self.start(flight, &logs)).await;
        let started = started.and_then(|started| started.map_err(|fault| sortie.abort(fault)).ok());
        let (process, bridge) = started.unzip();
        Craft { sortie, feed: context.feed(flight), process, bridge, booted: false }
    }

    async fn start(&self, flight: &Flight, logs: &Path) -> Result<(Process, Bridge), Fault> {
        let cannot = |error| Fault::cannot("start PX4", error);
        for instance in self.first_instance..=LAST_INSTANCE {
            let Some(berth) = Berth::claim(instance).await.map_err(cannot)? else { continue };
            let (build, vehicle, port) =
                (&self.build, &flight.vehicle, berth.port().map_err(cannot)?);
            let launch = Launch { build, vehicle, instance: berth.instance, port, logs };
            let mut process = Process::start(&launch).map_err(cannot)?;
            let deadline = Deadline::after(BOOT_LIMIT);
            let connected = tokio::select! {
                connected = deadline.wait(berth.accept()) => connected,
                () = process.exited() => {
                    let said = process.last_words();
                    // Its lock is machine-wide, so it can be held where our ports look free.
                    if said.contains("already running") || said.contains("lock file") {
                        continue;
                    }
                    return Err(Fault::cannot("start PX4", said));
                }
            };
            let stall = || deadline.stall("PX4's start").reached(process.last_words());
            let bridge = connected.ok_or_else(|| Fault::host(stall()))?.map_err(cannot)?;
            return Ok((process, bridge));
        }
        let first = self.first_instance;
        Err(Fault::cannot("start PX4", format_args!("no instance from {first} up is free")))
    }
}

impl Craft {
    async fn send(&mut self) {
        if let Some(bridge) = &mut self.bridge
            && let Err(fault) = bridge.send(self.sortie.advance()).await
        {
            self.lose(&fault);
        }
        self.feed.follow(self.sortie.recording());
    }

    async fn receive(&mut self, boot: &Deadline) {
        let Some(bridge) = &mut self.bridge else { return };
        if let Err(fault) = bridge.receive(&mut self.sortie).await {
            return self.lose(&fault);
        }
        if !self.booted {
            self.booted = bridge.is_in_lockstep() && self.process.iter().all(Process::has_booted);
            if self.booted {
                self.sortie.prepare();
            } else if boot.has_passed() {
                self.lose(&boot.stall("PX4's boot").into());
            }
        }
    }

    /// A simulator that hangs or dies says nothing about the case, so a resumed run flies it again.
    fn lose(&mut self, fault: &Fault) {
        self.bridge = None;
        let said = self.process.as_ref().map(Process::last_words).unwrap_or_default();
        self.sortie.abort(Fault::Host(format!("{fault}; it last printed: {said}")));
    }

    async fn land(mut self) -> Flown {
        self.feed.follow(self.sortie.recording());
        let stopped = match self.process {
            Some(process) => process.stop().await,
            None => Ok(None),
        };
        let (recording, ending) = self.sortie.finish();
        let ulog = stopped.map_err(|error| Fault::cannot("keep PX4's log", error));
        Flown { recording, ending: ending.and(ulog.clone().map(drop)), ulog: ulog.ok().flatten() }
    }
}
