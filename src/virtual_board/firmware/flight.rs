//! The navigator, flying a point that moves in straight lines, faster than real time.

use std::time::Duration;

use glam::{DVec2, DVec3};
use mavlink::dialects::common::MavLandedState;

use super::System;
use super::commander::{Mode, Trouble, Vehicle};
use super::dataman::{self, Item, LAND, RETURN_TO_LAUNCH, TAKEOFF, WAYPOINT};
use crate::virtual_board::Defect;

const SPEED_UP: f64 = 10.0;
const CRUISE_M_S: f64 = 5.0;
const CLIMB_M_S: f64 = 2.0;
const DESCENT_M_S: f64 = 1.5;
const TOUCHDOWN_M_S: f64 = 0.7;
const FALL_M_S: f64 = 12.0;
/// A landing slows down at this height.
const NEAR_GROUND_M: f64 = 4.0;
/// Long enough at each item for telemetry to show the vehicle there.
const DWELL: Duration = Duration::from_millis(250);
const METRES_PER_DEGREE: f64 = 111_194.9;
/// The item at which the defects of the flight strike.
const UNLUCKY_ITEM: u16 = 2;

/// Latitude and longitude in degrees, and height above the sea in metres.
pub type Global = DVec3;

impl System {
    pub fn origin(&self) -> Global {
        let names = ["SIH_LOC_LAT0", "SIH_LOC_LON0", "SIH_LOC_H0"];
        DVec3::from(names.map(|name| f64::from(self.params.float(name))))
    }

    pub fn global_position(&self) -> Global {
        let origin = self.origin();
        origin + self.vehicle.position / metres_per_unit(origin)
    }

    fn place_of(&self, item: &Item) -> DVec3 {
        let origin = self.origin();
        let ground = if dataman::is_above_sea_level(item) { 0.0 } else { origin.z };
        let latitude = f64::from(item.x) * 1e-7;
        let longitude = f64::from(item.y) * 1e-7;
        let place = DVec3::new(latitude, longitude, ground + f64::from(item.z));
        (place - origin) * metres_per_unit(origin)
    }

    pub(super) fn fly(&mut self, elapsed: Duration) {
        if elapsed.is_zero() || self.uptime < self.vehicle.hold_until {
            return;
        }
        let seconds = elapsed.as_secs_f64() * SPEED_UP;
        let vehicle = &mut self.vehicle;
        vehicle.velocity = DVec3::ZERO;
        match vehicle.mode {
            _ if vehicle.trouble == Some(Trouble::Falling) => {
                // In real time, or nobody would see it.
                vehicle.go(vehicle.position.with_z(0.0), FALL_M_S, elapsed.as_secs_f64());
            }
            Mode::Mission => self.fly_mission(seconds),
            Mode::Return => _ = vehicle.land_at(DVec2::ZERO, seconds),
            Mode::Land => _ = vehicle.land_at(vehicle.position.truncate(), seconds),
            Mode::Manual | Mode::Position | Mode::Hold | Mode::Offboard => {}
        }
    }

    fn fly_mission(&mut self, seconds: f64) {
        let progress = self.vehicle.progress;
        let item = self.dataman.mission.items.get(usize::from(progress.current));
        let Some(item) = item.filter(|_| !progress.finished).cloned() else { return };
        if progress.current == UNLUCKY_ITEM && self.suffer_defect() {
            return;
        }
        let place = self.place_of(&item);
        let vehicle = &mut self.vehicle;
        let arrived = match item.command as u16 {
            TAKEOFF | WAYPOINT if vehicle.position.z < place.z => {
                vehicle.go(vehicle.position.with_z(place.z), CLIMB_M_S, seconds);
                false
            }
            TAKEOFF | WAYPOINT => vehicle.go(place, CRUISE_M_S, seconds),
            LAND => vehicle.land_at(place.truncate(), seconds),
            RETURN_TO_LAUNCH => {
                vehicle.mode = Mode::Return;
                self.inform("navigator", "Returning to launch\t");
                true
            }
            _ => true,
        };
        if arrived {
            self.vehicle.velocity = DVec3::ZERO;
            self.vehicle.hold_until = self.uptime + DWELL;
            self.vehicle.progress.reached = Some(progress.current);
            self.next_item();
            // RTL is reached in the same cycle, so the item before it is never reported
            // (`src/modules/navigator/mission_base.cpp`).
            let next = self.dataman.mission.items.get(usize::from(self.vehicle.progress.current));
            if next.is_some_and(|next| next.command as u16 == RETURN_TO_LAUNCH) {
                self.fly_mission(0.0);
            }
        }
    }

