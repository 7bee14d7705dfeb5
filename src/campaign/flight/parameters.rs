//! The PX4 parameters that a case flies with.

use std::collections::BTreeMap;

use super::Telemetry;
use crate::campaign::SimMode;
use crate::campaign::script::Script;
use crate::jobs::params::{is_never_loaded, value_like};
use crate::plant::Vehicle;
use crate::protocol::params::{MAX_NAME_BYTES, Value};
use crate::text::{InputError, bail, excerpt};

pub type Parameters = BTreeMap<String, f64>;

/// What PX4 needs in order to fly a sequence with nobody at the controls.
const COMMON: &[(&str, f64)] = &[
    ("COM_RC_IN_MODE", 4.0),
    ("NAV_DLL_ACT", 0.0),
    // A case may wait on the ground for as long as it likes.
    ("COM_DISARM_PRFLT", -1.0),
];

/// The sticks come by MAVLink.
const WITH_RC: &[(&str, f64)] = &[("COM_RC_IN_MODE", 1.0)];

const SITL: &[(&str, f64)] = &[
    // The plant reports the battery.
    ("SIM_BAT_DRAIN", 0.0),
    // One log, kept open across a landing.
    ("SDLOG_MODE", 2.0),
];

/// One log for each case, and no power module.
const HITL: &[(&str, f64)] = &[("SDLOG_MODE", 0.0), ("CBRK_SUPPLY_CHK", 894_281.0)];

/// For firmware that has them.
pub const HITL_IF_PRESENT: [(&str, f64); 3] = [
    // An airframe that is not made for HITL leaves DroneCAN's outputs running.
    ("UAVCAN_ENABLE", 0.0),
    // The plant's GPS does not lag as a real one does. This is SITL's figure, under its old name
    // and its new (`ROMFS/px4fmu_common/init.d-posix/px4-rc.mavlinksim`).
    ("EKF2_GPS_DELAY", 10.0),
    ("SENS_GPS0_DELAY", 10.0),
];

/// Ours, then the vehicle's, then the case's: a later value replaces an earlier one.
pub fn for_flight(sim_mode: SimMode, vehicle: &Vehicle, script: &Script) -> Parameters {
    let (target, vehicles) = match sim_mode {
        SimMode::Sitl => (SITL, &vehicle.px4.sitl_parameters),
        SimMode::Hitl => (HITL, &vehicle.px4.hitl_parameters),
    };
    let rc = if script.needs_rc() { WITH_RC } else { &[] };
    let ours = [COMMON, target, rc].concat();
    let mut all: Parameters = ours.into_iter().map(|(name, it)| (name.to_owned(), it)).collect();
    if sim_mode == SimMode::Sitl {
        // SITL starts three estimators, and those without an IMU only cost time.
        all.insert("EKF2_MULTI_IMU".to_owned(), script.sensors.imu.into());
    }
    for given in [&vehicle.px4.parameters, vehicles, &script.parameters] {
        all.extend(given.clone());
    }
    all
}

/// The name goes into a start-up script.
pub fn check(name: &str, value: f64) -> Result<(), InputError> {
    let is_name = (1..=MAX_NAME_BYTES).contains(&name.len())
        && name.bytes().all(|b| b.is_ascii_uppercase() || b.is_ascii_digit() || b == b'_');
    if !is_name || !(value as f32).is_finite() {
        bail!("`{}: {value}` is not a PX4 parameter", excerpt(name));
    }
    if is_never_loaded(name) {
        bail!(
            "{name} is no setting of a vehicle: it is the board's own record, or makes the next \
             boot reset, recalibrate or rewrite something"
        );
    }
    Ok(())
}

/// Whether PX4 has said that the parameter has this value.
pub(super) fn holds(now: &Telemetry, name: &str, value: f64) -> bool {
    let is_equal = |&held: &Value| value_like(held, name, &value.to_string()) == Ok(held);
    now.parameters.get(name).is_some_and(is_equal)
}

/// With no more digits than a 32-bit float has.
pub fn number(value: Value) -> f64 {
    value.to_string().parse().unwrap_or(value.as_f64())
}

/// Each parameter that PX4 does not hold as it was `set`, with a complaint.
pub(super) fn unheld<'a>(
    set: &'a Parameters,
    now: &Telemetry,
) -> impl Iterator<Item = (&'a String, String)> {
    set.iter().filter(|(name, value)| !holds(now, name, **value)).filter_map(|(name, value)| {
        let held = now.parameters.get(name)?;
        Some((name, format!("{name} was set to {value}, but PX4 holds {held}")))
    })
}
