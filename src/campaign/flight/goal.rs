//! What a step waits for, and for how long, in simulated time.

use std::fmt::{self, Display};

use glam::DVec3;

use super::telemetry::Telemetry;
use crate::plant::{STEPS_PER_SECOND, Truth};

/// RflySim's height for having landed, in metres.
pub const LANDED_HEIGHT: f64 = 1.5;
const HEIGHT_TOLERANCE: f64 = 1.0;
/// Every sensor is sampled on a step that is a multiple of this.
const SENSOR_CYCLE: u64 = 50;
/// A deadline allows for travel at this many m/s, across and up or down.
const SLOWEST: DVec3 = DVec3::new(1.0, 1.0, 0.4);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Goal {
    /// So many steps.
    Time(u64),
    /// Every order has been accepted.
    Accepted,
    ReadyToArm,
    Armed,
    Disarmed,
    /// The start of a cycle, so that the sensors are in the same phase in every run.
    InPhase,
    Over(DVec3),
    At(DVec3),
    Landed,
}

/// What a goal is judged on.
#[derive(Clone, Copy)]
pub struct Situation<'a> {
    pub step: u64,
    pub truth: &'a Truth,
    pub telemetry: &'a Telemetry,
    pub arrival_radius: f64,
}

impl Goal {
    pub fn is_met(self, now: Situation<'_>, waited: u64, orders_pending: bool) -> bool {
        let offset = |point| now.telemetry.position.map(|position| position - point);
        let over = |offset: DVec3| offset.truncate().length() < now.arrival_radius;
        match self {
            Self::Time(steps) => waited >= steps,
            Self::Accepted => !orders_pending,
            Self::ReadyToArm => now.telemetry.can_arm && now.telemetry.position.is_some(),
            Self::Armed => now.telemetry.controls.armed,
            Self::Disarmed => !now.telemetry.controls.armed,
            Self::InPhase => now.step.is_multiple_of(SENSOR_CYCLE),
            Self::Over(point) => offset(point).is_some_and(over),
            Self::At(point) => {
                offset(point).is_some_and(|o| over(o) && o.z.abs() < HEIGHT_TOLERANCE)
            }
            Self::Landed => now.truth.height() < LANDED_HEIGHT,
        }
    }

    /// How many steps it may take from here.
    pub fn limit(self, now: Situation<'_>) -> u64 {
        let travel = |offset: DVec3| (offset / SLOWEST).length();
        let seconds = match self {
            Self::Time(steps) => return steps,
            Self::Over(point) | Self::At(point) => 60.0 + travel(point - now.truth.position),
            Self::Landed => 60.0 + travel(DVec3::Z * now.truth.height()),
            Self::Accepted | Self::ReadyToArm | Self::Armed | Self::Disarmed | Self::InPhase => {
                60.0
            }
        };
        (seconds * STEPS_PER_SECOND as f64) as u64
    }

    /// How far things got.
    pub fn progress(self, now: Situation<'_>) -> Option<String> {
        match (self, now.telemetry.position) {
            (Self::Over(point) | Self::At(point), Some(position)) => {
                Some(format!("still {:.1} m away", position.distance(point)))
            }
            (Self::Landed, _) => Some(format!("still {:.1} m up", now.truth.height())),
            (Self::Over(_) | Self::At(_) | Self::ReadyToArm, None) => {
                Some("PX4 has no position estimate".to_owned())
            }
            _ => now.telemetry.last_warning.as_ref().map(|said| format!("PX4 last said: {said}")),
        }
    }
}

impl Display for Goal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Time(_) | Self::InPhase => "the wait",
            Self::Accepted => "the last command",
            Self::ReadyToArm => "getting ready to arm",
            Self::Armed => "arming",
            Self::Disarmed => "disarming",
            Self::Over(_) | Self::At(_) => "the arrival",
            Self::Landed => "the landing",
        })
    }
}
