//! The six ways for a board to lie on a desk.

use std::fmt::{self, Display};

use glam::DVec3;
use serde::{Deserialize, Serialize};

const GRAVITY: f64 = 9.81;
/// As PX4 has it, on each axis (`src/modules/commander/calibration_routines.cpp`).
const TOLERANCE: f64 = 5.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pose {
    Level,
    NoseDown,
    LeftDown,
    TailDown,
    RightDown,
    UpsideDown,
}

impl Pose {
    /// Each is a quarter turn from the one before.
    pub const ALL: [Self; 6] = [
        Self::Level,
        Self::NoseDown,
        Self::LeftDown,
        Self::TailDown,
        Self::RightDown,
        Self::UpsideDown,
    ];

    /// The pose in which an accelerometer reads this, if it is near one.
    pub fn of(reading: DVec3) -> Option<Self> {
        Self::ALL.into_iter().find(|pose| pose.reading().abs_diff_eq(reading, TOLERANCE))
    }

    /// What an accelerometer reads, in m/s² forward, right and down.
    pub fn reading(self) -> DVec3 {
        GRAVITY
            * match self {
                Self::Level => DVec3::NEG_Z,
                Self::NoseDown => DVec3::NEG_X,
                Self::LeftDown => DVec3::Y,
                Self::TailDown => DVec3::X,
                Self::RightDown => DVec3::NEG_Y,
                Self::UpsideDown => DVec3::Z,
            }
    }

    /// The word for it in a calibration's messages.
    pub fn side(self) -> &'static str {
        match self {
            Self::Level => "down",
            Self::NoseDown => "front",
            Self::LeftDown => "left",
            Self::TailDown => "back",
            Self::RightDown => "right",
            Self::UpsideDown => "up",
        }
    }

    /// The board on the desk. Its lines are all as wide as each other.
    pub fn drawing(self) -> [&'static str; 5] {
        match self {
            Self::Level => [
                "                              ",
                "             top              ",
                "  tail [=============> nose   ",
                "                              ",
                "////// seen from the side ////",
            ],
            Self::NoseDown => [
                "             tail             ",
                "              ||  top         ",
                "              \\/              ",
                "             nose             ",
                "////// seen from the side ////",
            ],
            Self::LeftDown => [
                "            right             ",
                "         top  ||              ",
                "              ||              ",
                "             left             ",
                "////// seen from behind //////",
            ],
            Self::TailDown => [
                "             nose             ",
                "              /\\              ",
                "         top  ||              ",
                "             tail             ",
                "////// seen from the side ////",
            ],
            Self::RightDown => [
                "             left             ",
                "              ||  top         ",
                "              ||              ",
                "            right             ",
                "////// seen from behind //////",
            ],
            Self::UpsideDown => [
                "                              ",
                "                              ",
                "  tail [=============> nose   ",
                "             top              ",
                "////// seen from the side ////",
            ],
        }
    }
}

impl Display for Pose {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Level => "level",
            Self::NoseDown => "nose down",
            Self::LeftDown => "left side down",
            Self::TailDown => "tail down",
            Self::RightDown => "right side down",
            Self::UpsideDown => "upside down",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tilt_of_twenty_degrees_keeps_its_pose_and_one_of_forty_five_has_none() {
        assert_eq!(Pose::of(DVec3::new(3.4, 0.0, -9.2)), Some(Pose::Level));
        assert_eq!(Pose::of(DVec3::new(-9.2, 3.4, 0.0)), Some(Pose::NoseDown));
        assert_eq!(Pose::of(DVec3::new(6.9, 0.0, -6.9)), None);
        assert_eq!(Pose::of(DVec3::NAN), None);
    }

    #[test]
    fn a_drawing_can_be_centred_line_by_line() {
        assert!(Pose::ALL.iter().flat_map(|pose| pose.drawing()).all(|line| line.len() == 30));
    }
}
