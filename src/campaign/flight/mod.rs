//! One case flown on one vehicle, with no I/O: frames in, requests out, a step at a time.

mod command;
pub mod goal;
mod injections;
mod mode;
mod observer;
mod orders;
pub mod parameters;
mod pilot;
mod recording;
mod request;
mod telemetry;
#[cfg(test)]
pub mod tests;
pub mod wire;

use std::collections::BTreeSet;

use mavlink::dialects::common::MavMissionType;

pub use self::command::{PilotCommand, Setpoint};
use self::goal::Situation;
pub use self::injections::{Injected, Injections};
pub use self::mode::FlightMode;
use self::observer::Observer;
use self::parameters::Parameters;
use self::pilot::Pilot;
pub use self::recording::{EntryKind, Pose, Recording, SAMPLE_RATE_HZ, Snapshot, TimelineEntry};
pub use self::request::Request;
pub use self::telemetry::{Estimate, Telemetry};
use super::script::{LinkKind, LinkState, Script, Step};
use crate::link::Frame;
use crate::model::BenchError;
use crate::plant::{Plant, STEPS_PER_SECOND, Vehicle};

const STREAM_PERIOD: u64 = STEPS_PER_SECOND / 25;

#[derive(Clone, Debug, PartialEq)]
enum Phase {
    /// The autopilot boots on wall time, so whoever started it keeps that deadline.
    Booting,
    Preparing,
    /// Waiting for the other vehicles of the round.
    Ready,
    /// Arming before the clock starts.
    Arming,
    Flying,
    Over(Result<(), BenchError>),
}

#[derive(Debug)]
pub struct CaseRun {
    script: Script,
    /// The number of the step in hand, which is one too many once the steps are over.
    step: usize,
    phase: Phase,
    plant: Plant,
    telemetry: Telemetry,
    pilot: Pilot,
    observer: Observer,
    /// What each parameter was last set to.
    parameters: Parameters,
    live_links: BTreeSet<LinkKind>,
}

impl CaseRun {
    pub fn new(script: Script, vehicle: Vehicle, seed: u64) -> Self {
        Self {
            step: 0,
            phase: Phase::Booting,
            pilot: Pilot::new(vehicle.kind()),
            plant: Plant::new(vehicle, seed).with_sensors(script.sensors),
            telemetry: Telemetry::default(),
            observer: Observer::new(&script),
            parameters: Parameters::new(),
            live_links: script.links(),
            script,
        }
    }

    pub fn is_preparing(&self) -> bool {
        matches!(self.phase, Phase::Booting | Phase::Preparing)
    }

    /// Starts the wait for an autopilot that has booted with `parameters` to be ready to arm.
    pub fn prepare(&mut self, parameters: Parameters) {
        if self.phase == Phase::Booting {
            self.phase = Phase::Preparing;
            let later = self.script.steps.iter().filter_map(Step::parameter);
            let names = parameters.keys().map(String::as_str).chain(later);
            self.pilot.read_back(names.map(str::to_owned).collect());
            self.parameters = parameters;
        }
    }

    pub fn is_over(&self) -> bool {
        matches!(self.phase, Phase::Over(_))
    }

    pub fn is_armed(&self) -> bool {
        self.telemetry.controls.armed
    }

    /// Whether the autopilot takes its clock from the sensors.
    pub fn is_in_lockstep(&self) -> bool {
        self.telemetry.answered_usec.is_some()
    }

    /// Whether an autopilot in lockstep has answered the latest step.
    pub fn is_answered(&self) -> bool {
        self.telemetry.answered_usec >= Some(request::time_usec(&self.plant))
    }

    pub fn plant(&self) -> &Plant {
        &self.plant
    }

    pub fn recording(&self) -> &Recording {
        &self.observer.recording
    }

    /// Starts the sequence, if the vehicle is ready and has not started.
    pub fn go(&mut self) {
        if self.phase != Phase::Ready {
            return;
        }
        self.phase = Phase::Arming;
        if self.script.arms_first() || self.script.steps.first() == Some(&Step::Arm) {
            self.pilot.begin("step 1", &Step::Arm, situation(&self.plant, &self.telemetry));
        }
    }

    /// Ends the flight for a cause from outside, unless it is over already.
    pub fn abort(&mut self, error: BenchError) {
        self.end(Err(error));
    }

    /// A crash is a result like any other. The error is what kept the sequence from its end.
    pub fn finish(&mut self) -> (Recording, Result<(), BenchError>) {
        self.abort(BenchError::host("the flight was cut short"));
        let ending = if let Phase::Over(ending) = &self.phase { ending.clone() } else { Ok(()) };
        (std::mem::take(&mut self.observer.recording), ending)
    }

    pub fn receive(&mut self, frame: &Frame) {
        self.pilot.orders.receive(frame);
        let was_armed = self.telemetry.controls.armed;
        if let Some(warning) = self.telemetry.receive(frame) {
            self.notice(&format!("PX4: {warning}"));
        }
        let asked = self.script.steps.get(self.step.wrapping_sub(1)) == Some(&Step::Disarm);
        if was_armed && !self.telemetry.controls.armed && !asked {
            self.notice("PX4 disarmed by itself");
        }
    }

