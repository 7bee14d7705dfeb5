//! Holds a flight to its expectations.

use std::fmt::{self, Display};

use glam::DVec3;
use serde::{Deserialize, Serialize};

use super::{Event, Expectation, Safety};
use crate::campaign::flight::FlightMode;
use crate::campaign::flight::goal::Situation;

/// An expectation, and how the flight met it or broke it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Judged {
    pub expectation: String,
    pub held: bool,
    pub detail: String,
}

#[derive(Debug)]
pub struct Expectations {
    tracked: Vec<Tracked>,
    /// What starts the clock, such as "the last fault".
    origin_name: &'static str,
    /// When and where it started.
    origin: Option<(f64, DVec3)>,
    before: Signs,
}

#[derive(Debug)]
struct Tracked {
    expectation: Expectation,
    happened_at: Option<f64>,
    broken_at: Option<f64>,
    worst: f64,
}

/// What an event is a change of.
#[derive(Clone, Copy, Debug, Default)]
struct Signs {
    mode: Option<FlightMode>,
    is_armed: bool,
    is_down: bool,
}

impl Expectations {
    pub fn new(expectations: &[Expectation], origin_name: &'static str) -> Self {
        let track =
            |&expectation| Tracked { expectation, happened_at: None, broken_at: None, worst: 0.0 };
        let tracked = expectations.iter().map(track).collect();
        Self { tracked, origin_name, origin: None, before: Signs::default() }
    }

    pub fn start_clock(&mut self, seconds: f64, now: Situation<'_>) {
        self.origin = Some((seconds, now.truth.position));
    }

    /// Whether something has yet to happen, and still has time to.
    pub fn is_waiting(&self) -> bool {
        let is_open = |it: &Tracked| {
            matches!(it.expectation, Expectation::Happens(_, Some(_)))
                && it.happened_at.or(it.broken_at).is_none()
        };
        self.origin.is_some() && self.tracked.iter().any(is_open)
    }

    /// Takes in one sample, and gives the expectations that it is the first to break.
    pub fn observe(
        &mut self,
        seconds: f64,
        has_landed: bool,
        now: Situation<'_>,
    ) -> Vec<Expectation> {
        let Situation { truth, telemetry, .. } = now;
        let signs = Signs {
            mode: telemetry.mode,
            is_armed: telemetry.controls.armed,
            is_down: has_landed && now.is_down() && !truth.crashed,
        };
        let before = std::mem::replace(&mut self.before, signs);
        let happens = |event| match event {
            Event::Crash => truth.crashed,
            Event::Failsafe => telemetry.is_in_failsafe,
            // Once disarmed, PX4 goes back to an earlier mode by itself.
            Event::Enters(mode) => {
                signs.is_armed && signs.mode == Some(mode) && before.mode != signs.mode
            }
            Event::Landed => signs.is_down && !before.is_down,
            Event::Disarmed => before.is_armed && !signs.is_armed,
        };
        let mut broken = Vec::new();
        for it in &mut self.tracked {
            let is_broken = match (it.expectation, self.origin) {
                (Expectation::Never(event), _) => happens(event),
                (Expectation::TiltBelow(most), _) => it.exceeds(truth.tilt().to_degrees(), most),
                (Expectation::Happens(event, within), Some((start, _)))
                    if it.happened_at.is_none() =>
                {
                    it.happened_at = happens(event).then_some(seconds);
                    within.is_some_and(|within| seconds - start > within)
                }
                (Expectation::StaysWithin(most), Some((_, from))) => {
                    it.exceeds((truth.position - from).truncate().length(), most)
                }
                (Expectation::HoldsHeight(most), Some((_, from))) => {
                    it.exceeds((truth.position.z - from.z).abs(), most)
                }
                _ => false,
            };
            if is_broken && it.broken_at.is_none() {
                it.broken_at = Some(seconds);
                broken.push(it.expectation);
            }
        }
        broken
    }

    pub fn conclude(&self, seconds: f64, safety: &Safety, now: Situation<'_>) -> Vec<Judged> {
        let judge = |tracked: &Tracked| {
            let (held, detail) = self.judge(tracked, seconds, safety, now);
            Judged { expectation: tracked.expectation.to_string(), held, detail }
        };
        self.tracked.iter().map(judge).collect()
    }

    fn judge(&self, it: &Tracked, end: f64, safety: &Safety, now: Situation<'_>) -> (bool, String) {
        let origin = self.origin_name;
        let when = |seconds: f64| match self.origin {
            Some((start, _)) if seconds >= start => {
                format!("{:.1} s after {origin}", seconds - start)
            }
            _ => format!("{seconds:.1} s into the case"),
        };
        let bounded = |most: f64, unit: &str| {
            let reached = format!("it reached {:.1}{unit}", it.worst);
            it.broken_at.map_or((true, reached.clone()), |at| {
                let excess = it.worst - most;
                (
                    false,
                    format!(
                        "{reached}, {excess:.1}{unit} too much, and passed the limit {}",
                        when(at)
                    ),
                )
            })
        };
        match (it.expectation, self.origin) {
            (Expectation::Never(event), _) => match it.broken_at {
                Some(at) => {
                    let impact = safety.impact_speed.filter(|_| event == Event::Crash);
                    let speed =
                        impact.map(|speed| format!(", at {speed:.1} m/s")).unwrap_or_default();
                    (false, format!("a {event} came {}{speed}", when(at)))
                }
                None => (true, format!("there was no {event}")),
            },
            (Expectation::TiltBelow(most), _) => bounded(most, "°"),
            (Expectation::EndsNearHome(most), _) => {
                let away = now.truth.position.truncate().length();
                let ended = format!("it ended {away:.1} m from home");
                let excess = format!("{ended}, {:.1} m too far, {}", away - most, when(end));
                if away <= most { (true, ended) } else { (false, excess) }
            }
            (Expectation::MissionComplete, _) if now.telemetry.is_mission_complete => {
                (true, "PX4 reported it complete".to_owned())
            }
            (Expectation::MissionComplete, _) => {
                (false, format!("it was not complete when the case ended, {}", when(end)))
            }
            (Expectation::Outcome(wanted), _) => {
                (safety.outcome == wanted, format!("the outcome is {}", safety.outcome))
            }
            (_, None) => (false, format!("the case ended before {origin}, {}", when(end))),
            (Expectation::StaysWithin(most) | Expectation::HoldsHeight(most), _) => {
                bounded(most, " m")
            }
            (Expectation::Happens(event, within), Some((start, _))) => {
                match (it.happened_at, within) {
                    (Some(at), Some(within)) if it.broken_at.is_some() => (
                        false,
                        format!("the {event} came {}, {:.1} s late", when(at), at - start - within),
                    ),
                    (Some(at), _) => (true, format!("the {event} came {}", when(at))),
                    (None, _) => {
                        (false, format!("no {event} had come when the case ended, {}", when(end)))
                    }
                }
            }
        }
    }
}

impl Tracked {
    fn exceeds(&mut self, value: f64, most: f64) -> bool {
        self.worst = self.worst.max(value);
        value > most
    }
}

impl Display for Judged {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = if self.held { "held" } else { "is broken" };
        write!(f, "{} {word}: {}", self.expectation, self.detail)
    }
}
