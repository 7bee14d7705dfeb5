//! The test of an output while disarmed (`src/lib/mixer_module/actuator_test.cpp`).

use std::time::Duration;

use mavlink::dialects::common::MavResult;

use super::System;

const LONGEST_TEST: Duration = Duration::from_secs(3);
pub const CHANNELS: u8 = 8;

#[derive(Clone, Copy)]
pub struct ActuatorTest {
    function: i32,
    value: f32,
    until: Duration,
}

impl System {
    /// `function` is MAVLink's number for one of PX4's own, which is 1000 more.
    pub fn test_actuator(&mut self, function: i32, value: f32, seconds: f32) -> MavResult {
        if self.vehicle.is_armed() || self.params.int("CBRK_IO_SAFETY") == 0 {
            return MavResult::MAV_RESULT_DENIED;
        }
        let length = Duration::try_from_secs_f32(seconds).unwrap_or_default().min(LONGEST_TEST);
        let function = function.saturating_sub(1000);
        self.actuator_test = Some(ActuatorTest { function, value, until: self.uptime + length });
        self.actuator_tests += 1;
        MavResult::MAV_RESULT_ACCEPTED
    }

    /// In microseconds, while a test moves this output. Channels count from 1.
    pub fn tested_pulse(&self, prefix: &str, channel: u8) -> Option<i32> {
        let setting = |name| self.params.int(&format!("{prefix}_{name}{channel}"));
        let test = self
            .actuator_test
            .filter(|it| self.uptime < it.until && it.function == setting("FUNC"))?;
        let (min, max) =
            if prefix == "HIL_ACT" { (1000, 2000) } else { (setting("MIN"), setting("MAX")) };
        let share = f32::midpoint(test.value, 1.0);
        Some((min as f32 + share * (max as f32 - min as f32)).round() as i32)
    }
}
