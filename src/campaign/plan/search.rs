//! Finds the value of a variable at which a case stops passing, by halving its range.

use std::fmt::{self, Display};

use super::grid::{Span, Varied};
use crate::campaign::{CaseResult, Flight};
use crate::model::Outcome;
use crate::text::InputError;

const USUAL_STEP: f64 = 0.01;
/// Two ends and eight halvings make ten flights.
const MOST_STEPS: f64 = 256.0;

#[derive(Clone, Debug)]
pub struct Search {
    pub varied: Varied,
    /// A value passes when it has passed with this many seeds.
    seeds: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    /// These values are to be flown next.
    Needs(Vec<f64>),
    /// Two neighbours, the lower one first.
    Found { values: [f64; 2], lower_holds: bool },
    /// Both ends gave the same verdict.
    Alike { holds: bool },
    /// A flight ended in an error.
    Unknown,
}

impl Search {
    pub fn new(span: &Span, seeds: usize) -> Result<Self, InputError> {
        let width = span.to - span.from;
        let step = span.step.unwrap_or_else(|| {
            let round =
                (-6..12).flat_map(|power| [1.0, 2.0, 5.0].map(|it| it * 10_f64.powi(power)));
            let finest = if width < 0.1 { 0.0 } else { USUAL_STEP };
            let mut fitting = round.filter(|&step| step >= finest && width / step <= MOST_STEPS);
            fitting.next().unwrap_or(width / MOST_STEPS)
        });
        Ok(Self { varied: span.at_steps(step)?, seeds })
    }

    pub fn standing(&self, results: &[CaseResult]) -> Standing {
        if results.iter().any(|result| result.verdict == Outcome::Error) {
            return Standing::Unknown;
        }
        self.halve(|value| {
            let is_own = |it: &&CaseResult| it.variables.get(&self.varied.name) == Some(&value);
            let flown: Vec<_> = results.iter().filter(is_own).collect();
            let holds = flown.iter().all(|result| result.verdict == Outcome::Pass);
            (!holds || flown.len() >= self.seeds).then_some(holds)
        })
    }

    pub(super) fn halve(&self, holds: impl Fn(f64) -> Option<bool>) -> Standing {
        let mut left = self.varied.values.as_slice();
        while let &[low, .., high] = left {
            let (Some(lower_holds), Some(upper_holds)) = (holds(low), holds(high)) else {
                return Standing::Needs(
                    [low, high].into_iter().filter(|&it| holds(it).is_none()).collect(),
                );
            };
            if lower_holds == upper_holds {
                return Standing::Alike { holds: lower_holds };
            }
            let middle = left.len() / 2;
            let halves = left.get(..=middle).zip(left.get(middle..));
            let Some((lower @ &[.., value], upper)) = halves.filter(|_| left.len() > 2) else {
                return Standing::Found { values: [low, high], lower_holds };
            };
            left = match holds(value) {
                None => return Standing::Needs(vec![value]),
                Some(it) if it == lower_holds => upper,
                Some(_) => lower,
            };
        }
        Standing::Unknown
    }

    pub fn wants(&self, standing: &Standing, flight: &Flight) -> bool {
        let value = flight.variables.get(&self.varied.name);
        matches!((standing, value), (Standing::Needs(values), Some(it)) if values.contains(it))
    }
}

impl Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Found { values: [low, high], lower_holds } => {
                let (holds, fails) = if *lower_holds { (low, high) } else { (high, low) };
                write!(f, "the case passes at {holds}, and fails at {fails}")
            }
            Self::Alike { holds: true } => f.write_str("the case passes at both ends of the range"),
            Self::Alike { holds: false } => f.write_str("the case fails at both ends of the range"),
            Self::Needs(_) | Self::Unknown => f.write_str("the search did not finish"),
        }
    }
}
