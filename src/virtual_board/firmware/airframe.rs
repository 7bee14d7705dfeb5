//! What the start script and its airframe files do to the parameters (`ROMFS/px4fmu_common`).

use super::params::{Param, Params, Values};
use crate::virtual_board::{Config, Defect, Quirk, Release};

const BUILD: &str = include_str!("defaults.txt");
const HITL_QUAD: i32 = 1001;
const PLANE: i32 = 2100;
const SIH_QUAD: i32 = 1100;
/// A kit that brings a compass to any board.
const QUAD_WITH_COMPASS: i32 = 4999;
pub const SIMULATED_IMU_ID: i32 = 1_310_988;

const MULTICOPTER_DEFAULTS: &str = "MAV_TYPE=2 CA_ROTOR_COUNT=4 NAV_ACC_RAD=2.0 \
    RTL_DESCEND_ALT=10.0 RTL_RETURN_ALT=30.0";
const SIH_DEFAULTS: &str = "CBRK_SUPPLY_CHK=894281 CA_ROTOR0_PX=1.0 CA_ROTOR0_PY=1.0 \
    CA_ROTOR1_PX=-1.0 CA_ROTOR1_PY=-1.0 HIL_ACT_FUNC1=101 HIL_ACT_FUNC2=102 HIL_ACT_FUNC3=103 \
    HIL_ACT_FUNC4=104";
/// A calibrated quadcopter. Its `CBRK_SUPPLY_CHK` equals the SIH default, so a save there loses it.
const OWNERS_SETTINGS: &str = "SYS_AUTOSTART=4001 BAT1_N_CELLS=4 CBRK_SUPPLY_CHK=894281 \
    CAL_ACC0_ID=2490378 CAL_ACC0_XOFF=0.0213 CAL_GYRO0_ID=2490378 CAL_MAG0_ID=396825 \
    MC_ROLLRATE_P=0.135 PWM_AUX_FUNC1=101 PWM_AUX_FUNC2=102 PWM_AUX_FUNC3=103 PWM_AUX_FUNC4=104";
const OTHER_VEHICLE: &str = "SENS_BOARD_ROT=8 CA_ROTOR_COUNT=6 CBRK_USB_CHK=0 CBRK_IO_SAFETY=0 \
    EKF2_GPS_CTRL=0 MAV_TYPE=0 SIH_MASS=9.0";
const SET_UP: &str = "CAL_MAG0_XOFF=0.012 MAV_2_CONFIG=1000";
const OTHER_ORIGIN: &str = "SIH_LOC_LAT0=-33.4489 SIH_LOC_LON0=-70.6693 SIH_LOC_H0=570.0";
const ONLY_ON_MAIN: [&str; 2] = ["SDLOG_MAX_SIZE", "SDLOG_ROTATE"];
const KEPT_BY_AUTOCONFIG: [&str; 4] = ["SYS_AUTOSTART", "CAL_", "COM_FLIGHT_UUID", "LND_FLIGHT_T_"];

/// The saved parameters of a board that has never been on the bench.
pub fn as_delivered(config: &Config) -> Values {
    let vehicle = if config.quirks.contains(&Quirk::OtherVehicle) { OTHER_VEHICLE } else { "" };
    let owners = if config.quirks.contains(&Quirk::Bare) { "" } else { OWNERS_SETTINGS };
    let set_up = if config.quirks.contains(&Quirk::SetUp) { SET_UP } else { "" };
    [owners, vehicle, set_up]
        .into_iter()
        .flat_map(parse)
        .map(|param| (param.name, param.default))
        .collect()
}

