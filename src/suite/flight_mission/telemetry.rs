//! Follows the test flight through the link, and reports each of its phases as a check.

use std::time::Duration;

use mavlink::MessageData;
use mavlink::dialects::common::{
    EXTENDED_SYS_STATE_DATA, GLOBAL_POSITION_INT_DATA, HEARTBEAT_DATA, HIL_ACTUATOR_CONTROLS_DATA,
    MavLandedState, STATUSTEXT_DATA,
};
use tokio::time::Instant;

use super::route::{CORNERS, Local, Route};
use super::tracker::{Phase, Sample, Tracker};
use crate::harness::{Bench, OrFail, Stop};
use crate::link::{Frame, Heartbeat, Inbox, Link};
use crate::model::Deadline;
use crate::protocol::command::{self, Mode};
use crate::text;

const PLOT_INTERVAL_MS: u32 = 500;

/// Asks for what the flight is judged by, and silences 200 Hz of what it is not. The next reboot
/// undoes this, and a board that refuses still streams enough.
pub async fn tune(link: &Link) {
    let rates = [
        (EXTENDED_SYS_STATE_DATA::ID, 5.0),
        (GLOBAL_POSITION_INT_DATA::ID, 10.0),
        (HIL_ACTUATOR_CONTROLS_DATA::ID, 0.0),
    ];
    for (id, hertz) in rates {
        command::set_rate(link, id, hertz).await.ok();
    }
}

pub struct Follower<'a> {
    bench: &'a Bench,
    route: Route,
    inbox: Inbox,
    tracker: Tracker,
    started: Instant,
    /// v1.14 locks the real outputs down in simulation, and reports that as a flight termination
    /// (`src/modules/mavlink/streams/HEARTBEAT.hpp`). Only its texts then tell of a failsafe.
    is_locked_down: bool,
    /// The board's clock at the first position, and at the last one plotted.
    plotted: Option<(u32, u32)>,
}

impl<'a> Follower<'a> {
    /// Call once the board is known to be armed.
    pub fn new(bench: &'a Bench, route: Route) -> Self {
        let inbox = bench.link().subscribe(&[
            HEARTBEAT_DATA::ID,
            GLOBAL_POSITION_INT_DATA::ID,
            EXTENDED_SYS_STATE_DATA::ID,
            STATUSTEXT_DATA::ID,
        ]);
        let on_the_ground = bench.link().status(|status| status.heartbeat);
        Self {
            bench,
            route,
            inbox,
            tracker: Tracker::new(route.altitude),
            started: Instant::now(),
            is_locked_down: on_the_ground.is_some_and(|heartbeat| heartbeat.is_terminated()),
            plotted: None,
        }
    }

    pub async fn finish_flight(&mut self) -> Result<(), Stop> {
        while self.tracker.phase != Phase::Done {
            self.finish_phase().await?;
        }
        Ok(())
    }

    /// Sees the current phase to its end.
    pub async fn finish_phase(&mut self) -> Result<(), Stop> {
        // Up and down at 1 m/s or better.
        let climb = Duration::from_secs(self.route.altitude as u64);
        let phase = self.tracker.phase;
        let (check, limit) = match phase {
            Phase::Takeoff => ("takeoff", Duration::from_secs(45) + climb),
            Phase::Waypoints => ("waypoints", Duration::from_mins(6)),
            Phase::Return => ("rtl_land", Duration::from_mins(3) + climb),
            Phase::Disarm | Phase::Done => ("auto_disarm", Duration::from_secs(30)),
        };
        let deadline = Deadline::after(limit);
        while self.tracker.phase == phase {
            let received = deadline.wait(self.inbox.next()).await;
            let stall = || {
                deadline.stall("the flight").on(self.bench.link()).reached(self.describe_position())
            };
            let frame = received.ok_or_else(stall).or_fail(check)?.frame;
            if frame.id == HEARTBEAT_DATA::ID && !Heartbeat::read(&frame).hil {
                return Err(Stop::fail(
                    check,
                    "the HIL flag is gone while the board is armed; cut its power",
                ));
            }
            if let Some(sample) = self.sample(&frame) {
                if let Err(finding) = self.tracker.observe(sample) {
                    // The event that says why can come after the change that it explains.
                    tokio::time::sleep(self.bench.link().patience()).await;
                    return Err(Stop::fail(check, finding));
                }
                self.bench.doing(format_args!("{check}: {}", self.describe_position()));
                self.bench.cite_lines(vec![self.describe_position()]);
            }
        }
        self.bench.pass(
            check,
            format_args!(
                "{}, {:.0}s after arming",
                self.describe_position(),
                self.started.elapsed().as_secs_f64()
            ),
        );
        self.bench.cite(None);
        Ok(())
    }

    fn describe_position(&self) -> String {
        let Tracker { passed, place, altitude, .. } = self.tracker;
        let distance = place.distance_to(Local::default());
        format!(
            "{passed}/{} waypoints, {:.1} m up, {distance:.1} m from home",
            CORNERS.len(),
            altitude.max(0.0)
        )
    }

    fn sample(&mut self, frame: &Frame) -> Option<Sample> {
        if let Some(position) = frame.decode::<GLOBAL_POSITION_INT_DATA>() {
            let place = self.route.locate(position.lat, position.lon);
            let altitude = f64::from(position.relative_alt) / 1000.0;
            self.plot(position.time_boot_ms, place, altitude);
            return Some(Sample::Position {
                place,
                altitude,
                descent: f64::from(position.vz) / 100.0,
            });
        }
        if let Some(said) = frame.decode::<STATUSTEXT_DATA>() {
            let is_failsafe = text::until_nul(&*said.text).starts_with("Failsafe activated");
            return (is_failsafe && self.is_locked_down).then_some(Sample::FailsafeText);
        }
        if frame.id == HEARTBEAT_DATA::ID {
            let heartbeat = Heartbeat::read(frame);
            let failsafe =
                heartbeat.is_in_failsafe() || (heartbeat.is_terminated() && !self.is_locked_down);
            return Some(Sample::Heartbeat {
                armed: heartbeat.armed,
                failsafe,
                mode: Mode::of(&heartbeat),
            });
        }
        match frame.decode::<EXTENDED_SYS_STATE_DATA>()?.landed_state {
            MavLandedState::MAV_LANDED_STATE_IN_AIR => Some(Sample::InAir),
            MavLandedState::MAV_LANDED_STATE_ON_GROUND => Some(Sample::OnGround),
            _ => None,
        }
    }

    fn plot(&mut self, now_ms: u32, place: Local, altitude: f64) {
        if self.plotted.is_none_or(|(_, last)| now_ms.saturating_sub(last) >= PLOT_INTERVAL_MS) {
            let first = self.plotted.map_or(now_ms, |(first, _)| first);
            self.plotted = Some((first, now_ms));
            self.bench.plot("track", place.east, place.north);
            self.bench.plot("altitude", f64::from(now_ms.saturating_sub(first)) / 1000.0, altitude);
        }
    }
}
