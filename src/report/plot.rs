//! Plots as inline SVG. In a page that extends `page.html`, write `{{ plot.figure()|safe }}`.

use askama::Template;

/// The area inside the axes, in the units of `plot.html`'s view box.
const LEFT: f64 = 58.0;
const TOP: f64 = 10.0;
const WIDTH: f64 = 448.0;
const HEIGHT: f64 = 180.0;
/// With more points than this, dots would hide the line.
const MOST_DOTS: usize = 60;

#[derive(Clone, Debug, Default)]
pub struct Plot {
    pub title: String,
    pub x_label: String,
    pub y_label: String,
    /// Labelled, if there is more than one.
    pub lines: Vec<(String, Vec<[f64; 2]>)>,
    /// Labelled places on the x axis, such as reboots.
    pub marks: Vec<(String, Vec<f64>)>,
    pub scale: Scale,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scale {
    #[default]
    Fitted,
    /// The y axis includes zero.
    FromZero,
    /// A unit is as long on one axis as on the other.
    Map,
}

#[derive(Debug, Template)]
#[template(path = "plot.html")]
pub struct Figure<'a> {
    plot: &'a Plot,
    x: Axis,
    y: Axis,
}

impl Plot {
    pub fn figure(&self) -> Figure<'_> {
        let points = || self.lines.iter().flat_map(|(_, points)| points);
        let marks = self.marks.iter().flat_map(|(_, places)| places).copied();
        let zero = (self.scale == Scale::FromZero).then_some(0.0);
        let mut x = Axis::around(points().map(|[x, _]| *x).chain(marks));
        let mut y = Axis::around(points().map(|[_, y]| *y).chain(zero));
        if self.scale == Scale::Map {
            let per_unit = (x.span / WIDTH).max(y.span / HEIGHT);
            (x, y) = (x.widened(per_unit * WIDTH), y.widened(per_unit * HEIGHT));
        }
        Figure { plot: self, x, y }
    }
}

impl Figure<'_> {
    fn across(&self, x: f64) -> String {
        format!("{:.1}", LEFT + self.x.fraction(x) * WIDTH)
    }

    fn down(&self, y: f64) -> String {
        format!("{:.1}", TOP + (1.0 - self.y.fraction(y)) * HEIGHT)
    }

    fn places(&self, points: &[[f64; 2]]) -> Vec<(String, String)> {
        let finite = points.iter().filter(|[x, y]| x.is_finite() && y.is_finite());
        finite.map(|&[x, y]| (self.across(x), self.down(y))).collect()
    }
}

#[derive(Clone, Copy, Debug)]
struct Axis {
    low: f64,
    span: f64,
}

impl Axis {
    fn around(values: impl Iterator<Item = f64>) -> Self {
        let ends = values.filter(|value| value.is_finite()).map(|value| (value, value));
        let (low, high) = ends.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
        let span = high - low;
        let room = if span > 1e-9 { span * 1.08 } else { (high.abs() / 5.0).max(1.0) };
        Self { low, span }.widened(room)
    }

    fn widened(self, span: f64) -> Self {
        Self { low: self.low - (span - self.span) / 2.0, span }
    }

    fn fraction(self, value: f64) -> f64 {
        (value - self.low) / self.span
    }

    /// Round values, with their labels.
    fn ticks(self) -> Vec<(f64, String)> {
        let power = 10_f64.powf((self.span / 6.0).log10().floor());
        let steps = [1.0, 2.0, 5.0].map(|factor| factor * power);
        let step = steps.into_iter().find(|step| self.span / step <= 6.0).unwrap_or(power * 10.0);
        let decimals = (-step.log10().floor()).max(0.0) as usize;
        let first = (self.low / step).ceil();
        let values = (0..=6).map(|index| (first + f64::from(index)) * step);
        let inside = values.filter(|value| self.fraction(*value) <= 1.0);
        inside.map(|value| (value, format!("{value:.decimals$}"))).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn plot(points: Vec<[f64; 2]>, scale: Scale) -> Plot {
        Plot { lines: vec![(String::new(), points)], scale, ..Plot::default() }
    }

    #[test]
    fn ticks_are_round() {
        let ticks = Axis::around([0.0, 0.93].into_iter()).ticks();
        let labels: Vec<_> = ticks.into_iter().map(|(_, label)| label).collect();
        assert_eq!(labels, ["0.0", "0.2", "0.4", "0.6", "0.8"]);
    }

    #[test]
    fn a_square_stays_square_on_a_map() {
        let plot = plot(vec![[0.0, 0.0], [30.0, 30.0]], Scale::Map);
        let Figure { x, y, .. } = plot.figure();
        assert!((x.span / WIDTH - y.span / HEIGHT).abs() < 1e-9);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn any_points_are_drawn(points in prop::collection::vec([-1e12..1e12, -1e12..1e12], 0..4)) {
            let svg = plot(points, Scale::Fitted).figure().render().unwrap();
            prop_assert!(!svg.contains("NaN") && !svg.contains("inf"));
        }
    }
}
