//! One step of a case, from either kind of file.

use std::fmt::{self, Display};
use std::sync::Arc;

use glam::{DVec2, DVec3};
use serde::{Deserialize, Serialize};

use super::Layout;
use super::catalogue::Kind;
use crate::campaign::flight::FlightMode;
use crate::campaign::scenario::FlightPlan;
use crate::plant::{Fault, Lift, Outage};

/// Positions and velocities are north, east and down from where the vehicle starts.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Wait {
        seconds: f64,
    },
    /// Waits to be over a point, or without one to be at the last commanded position.
    Arrive(Option<DVec3>),
    Arm,
    Disarm,
    Position(DVec3),
    Velocity(DVec3),
    TakeOff(DVec3),
    /// Lands at a point, or without one in place.
    Land(Option<DVec3>),
    Inject(Vec<Injection>),
    /// Takes off, and waits to be at the point's height.
    Climb(DVec3),
    /// Flies there in Hold, where `Position` uses Offboard.
    Goto(DVec3, Pace),
    Mode(FlightMode),
    /// Returns, and waits to have landed.
    Return,
    /// Lands in place, and waits until PX4 knows it.
    LandAndStop,
    Mission(Arc<FlightPlan>, Pace),
    Fence(Arc<FlightPlan>),
    Transition(Lift),
    Parameter(String, f64),
    AwaitMode {
        mode: FlightMode,
        seconds: f64,
    },
    AwaitHeight {
        side: Side,
        metres: f64,
        seconds: f64,
    },
    Fault(Fault),
    Link(LinkKind, LinkState),
}

/// Whether the next step waits for this one to be carried out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    Wait,
    GoOn,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Above,
    Below,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum LinkKind {
    #[serde(alias = "Gcs", alias = "GCS")]
    GroundStation,
    #[serde(alias = "RC")]
    Rc,
    Offboard,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkState {
    On,
    Off,
}

/// One fault ID of a step, as it was read.
#[derive(Clone, PartialEq)]
pub struct Injection {
    pub id: u32,
    pub effects: Vec<Fault>,
    pub(super) kind: Kind,
    /// Set where the fault has two layouts.
    pub(super) layout: Option<Layout>,
    /// How many times the ID was given.
    pub(super) slots: usize,
}

/// Stored campaigns have this text in their fingerprints, so its labels never change.
impl fmt::Debug for Injection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Injection")
            .field("id", &self.id)
            .field("impairments", &self.effects)
            .field("kind", &self.kind)
            .field("layout", &self.layout)
            .field("slots", &self.slots)
            .finish()
    }
}

impl Step {
    pub fn injections(&self) -> &[Injection] {
        match self {
            Self::Inject(injections) => injections,
            _ => &[],
        }
    }

    /// What it does to the plant.
    pub fn faults(&self) -> impl Iterator<Item = &Fault> {
        let own = if let Self::Fault(fault) = self { Some(fault) } else { None };
        self.injections().iter().flat_map(|injection| &injection.effects).chain(own)
    }

    /// Whether it injects a fault, or ends one.
    pub fn is_injection(&self) -> bool {
        matches!(self, Self::Inject(_) | Self::Fault(_) | Self::Link(..))
    }

    pub fn is_repair(&self) -> bool {
        matches!(
            self,
            Self::Link(_, LinkState::On) | Self::Fault(Fault::Outage(_, _, Outage::None))
        )
    }

    pub fn needs_camera(&self) -> bool {
        self.faults().any(|fault| matches!(fault, Fault::Camera(_)))
    }

    pub fn waiting_seconds(&self) -> f64 {
        if let Self::Wait { seconds } = self { *seconds } else { 0.0 }
    }

    /// The parameter that it sets.
    pub fn parameter(&self) -> Option<&str> {
        if let Self::Parameter(name, _) = self { Some(name) } else { None }
    }

    pub fn moves(&self) -> bool {
        self.heading_for().is_some() || matches!(self, Self::Mission(..))
    }

    pub fn leads_up(&self) -> bool {
        self.heading_for().is_some_and(|to| to.z < 0.0) || matches!(self, Self::Mission(..))
    }

    fn heading_for(&self) -> Option<DVec3> {
        match *self {
            Self::Position(to)
            | Self::Velocity(to)
            | Self::TakeOff(to)
            | Self::Climb(to)
            | Self::Goto(to, _) => Some(to),
            _ => None,
        }
    }
}

struct Spot(DVec3);

impl Display for Spot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(DVec3 { x, y, z }) = self;
        let side = if *z > 0.0 { "below the ground" } else { "up" };
        write!(f, "{x} m north, {y} m east, {} m {side}", z.abs())
    }
}

impl Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Wait { seconds } => write!(f, "wait {seconds} s"),
            Self::Arrive(None) => write!(f, "wait to reach the last commanded position"),
            Self::Arrive(Some(to)) => write!(f, "wait to reach {} m north, {} m east", to.x, to.y),
            Self::Arm => write!(f, "arm"),
            Self::Disarm => write!(f, "disarm"),
            Self::Position(to) | Self::Goto(to, _) => write!(f, "fly to {}", Spot(*to)),
            Self::Velocity(DVec3 { x, y, z }) => {
                write!(f, "fly at {x} m/s north, {y} m/s east, {z} m/s down")
            }
            Self::TakeOff(to) | Self::Climb(to) if to.truncate() == DVec2::ZERO => {
                write!(f, "take off to {} m", -to.z)
            }
            Self::TakeOff(to) | Self::Climb(to) => write!(f, "take off toward {}", Spot(*to)),
            Self::Land(None) | Self::LandAndStop => write!(f, "land in place"),
            Self::Land(Some(at)) => write!(f, "fly to {} m north, {} m east and land", at.x, at.y),
            Self::Inject(injections) => {
                let each: Vec<_> = injections.iter().map(ToString::to_string).collect();
                write!(f, "inject {}", each.join(" and "))
            }
            Self::Mode(mode) => write!(f, "change to {mode}"),
            Self::Return => write!(f, "return and land"),
            Self::Mission(plan, _) => write!(f, "fly {plan}"),
            Self::Fence(plan) => write!(f, "upload {plan}"),
            Self::Transition(Lift::Wing) => write!(f, "transition to the wing"),
            Self::Transition(Lift::Rotors) => write!(f, "transition to a hover"),
            Self::Parameter(name, value) => write!(f, "set {name} to {value}"),
            Self::AwaitMode { mode, seconds } => write!(f, "wait up to {seconds} s for {mode}"),
            Self::AwaitHeight { side, metres, seconds } => {
                let side = if *side == Side::Above { "above" } else { "below" };
                write!(f, "wait up to {seconds} s to be {side} {metres} m")
            }
            Self::Fault(fault) if self.is_repair() => write!(f, "turn {fault}"),
            Self::Fault(fault) => write!(f, "inject {fault}"),
            Self::Link(link, LinkState::Off) => write!(f, "cut {link}"),
            Self::Link(link, LinkState::On) => write!(f, "bring back {link}"),
        }
    }
}

impl Display for Injection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.effects.iter().map(ToString::to_string).collect::<Vec<_>>().as_slice() {
            [] => write!(f, "no fault")?,
            each => write!(f, "{}", each.join(", "))?,
        }
        match self.layout {
            Some(layout) => write!(f, " ({}, {layout} layout)", self.id),
            None => write!(f, " ({})", self.id),
        }
    }
}

impl Display for LinkKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::GroundStation => "the ground station's link",
            Self::Rc => "the RC link",
            Self::Offboard => "the Offboard stream",
        })
    }
}
