//! Parsers for the values of tests' options.

use std::str::FromStr;
use std::time::Duration;

use crate::model::Measurement;

const LONGEST: Duration = Duration::from_hours(24 * 30);

pub fn seconds(text: &str) -> Result<Duration, String> {
    let duration =
        text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let fits = |duration: &Duration| !duration.is_zero() && *duration <= LONGEST;
    duration.filter(fits).ok_or_else(|| "expected seconds, above 0 and up to 30 days".to_owned())
}

/// A limit. NaN would pass or fail every comparison, so it is refused.
pub fn amount(text: &str) -> Result<f64, String> {
    let amount =
        text.trim().parse().ok().filter(|amount: &f64| amount.is_finite() && *amount >= 0.0);
    amount.ok_or_else(|| "expected a number, 0 or above".to_owned())
}

/// Two limits, written `MIN..MAX`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Band {
    pub min: f64,
    pub max: f64,
}

impl Band {
    pub fn holds(self, value: f64) -> bool {
        (self.min..=self.max).contains(&value)
    }

    pub fn limit(self, measurement: Measurement) -> Measurement {
        measurement.at_least(self.min).at_most(self.max)
    }
}

impl FromStr for Band {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (min, max) = text.split_once("..").ok_or("expected MIN..MAX")?;
        let min = amount(min)?;
        let max = amount(max)?;
        if min <= max { Ok(Self { min, max }) } else { Err("MIN is above MAX".to_owned()) }
    }
}

/// A name that is typed into the board's shell, and so may hold none of its syntax.
pub fn identifier_or_empty(text: &str) -> Result<String, String> {
    let name = text.trim();
    let is_plain =
        name.len() <= 64 && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    is_plain.then(|| name.to_owned()).ok_or_else(|| "expected letters, digits and `_`".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_usable_numbers_are_taken() {
        assert_eq!(seconds(" 0.5"), Ok(Duration::from_millis(500)));
        assert_eq!(amount("0"), Ok(0.0));
        for bad in ["nan", "inf", "-1", "", "ten"] {
            assert!(seconds(bad).is_err() && amount(bad).is_err(), "{bad}");
        }
        assert_eq!("4.5 .. 6".parse(), Ok(Band { min: 4.5, max: 6.0 }));
        assert!(["5", "6..5", "1..nan"].iter().all(|bad| bad.parse::<Band>().is_err()));
        assert!(seconds("0").is_err() && seconds("1e18").is_err());
    }
}
