//! Profust performance reliability, with the constants of RflySim's runner.
//!
//! The method is from Z. Zhao, Q. Quan and K.-Y. Cai, Journal of Intelligent & Fuzzy Systems 32(1),
//! 2017, doi:10.3233/JIFS-152544.

use serde::{Deserialize, Serialize};

use super::{Indicator, Level, Quantity, rounded};

/// The safety at each of an indicator's five bounds.
const SAFETY: [f64; 5] = [0.999, 0.9, 0.7, 0.4, 0.1];
/// Each level with the health that it lies above, and the weight of a value in it.
const CLASSES: [(Level, f64, f64); 5] = [
    (Level::Unaffected, 0.9, 1.0),
    (Level::Minor, 0.7, 3.0),
    (Level::Medium, 0.4, 6.0),
    (Level::Serious, 0.1, 9.0),
    (Level::Catastrophic, f64::NEG_INFINITY, 12.0),
];

/// One axis of a recording.
#[derive(Clone, Copy, Debug)]
pub struct Signal<'a> {
    pub samples: &'a [f64],
    pub rate_hz: f64,
    /// What a velocity or a position should be.
    pub target: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Score {
    /// From 0, the worst, to 1.
    pub score: f64,
    pub level: Level,
}

/// The score of a crash, and the safety of an error past the last bound.
pub fn crash_score(impact_joules: f64) -> f64 {
    if impact_joules <= 0.0 {
        return 0.1;
    }
    let harm = 1.0 / (1.0 + 100.0 * (100.0 / impact_joules).powf(1.25));
    rounded(0.1 - (250.0 * harm).tanh() / 10.0, 3)
}

impl Indicator {
    /// The series h, about five values a second. It is empty for fewer than three samples.
    pub fn health(&self, signal: Signal<'_>) -> Vec<f64> {
        let mean = |pair: &[f64]| pair.iter().sum::<f64>() / pair.len() as f64;
        let means: Vec<_> = signal.samples.chunks(2).map(mean).collect();
        let errors: Vec<_> = (means.array_windows())
            .map(|[before, now]| match self.quantity {
                Quantity::Ang => (now - before).abs(),
                Quantity::Vel | Quantity::Pos => (now - signal.target).powi(2),
            })
            .collect();
        let stride = ((signal.rate_hz.round() / 10.0).round_ties_even() as usize).max(1);
        let picked = errors.iter().take(errors.len().saturating_sub(stride)).step_by(stride);
        let memberships: Vec<_> =
            picked.chain(errors.last()).map(|&e| self.membership(e)).collect();
        let carried =
            memberships.array_windows().map(|[was, is]| was * (1.0 - (was - is).max(0.0)));
        memberships.first().copied().into_iter().chain(carried).collect()
    }

    fn membership(&self, error: f64) -> f64 {
        let bounds = self.bounds();
        let mut bands = bounds.array_windows().zip(SAFETY.array_windows());
        let safety = match bands.find(|([_, upper], _)| error < *upper) {
            Some(([lower, upper], [from, to])) => {
                from * (to / from).powf((error - lower) / (upper - lower))
            }
            None => crash_score(0.0),
        };
        if safety > 0.9 { 1.0 } else { safety }
    }
}

impl Score {
    /// Combines series of h by their weights. There is no score if one of them is empty.
    pub fn of(series: &[(f64, Vec<f64>)]) -> Option<Self> {
        let all_weights: f64 = series.iter().map(|(weight, _)| weight).sum();
        let mut score = 0.0;
        let mut shares = CLASSES.map(|(level, ..)| (level, 0.0));
        for (weight, health) in series {
            let class = |h: &f64| CLASSES.iter().find(|(_, above, _)| h > above).map(|c| (*h, c));
            let classed: Vec<_> = health.iter().map(class).collect::<Option<_>>()?;
            let total = classed.iter().map(|(_, (.., weight))| *weight).reduce(|a, b| a + b)?;
            for (level, share) in &mut shares {
                let members = classed.iter().filter(|(_, (class, ..))| class == level);
                let (count, sum) = members.fold((0.0, 0.0), |(count, sum), (h, (.., weight))| {
                    (count + weight, sum + weight * h)
                });
                *share += weight / all_weights * count / total;
                score += weight / all_weights * sum / total;
            }
        }
        // Of equal shares the better level wins, and `max_by` keeps the last.
        let (level, _) = shares.into_iter().rev().max_by(|a, b| a.1.total_cmp(&b.1))?;
        Some(Self { score: rounded(score, 3), level })
    }
}