/// Loads the parameters and the airframe that they choose. Says whether the simulator starts.
pub fn start(params: &mut Params, config: &Config) -> bool {
    let is_built = |param: &Param| {
        config.release == Release::V1_18 || !ONLY_ON_MAIN.contains(&param.name.as_str())
    };
    params.restart(parse(BUILD).filter(is_built).collect());
    if let Some(id) = params.find_mut("MAV_SYS_ID") {
        id.default = config.instance.saturating_add(1).into();
    }
    if params.int("SYS_AUTOCONFIG") == 1 {
        params.reset(|name| !KEPT_BY_AUTOCONFIG.iter().any(|kept| name.starts_with(kept)));
    }
    for (quirk, defaults) in
        [(Quirk::OtherOrigin, OTHER_ORIGIN), (Quirk::NoMagnetometer, "SYS_HAS_MAG=0")]
    {
        if config.quirks.contains(&quirk) {
            set_defaults(params, defaults);
        }
    }
    params.is_autosaving = config.quirks.contains(&Quirk::BusyAutosave);
    let has_sih = !config.defects.contains(&Defect::NoSih);
    match params.int("SYS_AUTOSTART") {
        0 => {}
        PLANE => set_defaults(params, "MAV_TYPE=1 CA_AIRFRAME=1 CA_ROTOR_COUNT=1"),
        HITL_QUAD => {
            set_defaults(params, MULTICOPTER_DEFAULTS);
            set_defaults(params, SIH_DEFAULTS);
            params.set_int("UAVCAN_ENABLE", 0);
            params.set_int("SYS_HITL", 1);
        }
        SIH_QUAD if has_sih => {
            set_defaults(params, MULTICOPTER_DEFAULTS);
            set_defaults(params, SIH_DEFAULTS);
            for (name, value) in [("UAVCAN_ENABLE", 0), ("SYS_HITL", 2), ("SIH_VEHICLE_TYPE", 0)] {
                params.set_int(name, value);
            }
        }
        QUAD_WITH_COMPASS => {
            set_defaults(params, MULTICOPTER_DEFAULTS);
            set_defaults(params, "SYS_HAS_MAG=1");
        }
        SIH_QUAD => params.set_int("SYS_AUTOSTART", 0),
        _ => set_defaults(params, MULTICOPTER_DEFAULTS),
    }
    if params.int("SYS_HITL") > 0 {
        params.set_int("GPS_1_CONFIG", 0);
    }
    let sih = has_sih && params.int("SYS_HITL") == 2;
    if sih {
        claim_calibration_slot(params, "ACC");
        claim_calibration_slot(params, "GYRO");
    }
    // No running module looks these up, so they are not listed.
    let unused =
        ["FW_", "NAV_LOITER", "RWTO_", "TRIM_", "VT_", if sih { "UAVCAN_B" } else { "SIH_" }];
    for param in &mut params.all {
        param.used = !unused.iter().any(|prefix| param.name.starts_with(prefix));
    }
    sih
}

/// A sensor without a calibration takes a free slot (`src/lib/sensor_calibration/Utilities.cpp`).
fn claim_calibration_slot(params: &mut Params, sensor: &str) {
    let mut slots = (0..4).map(|slot| format!("CAL_{sensor}{slot}_ID"));
    if let Some(slot) = slots.find(|slot| [0, SIMULATED_IMU_ID].contains(&params.int(slot))) {
        params.set_int(&slot, SIMULATED_IMU_ID);
    }
}

fn set_defaults(params: &mut Params, defaults: &str) {
    for Param { name, default, .. } in parse(defaults) {
        if let Some(param) = params.find_mut(&name) {
            param.default = default;
        }
    }
}

/// Reads a list in the form that `defaults.txt` describes.
fn parse(list: &str) -> impl Iterator<Item = Param> {
    let entries =
        list.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace);
    entries.filter_map(|entry| entry.split_once('=')).flat_map(|(pattern, value)| {
        let is_float = value.contains('.');
        let default = if is_float {
            value.parse().map_or(0, f32::to_bits)
        } else {
            value.parse().map_or(0, i32::cast_unsigned)
        };
        let names = numbered(pattern).unwrap_or_else(|| vec![pattern.to_owned()]);
        let param = move |name| Param {
            name,
            is_float,
            default,
            changed: None,
            used: true,
            unsaved: false,
        };
        names.into_iter().map(param)
    })
}

fn numbered(pattern: &str) -> Option<Vec<String>> {
    let (before, rest) = pattern.split_once('{')?;
    let (range, after) = rest.split_once('}')?;
    let (first, last) = range.split_once('-')?;
    let numbers = first.parse::<u8>().ok()?..=last.parse().ok()?;
    Some(numbers.map(|number| format!("{before}{number}{after}")).collect())
}
