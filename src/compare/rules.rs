//! How far each figure may move on unchanged firmware, and which way is bad.

use super::Trend;
use crate::model::{Better, Measurement, MeasurementKind as Kind};

/// What it means when one of the runs lacks the figure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Absence {
    Change,
    Loss,
    Zero,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Rule {
    better: Option<Better>,
    /// The noise band is the wider of this part of the old value and `least`.
    part: f64,
    least: f64,
    absence: Absence,
}

impl Rule {
    /// `docs/reports.md` has this table too.
    pub fn of(&Measurement { kind, better, .. }: &Measurement) -> Self {
        let (part, least, absence) = match kind {
            // `uorb top` lists whole Hz and leaves out idle topics, so slow ones come and go.
            Kind::TopicRate if better.is_some() => (0.25, 3.0, Absence::Zero),
            Kind::Advertised | Kind::Sensor | Kind::WorkQueue if better.is_some() => {
                (0.0, 0.0, Absence::Loss)
            }
            // A high-water mark, which depends on what the task has been asked since boot.
            Kind::Stack => (0.25, 256.0, Absence::Loss),
            Kind::CpuIdle => (0.0, 5.0, Absence::Change),
            Kind::RamFree => (0.0, 4096.0, Absence::Change),
            Kind::RamLargestBlock => (0.05, 8192.0, Absence::Change),
            Kind::BootTime => (0.25, 1.5, Absence::Change),
            // A card pauses to erase blocks whenever it likes.
            Kind::CardSpeed => (0.75, 0.0, Absence::Change),
            Kind::CardFsync => (2.0, 50.0, Absence::Change),
            Kind::CardLatency => (2.0, 100.0, Absence::Change),
            Kind::DownloadRate => (0.5, 0.0, Absence::Change),
            Kind::Parameter => (0.0, 0.0, Absence::Change),
            // Any other figure is held to its own limits by its test.
            _ => (0.25, 0.0, Absence::Change),
        };
        Self { better, part, least, absence }
    }

    pub fn band(self, old: f64) -> f64 {
        (old.abs() * self.part).max(self.least)
    }

    /// `None` within the noise.
    pub fn judge(self, old: Option<f64>, new: Option<f64>) -> Option<Trend> {
        let (old, new) = match (old, new, self.absence) {
            (Some(old), Some(new), _) => (old, new),
            (_, _, Absence::Zero) => (old.unwrap_or_default(), new.unwrap_or_default()),
            (Some(_), None, Absence::Loss) => return Some(Trend::Worse),
            _ => return Some(Trend::Changed),
        };
        ((new - old).abs() > self.band(old)).then_some(match (self.better, new < old) {
            (Some(Better::Higher), true) | (Some(Better::Lower), false) => Trend::Worse,
            // A faster topic is not a better one.
            _ if self.better.is_none() || self.absence == Absence::Zero => Trend::Changed,
            _ => Trend::Better,
        })
    }
}
