//! The IMUs, and the heater beside the first of them.

use std::time::Duration;

use glam::DVec3;

use super::System;
use super::airframe::SIMULATED_IMU_ID;
use crate::virtual_board::{Defect, Quirk};

const IMU_IDS: [i32; 3] = [2_490_378, 2_490_386, 2_818_074];
/// These are defects of the last of three IMUs, and so bring the other two with them.
const THIRD_IMU_DEFECTS: [Defect; 7] = [
    Defect::ImuUpsideDown,
    Defect::ImuTurned,
    Defect::ImuNoisy,
    Defect::ImuClipping,
    Defect::ImuHot,
    Defect::GyroReversed,
    Defect::GyroAxisDead,
];
pub const UNHEATED_C: f32 = 41.0;

/// What one IMU would read without its noise.
pub struct Imu {
    pub id: i32,
    pub accel: DVec3,
    pub gyro: DVec3,
    pub accel_noise: f32,
    pub gyro_noise: f32,
    pub clips: u64,
    pub celsius: f32,
}

impl System {
    pub fn imus(&self) -> Vec<Imu> {
        let has_three =
            self.is(Quirk::ThreeImus) || THIRD_IMU_DEFECTS.iter().any(|defect| self.has(*defect));
        let ids = match &IMU_IDS[..] {
            _ if self.sih => &[SIMULATED_IMU_ID],
            [first, ..] if !has_three => std::slice::from_ref(first),
            all => all,
        };
        (0..).zip(ids).map(|(number, id)| self.imu(number, *id)).collect()
    }

    fn imu(&self, number: u8, id: i32) -> Imu {
        let has = |defect| number == 2 && self.has(defect);
        let mounted = |DVec3 { x, y, z }| {
            if has(Defect::ImuUpsideDown) {
                DVec3::new(x, -y, -z)
            } else if has(Defect::ImuTurned) {
                DVec3::new(y, -x, z)
            } else {
                DVec3::new(x, y, z)
            }
        };
        let offset = f64::from(1 + 3 * number);
        let rate = self.desk.rate(self.uptime) * if has(Defect::GyroReversed) { -1.0 } else { 1.0 };
        let rate = if has(Defect::GyroAxisDead) { rate.with_z(0.0) } else { rate };
        Imu {
            id,
            accel: mounted(self.desk.gravity(self.uptime)) + DVec3::new(0.05, -0.03, 0.0) * offset,
            gyro: mounted(rate) + DVec3::new(0.001, -0.002, 0.001) * offset,
            accel_noise: if has(Defect::ImuNoisy) { 1.0 } else { 0.02 },
            gyro_noise: if self.has(Defect::SensorFrozen) { 0.0 } else { 0.002 },
            clips: if has(Defect::ImuClipping) { self.uptime.as_millis() as u64 / 20 } else { 0 },
            celsius: if has(Defect::ImuHot) { 112.0 } else { self.imu_celsius },
        }
    }

    pub fn field(&self) -> DVec3 {
        let field = self.desk.field(self.uptime);
        if self.has(Defect::MagUpsideDown) { field * DVec3::new(1.0, -1.0, -1.0) } else { field }
    }

    pub(super) fn run_heater(&mut self, elapsed: Duration) {
        let is_on =
            self.imu_celsius < self.params.float("HEATER1_TEMP") && !self.has(Defect::HeaterDead);
        let per_second = if is_on { 0.4 } else { -0.1 };
        self.imu_celsius = (self.imu_celsius + per_second * elapsed.as_secs_f32()).max(UNHEATED_C);
    }
}
