//! Whether a flight was safe, judged from its true state.

mod expectation;
mod judge;
mod leg;
#[cfg(test)]
mod tests;
mod watch;

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

pub use self::expectation::{Event, Expectation};
pub use self::judge::{Expectations, Judged};
pub use self::leg::Intent;
pub use self::watch::SafetyWatch;
use super::flight::FlightMode;

/// Further modes are left out of a line of text.
const MODES_SHOWN: usize = 8;

/// From the best to the worst.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all(serialize = "lowercase"))]
pub enum FlightOutcome {
    /// It flew as it was told.
    #[serde(alias = "nominal")]
    Nominal,
    /// It strayed, was upset or landed hard, and PX4 did not take over.
    #[serde(alias = "degraded")]
    Degraded,
    /// PX4 took over, and kept the vehicle contained.
    #[serde(alias = "failsafe")]
    Failsafe,
    /// It was far from where it was told to be, on the ground unbidden, or falling at the end.
    #[serde(alias = "lost")]
    Lost,
    /// It hit the ground too fast, or too tilted.
    #[serde(alias = "crashed")]
    Crashed,
}

/// A flight's outcome, and the figures behind it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Safety {
    pub outcome: FlightOutcome,
    /// What decided it, where the figures do not show that.
    pub cause: Option<String>,
    /// The furthest that it was from where it was told to be, in m.
    pub deviation: f64,
    /// Of its fastest touchdown, in m/s.
    pub impact_speed: Option<f64>,
    /// The most, in degrees.
    pub tilt: f64,
    /// When PX4 first took over.
    pub failsafe_seconds: Option<f64>,
    /// While it was armed.
    pub modes: Vec<ModeChange>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModeChange {
    pub seconds: f64,
    pub mode: FlightMode,
}

impl FlightOutcome {
    pub fn is_unsafe(self) -> bool {
        self >= Self::Lost
    }
}

impl Display for FlightOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl Safety {
    /// Such as "Takeoff > Hold > Descend".
    pub fn mode_names(&self) -> String {
        let left_out = self.modes.len().saturating_sub(MODES_SHOWN);
        let names = self.modes.iter().skip(left_out).map(|change| change.mode.to_string());
        (left_out > 0)
            .then(|| "…".to_owned())
            .into_iter()
            .chain(names)
            .collect::<Vec<_>>()
            .join(" > ")
    }

    /// Everything but the outcome itself.
    pub fn figures(&self) -> String {
        let deviation = format!("deviation {:.1} m", self.deviation);
        let contact = if self.outcome == FlightOutcome::Crashed { "impact" } else { "touchdown" };
        let impact = self.impact_speed.map(|speed| format!("{contact} at {speed:.1} m/s"));
        let modes = Some(self.mode_names()).filter(|names| !names.is_empty());
        let parts = [self.cause.clone(), Some(deviation), impact, modes];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

impl Display for Safety {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.outcome, self.figures())
    }
}
