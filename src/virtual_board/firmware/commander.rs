//! Modes, preflight checks and arming (`src/modules/commander`).

use std::time::Duration;

use glam::DVec3;
use mavlink::dialects::common::MavResult;

use super::System;
use super::dataman::StoredItems;
use super::hitl::Hitl;
use crate::virtual_board::Defect;

/// The uptime at which the estimator has a position, and the later one at which it is trusted.
const POSITION_AT: Duration = Duration::from_millis(1200);
const READY_AT: Duration = Duration::from_secs(2);
/// In the order of the checks.
pub const PREFLIGHT_FAILURES: [&str; 10] = [
    "ekf2 missing data",
    "High Accelerometer Bias",
    "barometer 0 missing",
    "CPU load too high: 99.0%",
    "Flying with USB is not safe",
    "Press safety button first",
    "Crash dumps present on SD",
    "No valid global position",
    "No valid mission available",
    "Mode not suitable for arming",
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    Manual,
    Position,
    #[default]
    Hold,
    Mission,
    Return,
    Land,
    Offboard,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    Failsafe,
    Falling,
}

#[derive(Default)]
pub struct Vehicle {
    pub mode: Mode,
    pub armed_at: Option<Duration>,
    /// When it disarms by itself, if it is still on the ground.
    pub disarm_at: Option<Duration>,
    /// Metres north, east and up from the origin.
    pub position: DVec3,
    /// In metres per second of the flight's own time, which runs fast.
    pub velocity: DVec3,
    /// The vehicle stays where it is until then.
    pub hold_until: Duration,
    pub progress: Progress,
    pub trouble: Option<Trouble>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    pub current: u16,
    pub reached: Option<u16>,
    pub finished: bool,
}

impl Mode {
    pub const ALL: [Self; 7] = [
        Self::Manual,
        Self::Position,
        Self::Hold,
        Self::Mission,
        Self::Return,
        Self::Land,
        Self::Offboard,
    ];

    /// The main mode and the sub-mode of `px4_custom_mode.h`.
    pub fn custom(self) -> (u8, u8) {
        match self {
            Self::Manual => (1, 0),
            Self::Position => (3, 0),
            Self::Hold => (4, 3),
            Self::Mission => (4, 4),
            Self::Return => (4, 5),
            Self::Land => (4, 6),
            Self::Offboard => (6, 0),
        }
    }

    /// The `nav_state` of `vehicle_status`.
    pub fn nav_state(self) -> u8 {
        match self {
            Self::Manual => 0,
            Self::Position => 2,
            Self::Mission => 3,
            Self::Hold => 4,
            Self::Return => 5,
            Self::Offboard => 14,
            Self::Land => 18,
        }
    }
}

impl Vehicle {
    pub fn is_armed(&self) -> bool {
        self.armed_at.is_some()
    }

    pub fn is_airborne(&self) -> bool {
        self.position.z > 0.0
    }

    pub fn arming_state(&self) -> u8 {
        1 + u8::from(self.is_armed())
    }
}

impl System {
    /// Whether commander was started in simulation mode, which the heartbeat reports.
    pub fn hil(&self) -> bool {
        self.is_simulating() && !self.has(Defect::OutputsLive)
    }

    /// Whether this boot left out the real sensors and outputs.
    pub fn is_simulating(&self) -> bool {
        self.sih || self.hitl.is_some()
    }

    pub fn has_gps(&self) -> bool {
        self.is_simulating() || self.params.int("GPS_1_CONFIG") != 0
    }

    pub fn has_baro(&self) -> bool {
        !self.has(Defect::BaroDead) && self.params.int("SYS_HAS_BARO") != 0
    }

    pub fn has_mag(&self) -> bool {
        self.params.int("SYS_HAS_MAG") != 0
    }

    pub fn has_position(&self) -> bool {
        // At rest, only a magnetometer gives the heading that GPS needs (`src/modules/ekf2`).
        let uses_gps = self.has_mag() && self.params.int("EKF2_GPS_CTRL") != 0;
        let has_fix = self.hitl.as_ref().map_or(self.has_gps(), Hitl::has_position);
        uses_gps && has_fix && self.uptime >= POSITION_AT
    }

