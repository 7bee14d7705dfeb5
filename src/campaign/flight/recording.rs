//! What is kept of a flight.

use std::fmt::{self, Display};
use std::sync::Arc;

use glam::DVec3;
use serde::{Deserialize, Serialize};

use super::parameters::Parameters;
use super::{Estimate, FlightMode, Injected};
use crate::campaign::safety::{Judged, Safety};
use crate::plant::{Optics, Readings, STEPS_PER_SECOND, Truth};

/// Near the 130 Hz of RflySim's recordings. The `Ang` indicator depends on it.
pub const SAMPLE_RATE_HZ: f64 = (STEPS_PER_SECOND / STEPS_PER_SAMPLE) as f64;
pub(super) const STEPS_PER_SAMPLE: u64 = 2;
/// 50 Hz, the rate of the magnetometer and the barometer.
pub(super) const STEPS_PER_SNAPSHOT: u64 = 5;
const LIFT_OFF_HEIGHT: f64 = 0.1;

#[derive(Clone, Debug, Default)]
pub struct Recording {
    pub samples: Vec<Truth>,
    pub snapshots: Vec<Snapshot>,
    pub timeline: Vec<TimelineEntry>,
    /// The camera faults in force from each of these samples on.
    pub optics: Vec<(usize, Optics)>,
    /// The sample that follows the first injection.
    pub injected_at: Option<usize>,
    /// The plant's clock at the first sample. In lockstep that is the ULog's clock too.
    pub start_seconds: f64,
    pub failsafe: bool,
    pub last_position: Option<DVec3>,
    pub last_velocity: Option<DVec3>,
    /// As PX4 gave them back before the flight.
    pub parameters: Parameters,
    pub injections: Vec<Injected>,
    /// As it stands so far. `None` until the flight has begun.
    pub safety: Option<Safety>,
    pub expectations: Vec<Judged>,
    pub warnings: Vec<String>,
}

/// What was true, measured, estimated and wanted at one instant.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub seconds: f64,
    pub truth: Truth,
    /// The latest from the first instance of each sensor, unless that is off.
    pub readings: Readings,
    pub estimate: Estimate,
    /// Where the vehicle was told to go.
    pub setpoint: Option<DVec3>,
    pub mode: Option<FlightMode>,
    pub is_armed: bool,
    pub is_in_failsafe: bool,
    /// True shares of full speed.
    pub motors: Vec<f32>,
    /// The classes of the faults that were acting.
    pub fault: Arc<str>,
}

/// Something that happened, in seconds from the start of the recording.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TimelineEntry {
    pub seconds: f64,
    pub kind: EntryKind,
    /// The step that began, from 1.
    pub step: Option<usize>,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EntryKind {
    Step,
    Injection,
    /// A warning from the autopilot, or its disarming unasked.
    Notice,
    Mode,
    /// An expectation was broken.
    Broken,
    Crash,
}

/// A point of the plots, in metres and degrees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pose {
    pub seconds: f32,
    pub north: f32,
    pub east: f32,
    pub height: f32,
    pub roll: f32,
    pub pitch: f32,
    pub yaw: f32,
    /// North, east and height.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub estimate: Option<[f32; 3]>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub setpoint: Option<[f32; 3]>,
}

impl Display for TimelineEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.1}s: {}", self.seconds, self.text)
    }
}

impl Recording {
    pub fn lifted_off(&self) -> bool {
        self.samples.iter().any(|truth| -truth.position.z >= LIFT_OFF_HEIGHT)
    }

    /// Without so much as tipping over.
    pub fn stayed_on_the_ground(&self) -> bool {
        !self.lifted_off() && self.samples.iter().all(|truth| !truth.crashed)
    }

    pub fn seconds(&self) -> f64 {
        self.samples.len() as f64 / SAMPLE_RATE_HZ
    }

    pub fn pose(&self, sample: usize) -> Option<Pose> {
        let truth = self.samples.get(sample)?;
        let [roll, pitch, yaw] = truth.euler().to_array().map(|angle| angle.to_degrees() as f32);
        let seconds = (sample as f64 / SAMPLE_RATE_HZ) as f32;
        let [north, east, _] = truth.position.as_vec3().into();
        let index = sample * STEPS_PER_SAMPLE as usize / STEPS_PER_SNAPSHOT as usize;
        let snapshot = self.snapshots.get(index).or(self.snapshots.last());
        let upward = |point: DVec3| point.with_z(-point.z).as_vec3().to_array();
        Some(Pose {
            estimate: snapshot.and_then(|it| it.estimate.position).map(upward),
            setpoint: snapshot.and_then(|it| it.setpoint).map(upward),
            seconds,
            north,
            east,
            height: truth.height().max(0.0) as f32,
            roll,
            pitch,
            yaw,
        })
    }

    /// The whole flight in a few hundred points, the last sample among them.
    pub fn trace(&self) -> Vec<Pose> {
        let last = self.samples.len().saturating_sub(1);
        let picked = (0..last).step_by(last / 300 + 1).chain([last]);
        picked.filter_map(|sample| self.pose(sample)).collect()
    }
}