    /// Moves on by one step of the plant. It goes on flying after the sequence is over.
    pub fn advance(&mut self) -> Vec<Request> {
        let mut out = Vec::new();
        let directed = self.direct(&mut out);
        self.stream(&mut out);
        if let Err(error) = directed.and(self.pilot.orders.keep_up(&self.telemetry, &mut out)) {
            self.abort(error);
        }
        if out.iter().any(|it| {
            matches!(it, Request::MissionItem(MavMissionType::MAV_MISSION_TYPE_MISSION, ..))
        }) {
            self.telemetry.is_mission_complete = false;
        }
        let readings = self.plant.step(&self.telemetry.controls);
        if self.plant.truth().has_diverged() {
            let cause = "its equations diverged; check the vehicle's mass, inertia and damping";
            self.abort(BenchError::cannot("simulate the vehicle", cause));
        }
        if self.phase == Phase::Flying {
            let first = readings.first().copied().unwrap_or_default();
            let now = situation(&self.plant, &self.telemetry);
            self.observer.observe(&self.plant, first, &self.pilot, now);
            if now.truth.crashed {
                self.end(Ok(()));
            }
        }
        out.extend(request::of_the_plant(&self.plant, &readings));
        out
    }

    /// What comes over each link that has not been cut. Offboard needs its setpoints beforehand too.
    fn stream(&self, out: &mut Vec<Request>) {
        out.extend(self.live_links.iter().filter_map(|link| {
            let (period, request) = match link {
                LinkKind::GroundStation => (STEPS_PER_SECOND, Request::Heartbeat),
                LinkKind::Rc => (STREAM_PERIOD, Request::Sticks),
                LinkKind::Offboard => (STREAM_PERIOD, Request::Setpoint(self.pilot.setpoint)),
            };
            self.plant.steps().is_multiple_of(period).then_some(request)
        }));
    }

    /// Works through every step that needs no more time.
    fn direct(&mut self, out: &mut Vec<Request>) -> Result<(), BenchError> {
        while matches!(self.phase, Phase::Preparing | Phase::Arming | Phase::Flying) {
            if !self.pilot.work(situation(&self.plant, &self.telemetry), out)? {
                break;
            }
            match self.phase {
                Phase::Preparing => {
                    self.check_parameters()?;
                    self.phase = Phase::Ready;
                }
                Phase::Arming => {
                    self.phase = Phase::Flying;
                    self.observer.start(self.plant.steps());
                    self.telemetry.has_told_of_failsafe = false;
                }
                _ if self.step <= self.script.steps.len() => self.begin_next(),
                _ if !self.pilot.orders.is_empty() || self.observer.is_waiting() => break,
                _ => self.end(Ok(())),
            }
        }
        Ok(())
    }

    fn begin_next(&mut self) {
        let step = self.script.steps.get(self.step);
        self.step += 1;
        step.iter().flat_map(|step| step.faults()).for_each(|fault| self.plant.inject(fault));
        match step {
            Some(&Step::Link(link, LinkState::On)) => drop(self.live_links.insert(link)),
            Some(Step::Link(link, LinkState::Off)) => drop(self.live_links.remove(link)),
            Some(Step::Parameter(name, value)) => {
                self.parameters.insert(name.clone(), *value);
            }
            _ => {}
        }
        // PX4 takes some values and then puts others in their place, so they are read once more.
        let changed: Vec<_> = self.script.steps.iter().filter_map(Step::parameter).collect();
        if step.is_none() && !changed.is_empty() {
            self.telemetry.parameters.retain(|name, _| !changed.contains(&name.as_str()));
            self.pilot.read_back(changed.into_iter().map(str::to_owned).collect());
        }
        let now = situation(&self.plant, &self.telemetry);
        self.observer.begin(self.step, step, &self.plant, now);
        if let Some(step) = step {
            self.pilot.begin(format_args!("step {}", self.step), step, now);
        }
    }

    /// Records what PX4 holds. A case would test something else without one of its own.
    fn check_parameters(&mut self) -> Result<(), BenchError> {
        let held = self.telemetry.parameters.iter().filter(|it| self.parameters.contains_key(it.0));
        self.observer.recording.parameters =
            held.map(|(name, &value)| (name.clone(), parameters::number(value))).collect();
        let own = parameters::unheld(&self.parameters, &self.telemetry)
            .find(|(name, _)| self.script.parameters.contains_key(*name));
        own.map_or(Ok(()), |(_, complaint)| Err(BenchError::host(complaint)))
    }

    fn end(&mut self, ending: Result<(), BenchError>) {
        if self.is_over() {
            return;
        }
        let is_flying = self.phase == Phase::Flying;
        let unheld = parameters::unheld(&self.parameters, &self.telemetry)
            .filter(|_| is_flying)
            .map(|(_, complaint)| complaint)
            .collect();
        self.observer.conclude(is_flying, situation(&self.plant, &self.telemetry));
        let recording = &mut self.observer.recording;
        recording.warnings = unheld;
        recording.failsafe = is_flying && self.telemetry.has_told_of_failsafe;
        recording.last_position = self.pilot.last_position;
        recording.last_velocity = self.pilot.last_velocity;
        self.phase = Phase::Over(ending);
    }

    fn notice(&mut self, text: &str) {
        if self.phase == Phase::Flying {
            self.observer.notice(EntryKind::Notice, self.plant.steps(), text);
        }
    }
}

fn situation<'a>(plant: &'a Plant, telemetry: &'a Telemetry) -> Situation<'a> {
    Situation { step: plant.steps(), truth: plant.truth(), telemetry, vehicle: plant.vehicle() }
}
