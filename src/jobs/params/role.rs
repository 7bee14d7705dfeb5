//! Which parameters belong in a file that is carried from one board to another.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Setting,
    /// Measured on one unit's own sensors.
    Calibration,
    /// Tells one vehicle from the others on a link.
    Address,
    /// The board's own bookkeeping.
    Record,
    /// Makes the next boot reset the parameters, recalibrate, or rewrite the bootloader
    /// (`ROMFS/px4fmu_common/init.d/rcS`).
    Trigger,
}

/// What is taken from a file besides its settings.
#[derive(Clone, Copy, Debug, Default, clap::Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Extras {
    /// Include the sensors' calibration, which is otherwise the board's own
    #[arg(long)]
    pub calibration: bool,
    /// Include MAV_SYS_ID, which is otherwise the board's own
    #[arg(long)]
    pub system_id: bool,
}

/// The first match counts. A `*` stands for any characters.
const ROLES: [(Role, &[&str]); 5] = [
    (Role::Setting, &["CAL_AIR_*"]),
    (
        Role::Calibration,
        &[
            "CAL_*",
            "TC_*",
            "SENS_BOARD_X_OFF",
            "SENS_BOARD_Y_OFF",
            "SENS_BOARD_Z_OFF",
            "SENS_DPRES_OFF",
            "EKF2_MAG_DECL",
        ],
    ),
    (Role::Address, &["MAV_SYS_ID"]),
    (Role::Record, &["COM_FLIGHT_UUID", "LND_FLIGHT_T_*", "COM_MODE*_HASH", "_HASH_CHECK"]),
    (
        Role::Trigger,
        &[
            "SYS_AUTOCONFIG",
            "SYS_AUTOCFG_CAL",
            "SYS_PARAM_VER",
            "SYS_BL_UPDATE",
            "SYS_CAL_ACCEL",
            "SYS_CAL_BARO",
            "SYS_CAL_GYRO",
            "SYS_CAL_MAG",
        ],
    ),
];

/// Whether no file may set this parameter, whatever the flags.
pub fn is_never_loaded(name: &str) -> bool {
    !Role::of(name).is_taken_with(Extras { calibration: true, system_id: true })
}

impl Role {
    pub fn is_taken_with(self, extras: Extras) -> bool {
        match self {
            Self::Setting => true,
            Self::Calibration => extras.calibration,
            Self::Address => extras.system_id,
            Self::Record | Self::Trigger => false,
        }
    }

    pub fn of(name: &str) -> Self {
        let matches = |pattern: &&str| match pattern.split_once('*') {
            Some((start, end)) => name.starts_with(start) && name.ends_with(end),
            None => name == *pattern,
        };
        let found = ROLES.iter().find(|(_, patterns)| patterns.iter().any(matches));
        found.map_or(Self::Setting, |(role, _)| *role)
    }
}
