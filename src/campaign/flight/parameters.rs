//! The PX4 parameters that a case flies with. A vehicle's own come after these.

/// What PX4 needs in order to fly a sequence with nobody at the controls.
pub const COMMON: &[(&str, f64)] = &[
    ("COM_RC_IN_MODE", 4.0),
    ("NAV_DLL_ACT", 0.0),
    // A case may wait on the ground for as long as it likes.
    ("COM_DISARM_PRFLT", -1.0),
];

pub const SITL: &[(&str, f64)] = &[
    // The plant reports the battery.
    ("SIM_BAT_DRAIN", 0.0),
    // One log, kept open across a landing.
    ("SDLOG_MODE", 2.0),
    // PX4's receiver is outside the lockstep, so a busy host delays setpoints by simulated seconds.
    ("COM_OF_LOSS_T", 10.0),
];

/// One log for each case, and no power module.
pub const HITL: [(&str, f64); 2] = [("SDLOG_MODE", 0.0), ("CBRK_SUPPLY_CHK", 894_281.0)];

/// For firmware that has them.
pub const HITL_IF_PRESENT: [(&str, f64); 3] = [
    // An airframe that is not made for HITL leaves DroneCAN's outputs running.
    ("UAVCAN_ENABLE", 0.0),
    // The plant's GPS does not lag as a real one does. This is SITL's figure, under its old name
    // and its new (`ROMFS/px4fmu_common/init.d-posix/px4-rc.mavlinksim`).
    ("EKF2_GPS_DELAY", 10.0),
    ("SENS_GPS0_DELAY", 10.0),
];
