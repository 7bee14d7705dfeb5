//! Figures, their limits, and which way is better.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use super::{has_steady_rate, is_event_topic};

/// The percentage of RAM in use, where it had to be read from telemetry.
pub const RAM_IN_USE: &str = "ram in use";

/// A figure, with the limits that it was held to, if any.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Stored")]
pub struct Measurement {
    pub name: String,
    pub value: f64,
    pub unit: String,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub kind: MeasurementKind,
    /// `None` if a change in it is neither good nor bad.
    pub better: Option<Better>,
}

/// Decides how much noise `compare` allows a figure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MeasurementKind {
    TopicRate,
    /// 1 for a topic that exists.
    Advertised,
    /// 1 for a sensor that works.
    Sensor,
    WorkQueue,
    Stack,
    CpuIdle,
    RamFree,
    RamLargestBlock,
    BootTime,
    CardSpeed,
    CardFsync,
    CardLatency,
    DownloadRate,
    Parameter,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Better {
    // A profile spells them as it does its other choices.
    #[serde(alias = "Higher")]
    Higher,
    #[serde(alias = "Lower")]
    Lower,
}

impl MeasurementKind {
    fn better(self) -> Option<Better> {
        match self {
            Self::TopicRate
            | Self::Advertised
            | Self::Sensor
            | Self::WorkQueue
            | Self::Stack
            | Self::CpuIdle
            | Self::RamFree
            | Self::RamLargestBlock
            | Self::CardSpeed
            | Self::DownloadRate => Some(Better::Higher),
            Self::BootTime | Self::CardFsync | Self::CardLatency => Some(Better::Lower),
            Self::Parameter | Self::Other => None,
        }
    }

    /// These list the firmware for `compare`, and a board has a thousand of them.
    pub fn is_listing(self) -> bool {
        matches!(self, Self::TopicRate | Self::Advertised | Self::WorkQueue | Self::Parameter)
    }
}

impl Measurement {
    pub fn new(name: impl Display, value: f64, unit: &str) -> Self {
        Self { name: name.to_string(), value, unit: unit.to_owned(), ..Self::default() }
    }

    #[must_use]
    pub fn of_kind(self, kind: MeasurementKind) -> Self {
        Self { kind, better: kind.better(), ..self }
    }

    /// For a figure about a topic's instance, such as `sensor_gyro#0`.
    #[must_use]
    pub fn of_topic(self, instance: &str) -> Self {
        let is_judged = match self.kind {
            MeasurementKind::TopicRate => has_steady_rate(instance),
            _ => !is_event_topic(instance),
        };
        Self { better: self.better.filter(|_| is_judged), ..self }
    }

    #[must_use]
    pub fn at_least(self, min: f64) -> Self {
        Self { min: Some(min), ..self }
    }

    #[must_use]
    pub fn at_most(self, max: f64) -> Self {
        Self { max: Some(max), ..self }
    }

    pub fn is_within_limits(&self) -> bool {
        self.value.is_finite()
            && self.min.is_none_or(|min| self.value >= min)
            && self.max.is_none_or(|max| self.value <= max)
    }
}

/// The value, and what it is held to.
impl Display for Measurement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("{} {}", self.value, self.unit).trim_end())?;
        match (self.min, self.max) {
            (Some(min), Some(max)) if min < max => write!(f, ", limits {min} to {max}"),
            (Some(only), Some(_)) => write!(f, ", must be {only}"),
            (Some(min), None) => write!(f, ", limit {min} or more"),
            (None, Some(max)) => write!(f, ", limit {max} or less"),
            (None, None) => Ok(()),
        }
    }
}

/// The first release stored no kind, and told it by the start of the name.
#[derive(Deserialize)]
struct Stored {
    name: String,
    value: f64,
    unit: String,
    min: Option<f64>,
    max: Option<f64>,
    kind: Option<MeasurementKind>,
    better: Option<Better>,
}

const FIRST_RELEASE_NAMES: [(&str, MeasurementKind); 15] = [
    ("topic ", MeasurementKind::TopicRate),
    ("advertised ", MeasurementKind::Advertised),
    ("sensor ", MeasurementKind::Sensor),
    ("work queue ", MeasurementKind::WorkQueue),
    ("stack ", MeasurementKind::Stack),
    ("cpu idle", MeasurementKind::CpuIdle),
    ("ram free", MeasurementKind::RamFree),
    ("ram largest block", MeasurementKind::RamLargestBlock),
    ("boot time", MeasurementKind::BootTime),
    ("sd_bench write", MeasurementKind::CardSpeed),
    ("sd_bench read", MeasurementKind::CardSpeed),
    ("sd_bench fsync", MeasurementKind::CardFsync),
    ("sd_bench latency", MeasurementKind::CardLatency),
    ("download rate", MeasurementKind::DownloadRate),
    ("parameter ", MeasurementKind::Parameter),
];

impl From<Stored> for Measurement {
    fn from(Stored { name, value, unit, min, max, kind, better }: Stored) -> Self {
        let figure = Self { min, max, better, ..Self::new(&name, value, &unit) };
        if let Some(kind) = kind {
            return Self { kind, ..figure };
        }
        let mut names = FIRST_RELEASE_NAMES.into_iter();
        match names.find_map(|(start, kind)| Some((kind, name.strip_prefix(start)?))) {
            Some((kind @ (MeasurementKind::TopicRate | MeasurementKind::Advertised), topic)) => {
                figure.of_kind(kind).of_topic(topic)
            }
            Some((kind, _)) => figure.of_kind(kind),
            None => figure,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_figure_that_was_stored_without_a_kind_gets_one_from_its_name() {
        let old = r#"{"name": "stack height", "value": 3, "unit": "mm", "min": null, "max": null}"#;
        let old: Measurement = serde_json::from_str(old).unwrap();
        assert_eq!((old.kind, old.better), (MeasurementKind::Stack, Some(Better::Higher)));

        let new = serde_json::to_string(&Measurement::new("stack height", 3.0, "mm")).unwrap();
        let new: Measurement = serde_json::from_str(&new).unwrap();
        assert_eq!((new.kind, new.better), (MeasurementKind::Other, None));
    }
}
