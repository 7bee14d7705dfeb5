//! What a handful of readings comes to.

use glam::DVec3;

/// The middle one, which a knock on the desk does not move.
pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}

/// The median on each axis.
pub fn median_vector(vectors: &[DVec3]) -> Option<DVec3> {
    let on = |axis: fn(&DVec3) -> f64| median(vectors.iter().map(axis));
    Some(DVec3::new(on(|it| it.x)?, on(|it| it.y)?, on(|it| it.z)?))
}

/// With the sample's standard deviation, which takes two values.
pub fn mean_and_deviation(values: &[f64]) -> Option<(f64, f64)> {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let squares = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>();
    (values.len() >= 2).then(|| (mean, (squares / (count - 1.0)).sqrt()))
}

/// For each reading, how far one must go from it to take in most of them. That is small for those
/// that agree, and large for an odd one out, or for all where no majority agrees.
pub fn distances_to_majority<T>(readings: &[T], apart: impl Fn(&T, &T) -> f64) -> Vec<f64> {
    let of = |one| median(readings.iter().map(|other| apart(one, other)));
    readings.iter().filter_map(of).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn odd_ones(readings: &[f64]) -> Vec<bool> {
        distances_to_majority(readings, |a, b| (a - b).abs()).iter().map(|it| *it > 1.0).collect()
    }

    #[test]
    fn only_a_majority_clears_a_sensor() {
        assert_eq!(odd_ones(&[0.0, 0.1, 9.0]), [false, false, true]);
        assert_eq!(odd_ones(&[0.0, 0.1, 0.2, 9.0]), [false, false, false, true]);
        assert_eq!(odd_ones(&[0.0, 9.0]), [true; 2]);
        assert_eq!(odd_ones(&[0.0, 0.1, 9.0, 9.1]), [true; 4]);
    }

    #[test]
    fn one_value_has_no_deviation() {
        assert_eq!(mean_and_deviation(&[1.0, 2.0, 3.0]), Some((2.0, 1.0)));
        assert_eq!(mean_and_deviation(&[1.0]), None);
    }
}
