//! What a step waits for, and for how long, in simulated time.

use std::fmt::{self, Display};
use std::time::Duration;

use glam::DVec3;
use mavlink::dialects::common::MavVtolState;

use super::{FlightMode, Telemetry};
use crate::campaign::script::Side;
use crate::model::Stall;
use crate::plant::{Lift, STEP_SECONDS, STEPS_PER_SECOND, Truth, Vehicle};

/// RflySim's height for having landed, in metres.
pub const LANDED_HEIGHT: f64 = 1.5;
const HEIGHT_TOLERANCE: f64 = 1.0;
/// A hovering vehicle is over its point within this many metres.
const NEAR: f64 = 1.0;
/// Every sensor is sampled on a step that is a multiple of this.
const SENSOR_CYCLE: u64 = 50;
/// A deadline allows for travel at this many m/s, across and up or down.
pub const SLOWEST: DVec3 = DVec3::new(1.0, 1.0, 0.4);
const PATIENCE_SECONDS: f64 = 60.0;
/// Slower than this, in m/s, a vehicle stands still.
const STILL: f64 = 0.2;
/// In wind it may never stand still, and PX4 may be set not to disarm after a landing.
const SETTLING_STEPS: u64 = 5 * STEPS_PER_SECOND;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Goal {
    /// So many steps.
    Time(u64),
    /// Every order has been carried out.
    Obeyed,
    ReadyToArm,
    Armed,
    Disarmed,
    /// The start of a cycle, so that the sensors are in the same phase in every run.
    InPhase,
    Over(DVec3),
    At(DVec3),
    Climbed(f64),
    Settled,
    /// It stands still there, and not just where it turns back from an overshoot.
    SettledOver(DVec3),
    /// As RflySim has it.
    NearlyLanded,
    Landed,
    /// PX4 has noticed the landing.
    Rested,
    Transitioned(Lift),
    /// The return or the landing that a mission ends in, if it has one.
    MissionLanded,
    /// A failsafe ends it too, which expectations can judge.
    MissionOver {
        seconds: f64,
    },
    Mode {
        mode: FlightMode,
        seconds: f64,
    },
    Height {
        side: Side,
        metres: f64,
        seconds: f64,
    },
}

/// What a flight is judged on.
#[derive(Clone, Copy)]
pub struct Situation<'a> {
    pub step: u64,
    pub truth: &'a Truth,
    pub telemetry: &'a Telemetry,
    pub vehicle: &'a Vehicle,
}

impl Situation<'_> {
    /// A VTOL in transition covers ground as it does on the wing.
    pub fn lift(self) -> Lift {
        match self.telemetry.vtol_state {
            MavVtolState::MAV_VTOL_STATE_UNDEFINED => self.vehicle.kind().lift_at_take_off(),
            _ => self.telemetry.vtol_lift().unwrap_or(Lift::Wing),
        }
    }

    pub fn arrival_radius(self) -> f64 {
        self.vehicle.arrival_radius(self.lift())
    }

    /// In Land, PX4 keeps a wing rolling under power and does not detect the landing, so a wing is
    /// down once it touches.
    pub fn is_down(self) -> bool {
        self.truth.is_on_the_ground()
            && (self.lift() == Lift::Wing || self.truth.velocity.length() < STILL)
    }
}