    fn next_item(&mut self) {
        let progress = &mut self.vehicle.progress;
        progress.finished = usize::from(progress.current) + 1 >= self.dataman.mission.items.len();
        progress.current += u16::from(!progress.finished);
    }

    /// Whether the parameters describe the vehicle that SIH simulates.
    fn is_set_up_for_sih(&self) -> bool {
        let expected = [("SENS_BOARD_ROT", 0), ("CA_ROTOR_COUNT", 4), ("MAV_TYPE", 2)];
        expected.into_iter().all(|(name, value)| self.params.int(name) == value)
            && self.params.float("SIH_MASS") < 2.0
    }

    fn suffer_defect(&mut self) -> bool {
        if self.has(Defect::FlightCrashes) || !self.is_set_up_for_sih() {
            self.vehicle.trouble = Some(Trouble::Falling);
            self.warn("health_and_arming_checks", "Preflight Fail: Attitude failure (roll)");
        } else if self.has(Defect::FlightFailsafe) {
            (self.vehicle.trouble, self.vehicle.mode) = (Some(Trouble::Failsafe), Mode::Return);
            self.warn("failsafe", "Failsafe activated\t");
            self.send_failsafe_event();
        } else if self.has(Defect::FlightSkipsWaypoint) {
            self.next_item();
        } else {
            return false;
        }
        true
    }
}

impl Vehicle {
    pub fn landed_state(&self) -> MavLandedState {
        match self.mode {
            _ if !self.is_airborne() => MavLandedState::MAV_LANDED_STATE_ON_GROUND,
            Mode::Mission if self.progress.reached.is_none() => {
                MavLandedState::MAV_LANDED_STATE_TAKEOFF
            }
            Mode::Return | Mode::Land if self.velocity.z < 0.0 => {
                MavLandedState::MAV_LANDED_STATE_LANDING
            }
            _ => MavLandedState::MAV_LANDED_STATE_IN_AIR,
        }
    }

    /// Roll and pitch in radians. The nose always points north.
    pub fn tilt(&self) -> (f32, f32) {
        if self.trouble == Some(Trouble::Falling) {
            return (2.6, 0.4);
        }
        (self.velocity.y as f32 * 0.03, self.velocity.x as f32 * -0.03)
    }

    /// Moves towards `target`, and says whether it is there.
    fn go(&mut self, target: DVec3, speed: f64, seconds: f64) -> bool {
        let way = target - self.position;
        let arrived = way.length() <= speed * seconds;
        self.velocity = way.normalize_or_zero() * speed;
        self.position = if arrived { target } else { self.position + self.velocity * seconds };
        arrived
    }

    fn land_at(&mut self, spot: DVec2, seconds: f64) -> bool {
        let height = self.position.z;
        if self.is_airborne() && self.position.truncate().distance(spot) > 0.01 {
            self.go(spot.extend(height), CRUISE_M_S, seconds);
        } else if height > NEAR_GROUND_M {
            self.go(spot.extend(NEAR_GROUND_M), DESCENT_M_S, seconds);
        } else {
            self.go(self.position.with_z(0.0), TOUCHDOWN_M_S, seconds);
        }
        !self.is_airborne()
    }
}

fn metres_per_unit(origin: Global) -> DVec3 {
    DVec3::new(METRES_PER_DEGREE, METRES_PER_DEGREE * origin.x.to_radians().cos(), 1.0)
}
