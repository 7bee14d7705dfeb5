//! One measurement across the units of a line: its spread against its limits, and its drift.

use std::collections::{BTreeMap, HashSet};

use super::table::label;
use super::{Attempt, Verdict};
use crate::harness::statistics::mean_and_deviation;
use crate::report::html::number;
use crate::text;

/// The usual demand on a process: its nearer limit is four deviations away.
const LEAST_CPK: f64 = 1.33;
/// Fewer units than this warn of nothing.
const LEAST_UNITS: usize = 10;
/// A drift is looked for in the latest so many units, so that a long, steady past cannot hide it.
const WINDOWS: [usize; 3] = [200, 50, 20];
/// In standard errors. A ledger has hundreds of figures, and chance must flag none of them.
const SURE_SLOPE: f64 = 5.0;

#[derive(Debug, Default)]
pub struct Figure {
    pub label: String,
    /// One for each unit, in the order in which they were tested.
    pub values: Vec<f64>,
    /// As the latest unit had them.
    pub min: Option<f64>,
    pub max: Option<f64>,
}

#[derive(Clone, Copy, Debug)]
struct Drift {
    per_unit: f64,
    units: usize,
    /// Where the fitted line is now.
    latest: f64,
}

impl Figure {
    pub const HEADINGS: [&str; 7] =
        ["Units", "Mean", "Deviation", "Range", "Limits", "Cpk", "Drift per unit"];

    /// Those nearest to failing come first. Of a serial number that was tested again, the last try counts.
    pub fn all_of(attempts: &[&Attempt]) -> Vec<Self> {
        let mut judged = attempts.to_vec();
        judged.retain(|it| matches!(it.verdict, Verdict::Pass | Verdict::Partial | Verdict::Fail));
        judged.sort_by_key(|attempt| &attempt.started);
        let mut figures = BTreeMap::<_, Self>::new();
        let mut seen = HashSet::new();
        for attempt in judged.into_iter().rev() {
            let unit = attempt.serial.as_ref().unwrap_or(&attempt.id);
            for measured in attempt.measurements.iter().rev() {
                if seen.insert((unit, &measured.name, &measured.unit)) {
                    let label = text::one_line(&label(measured));
                    let first = Self {
                        label: label.clone(),
                        min: measured.min,
                        max: measured.max,
                        values: Vec::new(),
                    };
                    figures.entry(label).or_insert(first).values.push(measured.value);
                }
            }
        }
        let mut figures: Vec<_> = figures.into_values().collect();
        for figure in &mut figures {
            figure.values.reverse();
        }
        figures.sort_by_cached_key(|it| {
            let hundredths = it.cpk().map_or(i64::MAX, |cpk| (cpk * 100.0) as i64);
            (it.warning().is_none(), it.min.or(it.max).is_none(), hundredths)
        });
        figures
    }

    /// Under [`Self::HEADINGS`].
    pub fn cells(&self) -> [String; 7] {
        let shown = |value: Option<f64>| value.map_or("-".to_owned(), number);
        let ends = [f64::min, f64::max].map(|end| shown(self.values.iter().copied().reduce(end)));
        [
            self.values.len().to_string(),
            number(self.values.iter().sum::<f64>() / self.values.len() as f64),
            shown(mean_and_deviation(&self.values).map(|(_, deviation)| deviation)),
            ends.join(" to "),
            limits(self.min, self.max),
            self.cpk().map_or("-".to_owned(), |cpk| format!("{cpk:.2}")),
            self.drift().map_or("none".to_owned(), |drift| signed(drift.per_unit)),
        ]
    }

    /// Why units are going to fail, if they are.
    pub fn warning(&self) -> Option<String> {
        let label = &self.label;
        let drifting = self.drift().and_then(|Drift { per_unit, units, latest }| {
            let limit = if per_unit > 0.0 { self.max } else { self.min }?;
            let left = ((limit - latest) / per_unit).ceil();
            let when = if left > 0.0 {
                format!("reaches its limit of {} in about {left} units", number(limit))
            } else {
                format!("has passed its limit of {}", number(limit))
            };
            (left <= 2.0 * units as f64).then(|| {
                format!(
                    "{label} drifts by {} per unit over the last {units} units, and {when}",
                    signed(per_unit)
                )
            })
        });
        let cpk = self.cpk().filter(|cpk| *cpk < LEAST_CPK && self.values.len() >= LEAST_UNITS);
        drifting.or_else(|| {
            Some(format!("{label} is close to a limit: its Cpk is {:.2}, below {LEAST_CPK}", cpk?))
        })
    }

