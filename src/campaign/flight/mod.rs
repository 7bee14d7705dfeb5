//! One case flown on one vehicle, with no I/O: frames in, requests out, a step at a time.

mod command;
mod goal;
pub mod parameters;
mod pilot;
mod recording;
mod telemetry;
#[cfg(test)]
mod tests;
mod wire;

use std::fmt::Display;

use mavlink::dialects::common::{
    BATTERY_STATUS_DATA, COMMAND_ACK_DATA, HIL_GPS_DATA, HIL_SENSOR_DATA, HIL_STATE_QUATERNION_DATA,
};

pub use self::command::{PilotCommand, Setpoint};
use self::goal::Situation;
use self::pilot::Pilot;
use self::recording::STEPS_PER_SAMPLE;
pub use self::recording::{EntryKind, Pose, Recording, SAMPLE_RATE_HZ, TimelineEntry};
use self::telemetry::Telemetry;
use super::script::{Script, Step};
use crate::link::Frame;
use crate::model::{BenchError, Stall};
use crate::plant::{Plant, STEP_SECONDS, STEPS_PER_SECOND, Vehicle};

const TRUTH_PERIOD: u64 = STEPS_PER_SECOND / 50;
const BATTERY_PERIOD: u64 = STEPS_PER_SECOND / 5;
/// Keeps the timeline small when an autopilot warns without end.
const MAX_NOTICES: usize = 100;

/// Something to send to the autopilot.
#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    Gps(HIL_GPS_DATA),
    Truth(HIL_STATE_QUATERNION_DATA),
    /// The last request of each step: it moves a lockstep autopilot's clock.
    Sensors(HIL_SENSOR_DATA),
    Battery(BATTERY_STATUS_DATA),
    Setpoint(Setpoint),
    Command(PilotCommand),
    /// Repeated until the vehicle is armed. Whoever carries it out answers for the proof.
    Arm,
    Disarm,
}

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
    /// How many steps of the script have begun.
    begun: usize,
    phase: Phase,
    plant: Plant,
    has_pitot: bool,
    arrival_radius: f64,
    telemetry: Telemetry,
    pilot: Pilot,
    /// The plant's step at which the recording started.
    start: u64,
    recording: Recording,
}

impl CaseRun {
    pub fn new(script: Script, vehicle: Vehicle, seed: u64) -> Self {
        Self {
            script,
            begun: 0,
            phase: Phase::Booting,
            has_pitot: vehicle.has_wings(),
            pilot: Pilot::new(vehicle.has_wings()),
            arrival_radius: vehicle.arrival_radius,
            plant: Plant::new(vehicle, seed),
            telemetry: Telemetry::default(),

            start: 0,
            recording: Recording::default(),
        }
    }

    pub fn is_preparing(&self) -> bool {
        matches!(self.phase, Phase::Booting | Phase::Preparing)
    }

