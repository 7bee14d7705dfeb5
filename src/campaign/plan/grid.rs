//! The values that `--vary` gives a case's variables.

use std::str::FromStr;

use super::MAX_FLIGHTS;
use crate::campaign::assess::rounded;
use crate::campaign::scenario::Variables;
use crate::text::{InputError, bail, excerpt};

/// Enough for any step, and few enough to hide that 0.1 + 0.2 is not 0.3.
const DECIMALS: i32 = 9;

#[derive(Clone, Debug, PartialEq)]
pub struct Varied {
    pub name: String,
    pub values: Vec<f64>,
}

/// `NAME=FROM..TO`, with `:STEP` after it or without.
#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    pub name: String,
    pub from: f64,
    pub to: f64,
    pub step: Option<f64>,
}

impl Span {
    /// Both ends, and each step between them.
    pub fn at_steps(&self, step: f64) -> Result<Varied, InputError> {
        let steps = rounded((self.to - self.from) / step, DECIMALS).ceil();
        if !(1.0..MAX_FLIGHTS as f64).contains(&steps) {
            bail!("a step of {step} must give from 2 to {MAX_FLIGHTS} values");
        }
        let inner = (0..steps as u32).map(|it| rounded(self.from + f64::from(it) * step, DECIMALS));
        let mut values: Vec<_> = inner.chain([self.to]).collect();
        values.dedup();
        Ok(Varied { name: self.name.clone(), values })
    }
}

/// Every combination, with the last variable changing fastest.
pub fn points(usual: &Variables, varied: &[Varied]) -> Result<Vec<Variables>, InputError> {
    let mut points = vec![usual.clone()];
    for (index, Varied { name, values }) in varied.iter().enumerate() {
        if varied.iter().take(index).any(|earlier| earlier.name == *name) {
            bail!("--vary gives {name} twice; list its values in one, as in {name}=1,2");
        }
        if !usual.contains_key(name) {
            continue;
        }
        if points.len().saturating_mul(values.len()) > MAX_FLIGHTS {
            bail!("the grid has more than the limit of {MAX_FLIGHTS} flights");
        }
        let with = |point: &Variables, value: f64| {
            point.clone().into_iter().chain([(name.clone(), value)]).collect()
        };
        points = points.iter().flat_map(|it| values.iter().map(|&value| with(it, value))).collect();
    }
    Ok(points)
}

/// The two sides of `NAME=VALUE`.
pub fn setting(typed: &str) -> Result<(&str, &str), InputError> {
    match typed.split_once('=') {
        Some((name, value)) if !name.trim().is_empty() => Ok((name.trim(), value)),
        _ => bail!("it needs a name and an `=`, as in k=0.5"),
    }
}

pub fn number(typed: &str) -> Result<f64, InputError> {
    match typed.trim().parse::<f64>() {
        // Adding zero turns -0 into 0.
        Ok(value) if value.is_finite() => Ok(value + 0.0),
        _ => bail!("`{}` is not a number", excerpt(typed)),
    }
}

impl FromStr for Span {
    type Err = InputError;

    fn from_str(typed: &str) -> Result<Self, InputError> {
        let (name, rest) = setting(typed)?;
        let (ends, step) = rest.split_once(':').map_or((rest, None), |(ends, it)| (ends, Some(it)));
        let Some((from, to)) = ends.split_once("..") else {
            bail!("it needs a range, as in {name}=0..1");
        };
        let (from, to) = (number(from)?, number(to)?);
        let step = step.map(number).transpose()?;
        Ok(Self { name: name.to_owned(), from: from.min(to), to: from.max(to), step })
    }
}

impl FromStr for Varied {
    type Err = InputError;

    fn from_str(typed: &str) -> Result<Self, InputError> {
        let (name, rest) = setting(typed)?;
        if rest.contains("..") {
            let span: Span = typed.parse()?;
            let Some(step) = span.step else {
                bail!("a range needs a step, as in {name}=0..1:0.25; `campaign search` needs none");
            };
            return span.at_steps(step);
        }
        let values = rest.split(',').map(number).collect::<Result<Vec<_>, _>>()?;
        let mut sorted = values.clone();
        sorted.sort_by(f64::total_cmp);
        sorted.dedup();
        if sorted.len() < values.len() {
            bail!("a value is given twice; decimals take a point, as in {name}=0.4,0.8");
        }
        Ok(Self { name: name.to_owned(), values })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{damaged, seeded};

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn the_values_of_a_variable_are_finite_and_no_more_than_can_be_flown(
            typed in prop_oneof![damaged("k=0.4, 0.8,-2"), damaged("k=0 .. 1:0.25")],
        ) {
            if let Ok(Varied { values, .. }) = typed.parse() {
                prop_assert!((1..=MAX_FLIGHTS).contains(&values.len()));
                prop_assert!(values.iter().all(|value| value.is_finite()), "{values:?}");
            }
        }
    }
}