    /// From the deviation of all units, so a drift lowers it too.
    fn cpk(&self) -> Option<f64> {
        let (mean, deviation) = mean_and_deviation(&self.values).filter(|_| self.varies())?;
        let margins = [self.min.map(|min| mean - min), self.max.map(|max| max - mean)];
        Some(margins.into_iter().flatten().reduce(f64::min)? / (3.0 * deviation))
    }

    /// Rounding gives equal values a deviation.
    fn varies(&self) -> bool {
        self.values.iter().any(|value| Some(value) != self.values.first())
    }

    /// Over the longest window, unless a shorter one shows that it has become much steeper.
    fn drift(&self) -> Option<Drift> {
        let latest = |count| self.values.get(self.values.len().saturating_sub(count)..);
        let drifts = WINDOWS.into_iter().filter_map(latest).filter_map(Drift::of);
        drifts.reduce(
            |long, short| {
                if short.per_unit.abs() > 1.5 * long.per_unit.abs() { short } else { long }
            },
        )
    }
}

impl Drift {
    /// By least squares. `None` if chance could explain the slope.
    fn of(values: &[f64]) -> Option<Self> {
        let units = values.len();
        let first = *values.first().filter(|_| units >= LEAST_UNITS)?;
        let middle = (units - 1) as f64 / 2.0;
        let points = || (0..).zip(values).map(|(x, y)| (f64::from(x) - middle, y - first));
        let mean = points().map(|(_, y)| y).sum::<f64>() / units as f64;
        let spread = points().map(|(x, _)| x * x).sum::<f64>();
        let per_unit = points().map(|(x, y)| x * y).sum::<f64>() / spread;
        let residue = points().map(|(x, y)| (y - mean - per_unit * x).powi(2)).sum::<f64>();
        let error = (residue / (units - 2) as f64 / spread).sqrt();
        let latest = first + mean + per_unit * middle;
        (per_unit.abs() > SURE_SLOPE * error).then_some(Self { per_unit, units, latest })
    }
}

pub fn limits(min: Option<f64>, max: Option<f64>) -> String {
    match (min.map(number), max.map(number)) {
        (Some(min), Some(max)) if min == max => min,
        (Some(min), Some(max)) => format!("{min} to {max}"),
        (Some(min), None) => format!("{min} or more"),
        (None, Some(max)) => format!("{max} or less"),
        (None, None) => "-".to_owned(),
    }
}

fn signed(value: f64) -> String {
    format!("{}{}", if value > 0.0 { "+" } else { "" }, number(value))
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn current(seed: u64, units: u32, level: impl Fn(f64) -> f64) -> Figure {
        let mut random = StdRng::seed_from_u64(seed);
        let values = (0..units).map(|unit| level(unit.into()) + random.random_range(-0.01..0.01));
        Figure {
            label: "current (A)".to_owned(),
            values: values.collect(),
            min: None,
            max: Some(0.5),
        }
    }

    #[test]
    fn a_current_that_climbs_towards_its_limit_is_flagged_before_a_unit_fails() {
        let climb = |unit: f64| 0.30 + 0.17 * unit / 49.0;
        let figure = current(1, 50, climb);
        assert!(
            figure.warning().unwrap().ends_with("limit of 0.5 in about 9 units"),
            "{:?}",
            figure.warning()
        );
        assert!((figure.cpk().unwrap() - 0.76).abs() < 0.03);
        let late = current(1, 1050, |unit| climb((unit - 1000.0).max(0.0)));
        assert!(late.warning().unwrap().contains("drifts by +0.003"), "{:?}", late.warning());
    }

    #[test]
    fn noise_a_constant_and_a_drift_away_from_the_limit_are_not() {
        for seed in 0..300 {
            assert_eq!(current(seed, 60, |_| 0.3).warning(), None);
        }
        assert_eq!(current(1, 50, |unit| 0.3 - 0.001 * unit).warning(), None);
        let constant =
            Figure { values: vec![0.1; 50], min: Some(0.1), max: Some(0.1), ..Figure::default() };
        assert_eq!((constant.warning(), constant.cpk()), (None, None));
    }

    #[test]
    fn a_steady_figure_at_its_limit_is_flagged_by_its_cpk() {
        assert!(current(1, 50, |_| 0.488).warning().unwrap().contains("its Cpk is 0."));
    }
}
