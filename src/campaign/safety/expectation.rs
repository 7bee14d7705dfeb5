//! What a case says should happen.

use std::fmt::{self, Display};

use super::FlightOutcome;
use crate::campaign::flight::FlightMode;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Expectation {
    /// At no time in the flight.
    Never(Event),
    /// After the clock has started, and within so many seconds of that or by the end.
    Happens(Event, Option<f64>),
    /// Level metres from where it was when the clock started.
    StaysWithin(f64),
    /// Metres above or below there.
    HoldsHeight(f64),
    /// Degrees, at any time in the flight.
    TiltBelow(f64),
    /// Level metres.
    EndsNearHome(f64),
    MissionComplete,
    Outcome(FlightOutcome),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Crash,
    Failsafe,
    Enters(FlightMode),
    Landed,
    Disarmed,
}

/// As a scenario file spells it.
impl Display for Expectation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Never(Event::Enters(mode)) => write!(f, "NeverEnters(mode: {mode})"),
            Self::Never(event) => write!(f, "No{event:?}"),
            Self::Happens(Event::Enters(mode), None) => write!(f, "Enters(mode: {mode})"),
            Self::Happens(Event::Enters(mode), Some(within)) => {
                write!(f, "Enters(mode: {mode}, within: {within})")
            }
            Self::Happens(event, None) => write!(f, "{event:?}()"),
            Self::Happens(event, Some(within)) => write!(f, "{event:?}(within: {within})"),
            Self::StaysWithin(metres) => write!(f, "StaysWithin(metres: {metres})"),
            Self::HoldsHeight(metres) => write!(f, "HoldsHeight(metres: {metres})"),
            Self::TiltBelow(degrees) => write!(f, "TiltBelow(degrees: {degrees})"),
            Self::EndsNearHome(metres) => write!(f, "EndsNearHome(metres: {metres})"),
            Self::MissionComplete => f.write_str("MissionComplete"),
            Self::Outcome(outcome) => write!(f, "Outcome({outcome:?})"),
        }
    }
}

impl Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Crash => f.write_str("crash"),
            Self::Failsafe => f.write_str("failsafe"),
            Self::Enters(mode) => write!(f, "change to {mode}"),
            Self::Landed => f.write_str("landing"),
            Self::Disarmed => f.write_str("disarming"),
        }
    }
}
