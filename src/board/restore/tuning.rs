//! The parameters that a healthy board changes by itself.

use crate::protocol::params::{Params, Value};

/// An ordinary result of flying, which a restore need not undo.
pub fn is_flight_counter(name: &str) -> bool {
    name == "COM_FLIGHT_UUID" || name.starts_with("LND_FLIGHT_T_")
}

/// A running board refines its offsets, and a new sensor takes a calibration slot that was free
/// `before` (`src/modules/gyro_calibration`, `src/lib/sensor_calibration/Utilities.cpp`,
/// `src/modules/ekf2/EKF2.cpp`).
pub fn is_self_tuned(name: &str, before: &Params) -> bool {
    match name.rsplit_once('_').filter(|_| name.starts_with("CAL_")) {
        Some((slot, field)) => {
            field.ends_with("OFF")
                || before.get(&format!("{slot}_ID")).is_none_or(|&id| id == Value::Int(0))
        }
        None => matches!(name, "EKF2_MAG_DECL" | "EKF2_SENS_EN"),
    }
}

/// The calibrations that a board makes while it lies disarmed (`src/modules/gyro_calibration`,
/// `src/modules/sensors/vehicle_air_data`).
pub(super) fn is_tuned_at_rest(name: &str) -> bool {
    name.starts_with("CAL_GYRO") || name.starts_with("CAL_BARO")
}

/// The parameters that differ from `before` through no doing of the board's own.
pub fn changed<'a>(before: &'a Params, now: &'a Params) -> impl Iterator<Item = &'a String> {
    let differing = before.iter().filter(|(name, was)| now.get(*name).is_some_and(|is| is != *was));
    differing
        .map(|(name, _)| name)
        .filter(|name| !is_flight_counter(name) && !is_self_tuned(name, before))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lost_calibration_is_a_change_and_a_refined_or_new_one_is_not() {
        let params = |values: [i32; 4]| {
            let names = ["CAL_ACC0_ID", "CAL_ACC0_XOFF", "CAL_ACC1_ID", "CAL_ACC1_ROT"];
            names.map(str::to_owned).into_iter().zip(values.map(Value::Int)).collect::<Params>()
        };
        let before = params([7, 1, 0, 0]);
        let now = params([0, 2, 9, -1]);
        assert_eq!(changed(&before, &now).collect::<Vec<_>>(), ["CAL_ACC0_ID"]);
    }
}