impl Goal {
    pub fn is_met(self, now: Situation<'_>, waited: u64, orders_pending: bool) -> bool {
        let Situation { truth, telemetry, .. } = now;
        let offset = |point| telemetry.estimate.position.map(|position| position - point);
        let over = |offset: DVec3| offset.truncate().length() < now.arrival_radius();
        let level = |offset: DVec3| offset.z.abs() < HEIGHT_TOLERANCE;
        match self {
            Self::Time(steps) => waited >= steps,
            Self::Obeyed => !orders_pending,
            Self::ReadyToArm => telemetry.can_arm && telemetry.estimate.position.is_some(),
            Self::Armed => telemetry.controls.armed,
            Self::Disarmed => !telemetry.controls.armed,
            Self::InPhase => now.step.is_multiple_of(SENSOR_CYCLE),
            Self::Over(point) => offset(point).is_some_and(over),
            Self::At(point) => offset(point).is_some_and(|it| over(it) && level(it)),
            Self::Climbed(height) => offset(DVec3::NEG_Z * height)
                .is_some_and(|it| it.z < HEIGHT_TOLERANCE.min(height / 4.0)),
            Self::Settled => {
                let is_still =
                    truth.velocity.length() < STILL && telemetry.mode != Some(FlightMode::Takeoff);
                is_still || now.lift() == Lift::Wing || waited >= SETTLING_STEPS
            }
            Self::SettledOver(point) => {
                let is_near = offset(point).is_some_and(|it| it.truncate().length() < NEAR);
                is_near && truth.velocity.length() < 2.0 * STILL
                    || now.lift() == Lift::Wing
                    || waited >= 2 * SETTLING_STEPS
            }
            Self::NearlyLanded => truth.height() < LANDED_HEIGHT,
            Self::Landed => now.is_down(),
            Self::Rested => !telemetry.controls.armed || waited >= SETTLING_STEPS,
            Self::Transitioned(lift) => telemetry.vtol_lift() == Some(lift),
            Self::MissionOver { .. } => telemetry.is_in_failsafe || telemetry.is_mission_complete,
            Self::MissionLanded => {
                let comes_down =
                    telemetry.mode.is_some_and(|it| it == FlightMode::Return || it.is_landing());
                telemetry.is_in_failsafe || now.is_down() || !comes_down
            }
            Self::Mode { mode, .. } => telemetry.mode == Some(mode),
            Self::Height { side: Side::Above, metres, .. } => truth.height() >= metres,
            Self::Height { side: Side::Below, metres, .. } => truth.height() <= metres,
        }
    }

    /// How many steps it may take from here.
    pub fn limit(self, now: Situation<'_>) -> u64 {
        let travel = |offset: DVec3| PATIENCE_SECONDS + (offset / SLOWEST).length();
        let seconds = match self {
            Self::Time(steps) => return steps,
            Self::Over(point) | Self::At(point) => travel(point - now.truth.position),
            Self::Climbed(height) => travel(DVec3::Z * height),
            Self::NearlyLanded => travel(DVec3::Z * now.truth.height()),
            // A return climbs first, and may wait before it lands.
            Self::Landed | Self::MissionLanded => {
                2.0 * PATIENCE_SECONDS + travel(now.truth.position)
            }
            Self::MissionOver { seconds } => 2.0 * PATIENCE_SECONDS + seconds,
            Self::Mode { seconds, .. } | Self::Height { seconds, .. } => seconds,
            _ => PATIENCE_SECONDS,
        };
        (seconds / STEP_SECONDS).round() as u64
    }

    /// How far things got.
    pub fn progress(self, now: Situation<'_>) -> Option<String> {
        match (self, now.telemetry.estimate.position, now.telemetry.mode) {
            (Self::Over(point) | Self::At(point), Some(position), _) => {
                Some(format!("still {:.1} m away", position.distance(point)))
            }
            (Self::NearlyLanded | Self::Landed | Self::MissionLanded, ..) => {
                Some(format!("still {:.1} m up", now.truth.height().max(0.0)))
            }
            (Self::Climbed(_) | Self::Height { .. }, ..) => {
                Some(format!("it is {:.1} m up", now.truth.height().max(0.0)))
            }
            (Self::Over(_) | Self::At(_) | Self::ReadyToArm, None, _) => {
                Some("PX4 has no position estimate".to_owned())
            }
            (Self::Mode { .. } | Self::MissionOver { .. }, _, Some(mode)) => {
                Some(format!("PX4 is in {mode}"))
            }
            _ => now.telemetry.last_warning.as_ref().map(|said| format!("PX4 last said: {said}")),
        }
    }
}

impl Display for Goal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Time(_) | Self::InPhase | Self::Settled | Self::SettledOver(_) | Self::Rested => {
                "the wait"
            }
            Self::Obeyed => "the last command",
            Self::ReadyToArm => "getting ready to arm",
            Self::Armed => "arming",
            Self::Disarmed => "disarming",
            Self::Over(_) | Self::At(_) => "the arrival",
            Self::Climbed(_) => "the take-off",
            Self::NearlyLanded | Self::Landed | Self::MissionLanded => "the landing",
            Self::Transitioned(_) => "the transition",
            Self::MissionOver { .. } => "the mission",
            Self::Mode { mode, .. } => return write!(f, "the wait for {mode}"),
            Self::Height { .. } => "the wait for the height",
        })
    }
}

pub fn stall(place: &str, what: impl Display, steps: u64) -> Stall {
    let waited = Duration::from_millis(steps * 1000 / STEPS_PER_SECOND);
    Stall::new(format_args!("{place}: {what}"), waited).on("the simulated clock")
}
