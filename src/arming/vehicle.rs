//! Tells the parameters of the vehicle that a board came out of from those of the board itself.
//!
//! A simulated airframe only sets defaults, which any stored value overrides, and PX4 applies the
//! stored rotation to simulated sensors too (`src/lib/sensor_calibration/Utilities.cpp`). What
//! can spoil a flight has no end, so the lists here are of what stays.

use std::time::Duration;

use super::Simulation;
use crate::board::Board;
use crate::model::BenchError;
use crate::protocol::params::Value;

const COMMAND_LIMIT: Duration = Duration::from_secs(20);
/// So many of the longest names fit in one frame, so that a poor link cannot cut the line.
const NAMES_PER_RESET: usize = 3;

/// What a simulated flight needs, and a board's own defaults may deny it
/// (`boards/*/*/init/rc.board_defaults`).
pub(super) const NEEDED: [(&str, Value); 7] = [
    ("CBRK_IO_SAFETY", Value::Int(22_027)),
    ("CBRK_USB_CHK", Value::Int(197_848)),
    ("EKF2_MAG_TYPE", Value::Int(0)),
    ("SENS_BOARD_ROT", Value::Int(0)),
    ("SYS_HAS_BARO", Value::Int(1)),
    ("SYS_HAS_GPS", Value::Int(1)),
    ("SYS_HAS_MAG", Value::Int(1)),
];

// In these lists a `*` stands for any characters.

/// Whatever is given a port stays, lest its default take the port of one of our links.
const LINKS: &[&str] = &[
    "MAV_*",
    "SER_*",
    "USB_*",
    "SYS_USB_AUTO",
    "UXRCE_*",
    "ZENOH_*",
    "ISBD_*",
    "*_CONFIG",
    "*_CFG",
];
/// They are named like a link's, but say what the vehicle is and whom it obeys.
const NOT_LINKS: &[&str] = &["MAV_TYPE", "MAV_FWDEXTSP", "MAV_USEHILGPS"];
/// The logger's defaults can delete old logs.
const CARD: &[&str] = &["SDLOG_*", "SYS_DM_BACKEND", "COM_ARM_HFLT_CHK"];
/// A default could give a pin a function or another resting value, or switch something on.
const OUTPUTS: &[&str] = &[
    "PWM_*",
    "DSHOT_*",
    "UAVCAN_*",
    "UCAN1_*",
    "CYPHAL_*",
    "PCA9685_*",
    "TAP_ESC_*",
    "VOXL*",
    "MODAL_IO_*",
    "VTQ_*",
    "RBCLW_*",
    "EMM_*",
    "HIWONDER_*",
    "HEATER*",
    "SENS_EN_THERMAL",
    "SENS_IMU_TEMP*",
    "SENS_TEMP_ID",
    "VTX_*",
    "CBRK_BUZZER",
];
/// What the start script acts on, and the flight counters.
const BOOKKEEPING: &[&str] = &[
    "SYS_AUTO*",
    "SYS_HITL",
    "SYS_PARAM_VER",
    "SYS_BL_UPDATE",
    "COM_FLIGHT_UUID",
    "LND_FLIGHT_T_*",
];
/// The gains and the geometry, which a campaign is there to try.
const TUNING: &[&str] = &["CA_*", "MC_*", "MPC_*", "FW_*", "NPFG_*"];

/// Whether this parameter goes back to its default for the flight.
pub(super) fn is_set_aside(name: &str, simulation: Simulation) -> bool {
    let is_in = |patterns: &[&str]| {
        patterns.iter().any(|pattern| match pattern.split_once('*') {
            Some((start, end)) => name.starts_with(start) && name.ends_with(end),
            None => name == *pattern,
        })
    };
    let is_boards = [LINKS, CARD, OUTPUTS, BOOKKEEPING].into_iter().any(is_in) && !is_in(NOT_LINKS);
    let is_under_test = simulation == Simulation::Hitl && is_in(TUNING);
    !is_boards && !is_under_test
}

/// Drops the stored values, so that the next airframe's defaults count.
pub(super) async fn reset(board: &Board, names: &[String]) -> Result<(), BenchError> {
    for names in names.chunks(NAMES_PER_RESET) {
        let line = format!("param reset {}", names.join(" "));
        let output = board.shell().query(&line, COMMAND_LIMIT).await?;
        if output.succeeded == Some(false) {
            return Err(BenchError::board(format_args!("`{line}` failed: {}", output.summary())));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use mavlink::dialects::common::SERIAL_CONTROL_DATA;

    use super::*;
    use crate::protocol::params::MAX_NAME_BYTES;

    #[track_caller]
    fn assert_set_aside(names: &str, in_sih: bool, in_hitl: bool) {
        for name in names.split_whitespace() {
            let found = [Simulation::Sih, Simulation::Hitl].map(|it| is_set_aside(name, it));
            assert_eq!(found, [in_sih, in_hitl], "{name}");
        }
    }

    #[test]
    fn the_vehicle_is_set_aside_even_in_what_is_not_known_here() {
        let names = "SENS_BOARD_ROT SENS_BOARD_X_OFF SENS_DPRES_OFF CAL_ACC0_XOFF TC_A_ENABLE \
            MAV_TYPE CBRK_USB_CHK GF_MAX_HOR_DIST EKF2_GPS_CTRL NAV_DLL_ACT COM_THROW_EN SIH_MASS \
            HIL_ACT_FUNC1 SYS_HAS_MAG RTL_TYPE OF_A_LATER_PX4";
        assert_set_aside(names, true, true);
    }

    #[test]
    fn hitl_alone_keeps_the_gains_and_the_geometry() {
        assert_set_aside("CA_ROTOR_COUNT MC_ROLLRATE_P MPC_THR_HOVER FW_RR_P", true, false);
    }

    #[test]
    fn the_links_the_card_and_the_outputs_stay() {
        let names = "MAV_SYS_ID MAV_1_CONFIG SER_TEL1_BAUD SYS_USB_AUTO GPS_1_CONFIG SDLOG_ROTATE \
            SYS_DM_BACKEND PWM_MAIN_FUNC1 PWM_AUX_DIS2 UAVCAN_ENABLE SYS_PARAM_VER";
        assert_set_aside(names, false, false);
    }

    #[test]
    fn a_reset_is_one_frame() {
        let longest = "param reset\n".len() + NAMES_PER_RESET * (1 + MAX_NAME_BYTES);
        assert!(longest <= SERIAL_CONTROL_DATA::DEFAULT.data.len());
    }
}
