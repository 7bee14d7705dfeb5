//! PX4's flight modes, under the names that its manual gives them.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use crate::protocol::command::Mode;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FlightMode {
    Manual,
    Altitude,
    Position,
    Acro,
    Stabilized,
    Offboard,
    Takeoff,
    #[serde(alias = "Loiter")]
    Hold,
    Mission,
    #[serde(alias = "Rtl", alias = "RTL")]
    Return,
    Land,
    PrecisionLand,
    /// Comes down without a position estimate. Only a failsafe enters it.
    Descend,
    Termination,
    Other,
}

/// From `src/modules/commander/px4_custom_mode.h`.
const NUMBERS: [(FlightMode, Mode); 15] = [
    (FlightMode::Manual, Mode::MANUAL),
    (FlightMode::Altitude, Mode(2, 0)),
    (FlightMode::Position, Mode(3, 0)),
    (FlightMode::Acro, Mode(5, 0)),
    (FlightMode::Stabilized, Mode(7, 0)),
    (FlightMode::Offboard, Mode::OFFBOARD),
    (FlightMode::Takeoff, Mode(4, 2)),
    (FlightMode::Takeoff, Mode(4, 10)),
    (FlightMode::Hold, Mode::HOLD),
    (FlightMode::Mission, Mode::MISSION),
    (FlightMode::Return, Mode::RETURN),
    (FlightMode::Land, Mode::LAND),
    (FlightMode::PrecisionLand, Mode(4, 9)),
    (FlightMode::Descend, Mode(4, 20)),
    (FlightMode::Termination, Mode(10, 0)),
];

impl FlightMode {
    pub fn of(number: Mode) -> Self {
        NUMBERS.iter().find(|(_, its)| *its == number).map_or(Self::Other, |(mode, _)| *mode)
    }

    pub fn number(self) -> Mode {
        NUMBERS.iter().find(|(mode, _)| *mode == self).map_or(Mode(0, 0), |(_, number)| *number)
    }

    pub fn is_landing(self) -> bool {
        matches!(self, Self::Land | Self::PrecisionLand | Self::Descend)
    }

    /// Whether the sticks fly the vehicle.
    pub fn needs_rc(self) -> bool {
        matches!(
            self,
            Self::Manual | Self::Altitude | Self::Position | Self::Acro | Self::Stabilized
        )
    }
}

impl Display for FlightMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}
