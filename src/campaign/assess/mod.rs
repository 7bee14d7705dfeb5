//! The profust safety assessment of a recording.

mod flight;
mod notation;
mod profust;
mod scoring;
mod series;
#[cfg(test)]
mod tests;

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

pub use self::flight::Assessment;
pub use self::notation::Notation;
pub use self::profust::{Score, Signal};
pub use self::scoring::{Indicator, Quantity, Scoring};
pub use self::series::{Column, read_column};

/// From the best to the worst.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
pub enum Level {
    Unaffected,
    Minor,
    Medium,
    Serious,
    Catastrophic,
}

impl Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// `value` to so many decimal places.
pub fn rounded(value: f64, places: i32) -> f64 {
    let scale = 10_f64.powi(places);
    // Adding zero turns -0 into 0.
    (value * scale).round() / scale + 0.0
}