    /// Why the current mode cannot arm.
    pub fn preflight_failure(&self) -> Option<&'static str> {
        let Vehicle { mode, progress, .. } = self.vehicle;
        // Any fence is taken to be for another site.
        let is_fenced_out = !self.dataman.fence.items.is_empty();
        let no_mission =
            self.dataman.mission.items.is_empty() || progress.finished || is_fenced_out;
        let crash_dumps = self.params.int("COM_ARM_HFLT_CHK") != 0 && self.fault_files() > 0;
        let checks = [
            self.uptime < READY_AT,
            self.has(Defect::ArmingRefused),
            self.params.int("SYS_HAS_BARO") != 0 && !self.has_baro(),
            self.load() > 95.0,
            self.params.int("CBRK_USB_CHK") == 0,
            self.params.int("CBRK_IO_SAFETY") == 0,
            crash_dumps,
            mode != Mode::Manual && !self.has_position(),
            mode == Mode::Mission && no_mission,
            matches!(mode, Mode::Return | Mode::Land),
        ];
        let failure = checks
            .into_iter()
            .zip(PREFLIGHT_FAILURES)
            .find_map(|(fails, reason)| fails.then_some(reason));
        failure.filter(|_| !self.vehicle.is_armed())
    }

    pub fn report_preflight_failure(&mut self) -> bool {
        let failure = self.preflight_failure();
        if let Some(reason) = failure {
            self.warn("health_and_arming_checks", format!("Preflight Fail: {reason}"));
        }
        self.send_arming_report(failure);
        failure.is_some()
    }

    pub fn arm(&mut self, forced: bool) -> MavResult {
        if !forced && self.report_preflight_failure() {
            self.warn("commander", "Arming denied: Resolve system health failures first\t");
            return MavResult::MAV_RESULT_TEMPORARILY_REJECTED;
        }
        if !self.vehicle.is_armed() {
            self.times_armed += 1;
            self.vehicle.armed_at = Some(self.uptime);
            self.vehicle.disarm_at = self.after("COM_DISARM_PRFLT");
            self.vehicle.hold_until = self.uptime + Duration::from_millis(500);
            self.vehicle.trouble = None;
            self.logger.on_arming(true);
            self.inform("commander", "Armed by external command\t");
        }
        MavResult::MAV_RESULT_ACCEPTED
    }

    pub fn disarm(&mut self, forced: bool, by: &str) -> MavResult {
        if self.vehicle.is_airborne() && !forced {
            self.warn("commander", "Disarming denied: not landed\t");
            return MavResult::MAV_RESULT_TEMPORARILY_REJECTED;
        }
        if let Some(armed_at) = self.vehicle.armed_at.take() {
            (self.vehicle.position.z, self.vehicle.velocity) = (0.0, DVec3::ZERO);
            let flown_us = self.uptime.saturating_sub(armed_at).as_micros() as i32;
            for (counter, more) in [("COM_FLIGHT_UUID", 1), ("LND_FLIGHT_T_LO", flown_us)] {
                self.params.set_int(counter, self.params.int(counter).wrapping_add(more));
            }
            if self.vehicle.progress.finished
                || matches!(self.vehicle.mode, Mode::Return | Mode::Land)
            {
                self.vehicle.mode = Mode::Hold;
            }
            self.logger.on_arming(false);
            self.inform("commander", format!("Disarmed by {by}\t"));
        }
        MavResult::MAV_RESULT_ACCEPTED
    }

    /// Makes `plan` the mission. The same mission again keeps its progress, even "finished".
    pub fn activate(&mut self, plan: StoredItems) {
        if plan.id != self.dataman.mission.id {
            let current = plan.items.iter().rposition(|item| item.current != 0).unwrap_or(0);
            self.vehicle.progress = Progress { current: current as u16, ..Progress::default() };
            self.dataman.mission = plan;
        }
    }

    pub(super) fn run_commander(&mut self, elapsed: Duration) {
        if !self.vehicle.is_armed() {
            return;
        }
        let was_airborne = self.vehicle.is_airborne();
        if self.sih {
            self.fly(elapsed);
        }
        self.follow_estimate();
        match (was_airborne, self.vehicle.is_airborne()) {
            (false, true) => self.inform("commander", "Takeoff detected\t"),
            (true, false) => {
                self.inform("commander", "Landing detected\t");
                self.vehicle.disarm_at = self.after("COM_DISARM_LAND");
            }
            (false, false) if self.vehicle.disarm_at.is_some_and(|at| self.uptime >= at) => {
                let flew = self.vehicle.progress.reached.is_some();
                self.disarm(false, if flew { "landing" } else { "auto preflight disarming" });
            }
            _ => {}
        }
    }

    /// The uptime at which a timer set by this parameter ends. A negative one never does.
    fn after(&self, seconds: &str) -> Option<Duration> {
        self.uptime.checked_add(Duration::try_from_secs_f32(self.params.float(seconds)).ok()?)
    }
}
