//! Commander's calibrations, in its own words (`src/modules/commander/*_calibration.cpp`).

use std::time::Duration;

use glam::DVec3;
use mavlink::dialects::common::MavResult;

use super::System;
use crate::virtual_board::Defect;

const STEP: Duration = Duration::from_millis(500);
/// Each side, with the way that an accelerometer then points.
const SIDES: [(&str, DVec3); 6] = [
    ("back", DVec3::X),
    ("front", DVec3::NEG_X),
    ("left", DVec3::Y),
    ("right", DVec3::NEG_Y),
    ("up", DVec3::Z),
    ("down", DVec3::NEG_Z),
];

pub struct Calibration {
    name: &'static str,
    /// The one parameter that it is made to change.
    param: &'static str,
    due: Duration,
    percent: usize,
    pending: Vec<(&'static str, DVec3)>,
    /// The side that is being measured, and since when.
    measuring: Option<(&'static str, Duration)>,
}

impl System {
    /// `wanted` is the gyro's, the magnetometer's, the barometer's and the accelerometer's parameter.
    pub fn calibrate(&mut self, wanted: [i32; 4]) -> MavResult {
        let (name, param) = match wanted {
            [0, 0, 0, 0] => {
                if self.calibration.take().is_some() {
                    self.warn("commander", "[cal] calibration cancelled");
                }
                return MavResult::MAV_RESULT_ACCEPTED;
            }
            _ if self.vehicle.is_armed() || self.calibration.is_some() => {
                return MavResult::MAV_RESULT_TEMPORARILY_REJECTED;
            }
            [1, ..] => ("gyro", "CAL_GYRO0_XOFF"),
            [_, 1, ..] => ("mag", "CAL_MAG0_XOFF"),
            [_, _, 1, _] => ("baro", "CAL_BARO0_OFF"),
            [.., 1] => ("accel", "CAL_ACC0_XOFF"),
            [.., 2] => ("level", "SENS_BOARD_X_OFF"),
            _ => return MavResult::MAV_RESULT_UNSUPPORTED,
        };
        self.say(format!("calibration started: 2 {name}"));
        let pending = if ["accel", "mag"].contains(&name) { SIDES.to_vec() } else { Vec::new() };
        let due = self.uptime + STEP;
        let calibration = Calibration { name, param, due, percent: 0, pending, measuring: None };
        self.say_pending(&calibration);
        self.calibration = Some(calibration);
        MavResult::MAV_RESULT_ACCEPTED
    }

    pub(super) fn run_calibration(&mut self) {
        let now = self.uptime;
        let Some(mut calibration) = self.calibration.take_if(|it| now >= it.due) else { return };
        calibration.due = now + STEP;
        if calibration.percent >= 100 {
            return self.end_calibration(&calibration);
        } else if calibration.pending.is_empty() {
            calibration.percent += 25;
            self.say(format!("progress <{}>", calibration.percent));
        } else {
            self.measure_side(&mut calibration);
        }
        self.calibration = Some(calibration);
    }

    fn measure_side(&mut self, calibration: &mut Calibration) {
        let now = self.uptime;
        let is_mag = calibration.name == "mag";
        let gravity = self.desk.gravity(now).normalize();
        match calibration.measuring {
            None if self.desk.is_still(now) => {
                let held = calibration.pending.iter().find(|(_, way)| way.dot(gravity) > 0.9);
                let Some(&(side, _)) = held else { return };
                calibration.measuring = Some((side, now));
                self.say(format!("{side} orientation detected"));
                if is_mag {
                    self.say("Rotate vehicle");
                }
            }
            Some((side, since)) if !is_mag || self.desk.spun_at.is_some_and(|at| at > since) => {
                calibration.pending.retain(|(other, _)| *other != side);
                calibration.measuring = None;
                calibration.percent = 100 - 100 * calibration.pending.len() / SIDES.len();
                self.say(format!("{side} side done, rotate to a different side"));
                self.say(format!("progress <{}>", calibration.percent));
                self.say_pending(calibration);
            }
            _ => {}
        }
    }

    fn end_calibration(&mut self, Calibration { name, param, .. }: &Calibration) {
        let offset = 0.01 + self.noise(0.005);
        // A calibrated gyro keeps an offset that is close (`src/lib/sensor_calibration/Gyroscope.cpp`).
        let stored = self.params.float(param);
        if *name != "gyro" || stored == 0.0 || (offset - stored).abs() > 0.01 {
            self.params.set(param, offset.to_bits());
        }
        if self.has(Defect::CalibrationFails) {
            self.warn("commander", format!("[cal] calibration failed: {name}"));
        } else {
            self.say(format!("calibration done: {name}"));
        }
    }

    fn say_pending(&mut self, calibration: &Calibration) {
        let sides: Vec<_> = calibration.pending.iter().map(|(side, _)| *side).collect();
        if !sides.is_empty() {
            self.say(format!("pending: {}", sides.join(" ")));
        }
    }

    fn say(&mut self, words: impl std::fmt::Display) {
        self.inform("commander", format!("[cal] {words}"));
    }
}
