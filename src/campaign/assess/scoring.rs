//! Which indicators make a score: RflySim's choice, or a user's.

use std::path::Path;

use ron::extensions::Extensions;
use serde::{Deserialize, Serialize};

use crate::text::{Document, InputError, Locate, RonFormat, bail};

const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scoring {
    /// Part of a plan's fingerprint.
    version: u32,
    pub indicators: Vec<Indicator>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Indicator {
    pub quantity: Quantity,
    /// 0 to 2: roll, pitch, yaw, or north, east, down.
    #[serde(default)]
    pub axis: usize,
    #[serde(default = "full_weight")]
    pub weight: f64,
    #[serde(default)]
    bounds: Option<Vec<f64>>,
    /// Takes the place of the last commanded velocity or position.
    #[serde(default)]
    pub target: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
pub enum Quantity {
    /// Body rate in rad/s, judged by how fast it changes.
    #[serde(alias = "ang")]
    Ang,
    /// Velocity in m/s, judged against a target.
    #[serde(alias = "vel")]
    Vel,
    /// Position in m, judged against a target.
    #[serde(alias = "pos")]
    Pos,
}

impl RonFormat for Scoring {
    const VERSION: u32 = VERSION;
    const EXTENSIONS: Extensions =
        Extensions::IMPLICIT_SOME.union(Extensions::UNWRAP_VARIANT_NEWTYPES);
}

fn full_weight() -> f64 {
    1.0
}

impl Default for Scoring {
    /// Roll rate alone.
    fn default() -> Self {
        Self { version: VERSION, indicators: vec![Indicator::standard(Quantity::Ang)] }
    }
}

impl Scoring {
    pub fn read(path: &Path) -> Result<Self, InputError> {
        let scoring: Self = Document::read(path)?.parse()?;
        scoring.check().in_file(path)?;
        Ok(scoring)
    }

    /// The file's indicator of this quantity: the one for `axis`, or else its first.
    pub fn read_indicator(
        path: &Path,
        quantity: Quantity,
        axis: usize,
    ) -> Result<Indicator, InputError> {
        let listed = Self::read(path)?.indicators.into_iter().filter(|i| i.quantity == quantity);
        let nearest = listed.min_by_key(|indicator| indicator.axis != axis);
        nearest.ok_or_else(|| format!("it has no {quantity:?} indicator")).in_file(path)
    }

    fn check(&self) -> Result<(), InputError> {
        if !(1..=64).contains(&self.indicators.len()) {
            bail!("it must list from 1 to 64 indicators");
        }
        let mut numbered = self.indicators.iter().zip(1..);
        numbered.try_for_each(|(indicator, n)| indicator.check().at(format_args!("indicator {n}")))
    }
}

impl Indicator {
    pub fn standard(quantity: Quantity) -> Self {
        Self { quantity, axis: 0, weight: full_weight(), bounds: None, target: None }
    }

    pub(super) fn bounds(&self) -> &[f64] {
        self.bounds.as_deref().unwrap_or(match self.quantity {
            Quantity::Ang => &[0.0, 0.0175, 0.035, 0.0525, 0.07],
            Quantity::Vel => &[0.0, 0.015, 0.04, 0.16, 0.5],
            Quantity::Pos => &[0.0, 0.0009, 0.09, 0.36, 1.0],
        })
    }

    fn check(&self) -> Result<(), InputError> {
        let bounds = self.bounds();
        let rising = bounds.array_windows().all(|[a, b]| a < b && b.is_finite());
        if !(rising && matches!(bounds, [0.0, _, _, _, _])) {
            bail!("its bounds must be five rising numbers that start at 0");
        }
        if self.axis > 2 {
            bail!("its axis must be 0, 1 or 2");
        }
        if !(self.weight > 0.0 && self.weight <= 1e6) {
            bail!("its weight must be above 0, and at most 1000000");
        }
        if self.target.is_some_and(|target| !target.is_finite()) {
            bail!("its target must be a finite number");
        }
        Ok(())
    }
}
