//! Points of a plot, kept in little memory however many there are.

use serde::{Deserialize, Serialize};

const MOST_POINTS: usize = 1024;

/// A long series is thinned evenly, and keeps its peaks and dips.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Series {
    pub points: Vec<[f64; 2]>,
    /// How many points there were before thinning.
    pub samples: usize,
    /// Of the y of them all.
    pub mean: f64,
}

impl Series {
    pub fn push(&mut self, x: f64, y: f64) {
        let stride = (self.samples / MOST_POINTS + 1).next_power_of_two();
        let opens_bucket = self.samples.is_multiple_of(stride);
        self.samples += 1;
        self.mean += (y - self.mean) / self.samples as f64;
        let mean = self.mean;
        let wilder = |a: [f64; 2], b: [f64; 2]| {
            if (b[1] - mean).abs() > (a[1] - mean).abs() { b } else { a }
        };
        if opens_bucket && self.points.len() >= MOST_POINTS {
            let pairs = self.points.chunks(2);
            self.points = pairs.filter_map(|pair| pair.iter().copied().reduce(wilder)).collect();
        }
        match self.points.last_mut() {
            Some(last) if !opens_bucket => *last = wilder(*last, [x, y]),
            _ => self.points.push([x, y]),
        }
    }
}

impl FromIterator<[f64; 2]> for Series {
    fn from_iter<I: IntoIterator<Item = [f64; 2]>>(points: I) -> Self {
        let mut series = Self::default();
        points.into_iter().for_each(|[x, y]| series.push(x, y));
        series
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_of_points_keeps_its_span_its_peak_and_its_dip() {
        let y = |second| match second {
            777 => 9.0,
            50_001 => -3.0,
            _ => 1.0,
        };
        let series: Series = (0..86_400).map(|second| [f64::from(second), y(second)]).collect();
        assert!((MOST_POINTS / 2..=MOST_POINTS).contains(&series.points.len()));
        assert!(series.points.contains(&[777.0, 9.0]) && series.points.contains(&[50_001.0, -3.0]));
        assert!(series.points.is_sorted_by_key(|[x, _]| x));
        assert!(series.points.last().unwrap()[0] > 86_000.0);
    }
}