    /// Starts the wait for an autopilot that has booted to be ready to arm.
    pub fn prepare(&mut self) {
        if self.phase == Phase::Booting {
            self.phase = Phase::Preparing;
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
        self.telemetry.answered_usec >= Some(self.time_usec())
    }

    pub fn recording(&self) -> &Recording {
        &self.recording
    }

    /// Starts the sequence, if the vehicle is ready and has not started.
    pub fn go(&mut self) {
        if self.phase != Phase::Ready {
            return;
        }
        self.phase = Phase::Arming;
        if self.script.arms_first() || self.script.steps.first() == Some(&Step::Arm) {
            let now = situation(&self.plant, &self.telemetry, self.arrival_radius);
            self.pilot.begin("step 1", &Step::Arm, now);
        }
    }

    /// Ends the flight for a cause from outside, unless it is over already.
    pub fn abort(&mut self, error: BenchError) {
        self.end(Err(error));
    }

    /// A crash is a result like any other. The error is what kept the sequence from its end.
    pub fn finish(&mut self) -> (Recording, Result<(), BenchError>) {
        let ending = match &self.phase {
            Phase::Over(ending) => ending.clone(),
            _ => Err(BenchError::host("the flight was cut short")),
        };
        (std::mem::take(&mut self.recording), ending)
    }

    pub fn receive(&mut self, frame: &Frame) {
        if let Some(ack) = frame.decode::<COMMAND_ACK_DATA>() {
            self.pilot.acknowledge(&ack);
        }
        let was_armed = self.telemetry.controls.armed;
        if let Some(warning) = self.telemetry.receive(frame) {
            self.notice(format_args!("PX4: {warning}"));
        }
        let asked = self.script.steps.get(self.begun.wrapping_sub(1)) == Some(&Step::Disarm);
        if was_armed && !self.telemetry.controls.armed && !asked {
            self.notice("PX4 disarmed by itself");
        }
    }

    /// Moves on by one step of the plant. It goes on flying after the sequence is over.
    pub fn advance(&mut self) -> Vec<Request> {
        let mut out = Vec::new();
        let directed = self.direct(&mut out);
        if let Err(stall) = directed.and(self.pilot.keep_up(self.plant.steps(), &mut out)) {
            self.abort(stall.into());
        }
        let readings = self.plant.step(&self.telemetry.controls);
        let step = self.plant.steps();
        let truth = *self.plant.truth();
        if truth.has_diverged() {
            let cause = "its equations diverged; check the vehicle's mass, inertia and damping";
            self.abort(BenchError::cannot("simulate the vehicle", cause));
        }
        if self.phase == Phase::Flying {
            if truth.crashed || (step - self.start).is_multiple_of(STEPS_PER_SAMPLE) {
                self.recording.samples.push(truth);
            }
            if truth.crashed {
                self.note(EntryKind::Crash, None, "hit the ground");
                self.end(Ok(()));
            }
        }

        let time_usec = self.time_usec();
        out.extend(readings.gps.map(|fix| Request::Gps(wire::gps(time_usec, &fix))));
        if step.is_multiple_of(BATTERY_PERIOD) {
            out.push(Request::Battery(wire::battery(self.plant.battery())));
        }
        if step.is_multiple_of(TRUTH_PERIOD) {
            out.push(Request::Truth(wire::truth(time_usec, &truth)));
        }
        out.push(Request::Sensors(wire::sensors(time_usec, &readings, self.has_pitot)));
        out
    }

    fn time_usec(&self) -> u64 {
        self.plant.steps() * (1_000_000 / STEPS_PER_SECOND)
    }

    /// Works through every step that needs no more time.
    fn direct(&mut self, out: &mut Vec<Request>) -> Result<(), Stall> {
        while matches!(self.phase, Phase::Preparing | Phase::Arming | Phase::Flying) {
            let now = situation(&self.plant, &self.telemetry, self.arrival_radius);
            if !self.pilot.work(now, out)? {
                break;
            }
            match (&self.phase, self.script.steps.get(self.begun).cloned()) {
                (Phase::Preparing, _) => self.phase = Phase::Ready,
                (Phase::Arming, _) => {
                    (self.phase, self.start) = (Phase::Flying, self.plant.steps());
                    self.recording.start_seconds = self.start as f64 * STEP_SECONDS;
                    self.telemetry.failsafe = false;
                }
                (_, Some(step)) => self.begin(&step),
                (_, None) if self.pilot.has_orders() => break,
                (_, None) => self.end(Ok(())),
            }
        }
        Ok(())
    }

    fn begin(&mut self, step: &Step) {
        self.begun += 1;
        let mut kind = EntryKind::Step;
        if let Step::Inject(injections) = step {
            for fault in injections.iter().flat_map(|injection| &injection.effects) {
                self.plant.inject(fault);
            }
            let sample = self.recording.samples.len();
            self.recording.injected_at.get_or_insert(sample);
            self.recording.optics.push((sample, self.plant.optics()));
            kind = EntryKind::Injection;
        }
        self.note(kind, Some(self.begun), step);
        let now = situation(&self.plant, &self.telemetry, self.arrival_radius);
        self.pilot.begin(format_args!("step {}", self.begun), step, now);
    }

    fn end(&mut self, ending: Result<(), BenchError>) {
        if !self.is_over() {
            self.recording.failsafe = self.phase == Phase::Flying && self.telemetry.failsafe;
            self.recording.last_position = self.pilot.last_position;
            self.recording.last_velocity = self.pilot.last_velocity;
            self.phase = Phase::Over(ending);
        }
    }

    fn notice(&mut self, text: impl Display) {
        if self.phase == Phase::Flying && self.recording.timeline.len() < self.begun + MAX_NOTICES {
            self.note(EntryKind::Notice, None, text);
        }
    }

    fn note(&mut self, kind: EntryKind, step: Option<usize>, text: impl Display) {
        let seconds = (self.plant.steps() - self.start) as f64 / STEPS_PER_SECOND as f64;
        self.recording.timeline.push(TimelineEntry { seconds, kind, step, text: text.to_string() });
    }
}

fn situation<'a>(plant: &'a Plant, telemetry: &'a Telemetry, arrival_radius: f64) -> Situation<'a> {
    Situation { step: plant.steps(), truth: plant.truth(), telemetry, arrival_radius }
}
