//! One step of a control sequence.

use std::fmt::{self, Display};

use glam::DVec3;

use super::catalogue::Kind;
use super::{Layout, ParseOptions, VehicleType, packet};
use crate::plant::Fault;
use crate::text::{InputError, bail, excerpt};

/// Beyond this the plant's flat Earth is no model of the real one.
const MAX_DISTANCE_M: f64 = 20_000.0;
const MAX_SPEED_M_S: f64 = 50.0;
const MAX_BYTES: usize = 2000;
const COMMAS: [char; 2] = [',', '，'];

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

    pub(super) fn needs_camera(&self) -> bool {
        let mut effects = self.injections().iter().flat_map(|injection| &injection.effects);
        effects.any(|fault| matches!(fault, Fault::Camera(_)))
    }

    pub fn moves(&self) -> bool {
        matches!(self, Self::Position(_) | Self::Velocity(_) | Self::TakeOff(_))
    }

    pub fn leads_up(&self) -> bool {
        matches!(self, Self::Position(to) | Self::Velocity(to) | Self::TakeOff(to) if to.z < 0.0)
    }
}

pub fn parse(
    text: &str,
    parsing: ParseOptions,
    warnings: &mut Vec<String>,
) -> Result<Step, InputError> {
    if text.len() > MAX_BYTES {
        bail!("it is longer than the limit of {MAX_BYTES} bytes");
    }
    let values = text.trim_matches(|c: char| c.is_whitespace() || COMMAS.contains(&c));
    if values.split(COMMAS).any(|value| value.trim().is_empty()) && !values.is_empty() {
        bail!("a value is missing between two commas");
    }
    let parts =
        values.split(|c: char| c.is_whitespace() || COMMAS.contains(&c) || "[]()".contains(c));
    let numbers = parts.filter(|part| !part.is_empty()).map(|part| number(part, warnings));
    let numbers = numbers.collect::<Result<Vec<_>, _>>()?;
    let [class, function, arguments @ ..] = numbers.as_slice() else {
        bail!("a step needs a class and a function, such as `2,1`");
    };
    let wing = parsing.frame == VehicleType::Fixedwing;
    Ok(match (whole(*class), whole(*function), arguments) {
        (Some(1), Some(1), &[seconds]) if seconds >= 0.0 => Step::Wait { seconds },
        (Some(1), Some(1), _) => bail!("a wait takes one time in seconds, not below 0"),
        (Some(1), Some(2), [] | [0.0]) => Step::Arrive(None),
        (Some(1), Some(2), _) => Step::Arrive(Some(point(arguments)?)),
        (Some(2), Some(1), []) => Step::Arm,
        (Some(2), Some(2), []) => Step::Disarm,
        (Some(2), Some(1 | 2), _) => bail!("arming and disarming take no arguments"),
        (Some(2), Some(3), _) if wing => Step::TakeOff(airborne(arguments)?),
        (Some(2), Some(3), _) => Step::Position(point(arguments)?),
        (Some(2), Some(4), _) if wing => Step::Position(airborne(arguments)?),
        (Some(2), Some(4), _) => Step::Velocity(velocity(arguments)?),
        (Some(2), Some(5), []) => Step::Land(None),
        (Some(2), Some(5), _) => Step::Land(Some(point(arguments)?)),
        (Some(2), Some(6), _) => Step::Inject(packet::unpack(arguments, parsing, warnings)?),
        (Some(2), Some(7..=11), _) => bail!(
            "function {function} belongs to RflySimDT or RflyMAD, which number their steps \
             differently; only functions 1 to 6 can be flown"
        ),
        _ => bail!("there is no such step: class 1 has functions 1 and 2, class 2 has 1 to 6"),
    })
}

/// `value` if it is a whole number from 0 up.
pub fn whole(value: f64) -> Option<u32> {
    (value.fract() == 0.0 && (0.0..=f64::from(u32::MAX)).contains(&value)).then_some(value as u32)
}

fn number(part: &str, warnings: &mut Vec<String>) -> Result<f64, InputError> {
    match part.parse::<f64>() {
        Ok(value) if value.is_finite() => {
            if part.contains(['e', 'E']) || part.trim_start_matches(['-', '+']).starts_with('.') {
                let part = excerpt(part);
                warnings.push(format!("`{part}` is read as {value}; RflySim's runner misreads it"));
            }
            Ok(value)
        }
        _ if part.starts_with("FInR") => {
            bail!("FInR injects inside RflySim's patched firmware, which stock PX4 cannot do")
        }
        _ if matches!(part, "SPo" | "SVo") => {
            bail!("{part} replays a table of setpoints that is not part of the case file")
        }
        _ => bail!("`{}` is not a number", excerpt(part)),
    }
}

fn vector(arguments: &[f64]) -> Result<DVec3, InputError> {
    match *arguments {
        [north, east, down] => Ok(DVec3::new(north, east, down)),
        _ => bail!("it takes 3 values (north, east, down), not {}", arguments.len()),
    }
}

fn point(arguments: &[f64]) -> Result<DVec3, InputError> {
    let point = vector(arguments)?;
    if point.length() > MAX_DISTANCE_M {
        bail!("the point is further away than the limit of {MAX_DISTANCE_M} m");
    }
    Ok(point)
}

fn airborne(arguments: &[f64]) -> Result<DVec3, InputError> {
    let point = point(arguments)?;
    if point.z >= 0.0 {
        bail!("a fixed-wing cannot fly to a point on or under the ground; -30 is 30 m up");
    }
    Ok(point)
}

fn velocity(arguments: &[f64]) -> Result<DVec3, InputError> {
    let velocity = vector(arguments)?;
    if velocity.length() > MAX_SPEED_M_S {
        bail!(
            "on a quadcopter this is a speed of {:.0} m/s, over the limit of {MAX_SPEED_M_S}; \
             with --frame fixedwing it is a position",
            velocity.length()
        );
    }
    Ok(velocity)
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
            Self::Position(to) => write!(f, "fly to {}", Spot(*to)),
            Self::Velocity(DVec3 { x, y, z }) => {
                write!(f, "fly at {x} m/s north, {y} m/s east, {z} m/s down")
            }
            Self::TakeOff(to) => write!(f, "take off toward {}", Spot(*to)),
            Self::Land(None) => write!(f, "land in place"),
            Self::Land(Some(at)) => write!(f, "fly to {} m north, {} m east and land", at.x, at.y),
            Self::Inject(injections) => {
                let each: Vec<_> = injections.iter().map(ToString::to_string).collect();
                write!(f, "inject {}", each.join(" and "))
            }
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
