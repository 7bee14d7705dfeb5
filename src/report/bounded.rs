//! Collections that stay small however long a run is. The event log keeps the rest.

use serde::{Deserialize, Serialize};

const MOST_POINTS: usize = 1024;

/// The first `LIMIT` items, and a count of those after them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Capped<T, const LIMIT: usize> {
    pub items: Vec<T>,
    pub omitted: usize,
}

impl<T, const LIMIT: usize> Default for Capped<T, LIMIT> {
    fn default() -> Self {
        Self { items: Vec::new(), omitted: 0 }
    }
}

impl<T, const LIMIT: usize> Capped<T, LIMIT> {
    pub fn push(&mut self, item: T) {
        self.push_ranked(item, |_| false);
    }

    pub fn push_if_new(&mut self, item: T)
    where
        T: PartialEq,
    {
        if !self.items.contains(&item) {
            self.push(item);
        }
    }

    /// Once the list is full, an item that matters takes the place of one that does not.
    pub fn push_ranked(&mut self, item: T, matters: impl Fn(&T) -> bool) {
        if self.items.len() >= LIMIT {
            self.omitted += 1;
            let spare = matters(&item).then(|| self.items.iter().rposition(|kept| !matters(kept)));
            let Some(spare) = spare.flatten() else { return };
            self.items.remove(spare);
        }
        self.items.push(item);
    }
}

/// Points of a plot. A long series is thinned evenly, and keeps its peaks and dips.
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

    #[test]
    fn a_full_list_still_takes_what_matters() {
        let mut list = Capped::<i32, 3>::default();
        for item in [1, -2, 3, 4, -5, -6, -7] {
            list.push_ranked(item, |item| *item < 0);
        }
        assert_eq!((list.items, list.omitted), (vec![-2, -5, -6], 4));
    }
}
