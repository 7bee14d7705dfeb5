//! Records a flight and judges it as it goes.

use std::fmt::Display;
use std::sync::Arc;

use super::goal::Situation;
use super::injections::{Circumstances, Injections};
use super::pilot::Pilot;
use super::recording::{STEPS_PER_SAMPLE, STEPS_PER_SNAPSHOT, Snapshot};
use super::{EntryKind, FlightMode, Recording, TimelineEntry};
use crate::campaign::safety::{Expectations, SafetyWatch};
use crate::campaign::script::{Script, Step};
use crate::plant::{GpsFix, Plant, Readings, STEP_SECONDS, STEPS_PER_SECOND, SensorKind};

/// Keeps the timeline small when an autopilot warns without end.
const MAX_NOTICES: usize = 200;

#[derive(Debug)]
pub struct Observer {
    pub recording: Recording,
    /// The plant's step at which the recording started.
    start: u64,
    notices: usize,
    injections: Injections,
    watch: SafetyWatch,
    expectations: Expectations,
    /// The step that starts the expectations' clock as it begins.
    origin_step: usize,
    last_fix: Option<GpsFix>,
}

impl Observer {
    pub fn new(script: &Script) -> Self {
        let (origin_step, origin_name) = script.origin();
        Self {
            recording: Recording::default(),
            start: 0,
            notices: 0,
            injections: Injections::new(script),
            watch: SafetyWatch::new(script.is_told_to_fly()),
            expectations: Expectations::new(&script.expectations, origin_name),
            origin_step,
            last_fix: None,
        }
    }

    pub fn start(&mut self, step: u64) {
        self.start = step;
        self.recording.start_seconds = step as f64 * STEP_SECONDS;
    }

    /// Whether an expectation still has time to come true.
    pub fn is_waiting(&self) -> bool {
        self.expectations.is_waiting()
    }

    /// Step `number` begins, or with `None` the steps are over. Its faults are in the plant.
    pub fn begin(&mut self, number: usize, step: Option<&Step>, plant: &Plant, now: Situation<'_>) {
        let seconds = self.seconds(now.step);
        if number == self.origin_step {
            self.expectations.start_clock(seconds, now);
        }
        let Some(step) = step else { return };
        if step.leads_up() {
            self.watch.expect_take_off();
        }
        let mut kind = EntryKind::Step;
        if step.is_injection() {
            let sample = self.recording.samples.len();
            self.recording.injected_at.get_or_insert(sample);
            self.recording.optics.push((sample, plant.optics()));
            self.injections.begin(number, seconds, self.watch.has_landed());
            kind = EntryKind::Injection;
        }
        let entry = TimelineEntry { seconds, kind, step: Some(number), text: step.to_string() };
        self.recording.timeline.push(entry);
    }

    /// The plant has moved on by one step, and the first instance of its sensors gave `readings`.
    pub fn observe(
        &mut self,
        plant: &Plant,
        readings: Readings,
        pilot: &Pilot,
        now: Situation<'_>,
    ) {
        let Situation { step, truth, telemetry, .. } = now;
        let seconds = self.seconds(step);
        let is_in_offboard = telemetry.mode == Some(FlightMode::Offboard);
        let has_landed = self.watch.has_landed();
        self.injections.pass_time(plant, Circumstances { has_landed, is_in_offboard });
        let is_gps_off = plant.off(SensorKind::Gps).next() == Some(true);
        self.last_fix = readings.gps.or(self.last_fix).filter(|_| !is_gps_off);

        if truth.crashed || (step - self.start).is_multiple_of(STEPS_PER_SAMPLE) {
            self.recording.samples.push(*truth);
            if let Some(mode) = self.watch.observe(seconds, pilot.intent, pilot.landing_point, now)
            {
                self.notice(EntryKind::Mode, step, format_args!("PX4 is in {mode}"));
            }
            for broken in self.expectations.observe(seconds, self.watch.has_landed(), now) {
                self.note(EntryKind::Broken, step, format_args!("broken: {broken}"));
            }
        }
        if step.is_multiple_of(STEPS_PER_SNAPSHOT) {
            self.snapshot(plant, Readings { gps: self.last_fix, ..readings }, now);
        }
        if step.is_multiple_of(STEPS_PER_SECOND) {
            self.recording.safety = Some(self.watch.so_far());
        }
        if truth.crashed {
            self.note(EntryKind::Crash, step, "hit the ground");
        }
    }

    /// `has_begun` is false for a flight that ended before its first step.
    pub fn conclude(&mut self, has_begun: bool, now: Situation<'_>) {
        self.recording.injections = self.injections.results();
        if has_begun {
            let safety = self.watch.conclude(now);
            let seconds = self.seconds(now.step);
            self.recording.expectations = self.expectations.conclude(seconds, &safety, now);
            self.recording.safety = Some(safety);
        }
    }

    pub fn notice(&mut self, kind: EntryKind, step: u64, text: impl Display) {
        if self.notices < MAX_NOTICES {
            self.notices += 1;
            self.note(kind, step, text);
        }
    }

    fn note(&mut self, kind: EntryKind, step: u64, text: impl Display) {
        let seconds = self.seconds(step);
        self.recording.timeline.push(TimelineEntry {
            seconds,
            kind,
            step: None,
            text: text.to_string(),
        });
    }

    fn snapshot(&mut self, plant: &Plant, readings: Readings, now: Situation<'_>) {
        let label = self.injections.label();
        let earlier = self.recording.snapshots.last().map(|snapshot| &snapshot.fault);
        let fault =
            earlier.filter(|it| ***it == label).cloned().unwrap_or_else(|| Arc::from(label));
        self.recording.snapshots.push(Snapshot {
            seconds: self.seconds(now.step),
            truth: *now.truth,
            readings,
            estimate: now.telemetry.estimate,
            setpoint: self.watch.setpoint(),
            mode: now.telemetry.mode,
            is_armed: now.telemetry.controls.armed,
            is_in_failsafe: now.telemetry.is_in_failsafe,
            motors: plant.motor_speeds().map(|speed| speed as f32).collect(),
            fault,
        });
    }

    fn seconds(&self, step: u64) -> f64 {
        (step - self.start) as f64 / STEPS_PER_SECOND as f64
    }
}
