//! Judges a flight from its telemetry as it comes. It does no I/O.
//!
//! Waypoints are judged by the track, not by MISSION_ITEM_REACHED: PX4 keeps only the latest of
//! those, and so never reports the waypoint before a return to launch
//! (`src/modules/mavlink/mavlink_mission.cpp`).

use super::route::{CORNERS, Local};
use crate::protocol::command::Mode;

/// The vehicle turns inside its waypoints, and a slow link's samples cut the corner further.
const WAYPOINT_RADIUS_M: f64 = 8.0;
const ALTITUDE_TOLERANCE_M: f64 = 5.0;
const CORRIDOR_M: f64 = 15.0;
const HOME_RADIUS_M: f64 = 5.0;
/// PX4 comes down at 1.5 m/s unless told otherwise.
const FALLING_M_PER_S: f64 = 5.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sample {
    Position {
        place: Local,
        altitude: f64,
        descent: f64,
    },
    InAir,
    OnGround,
    Heartbeat {
        armed: bool,
        failsafe: bool,
        mode: Mode,
    },
    /// The board has announced a failsafe that its heartbeat cannot show.
    FailsafeText,
}

/// Each phase ends in the check of its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Takeoff,
    Waypoints,
    Return,
    Disarm,
    Done,
}

#[derive(Debug)]
pub struct Tracker {
    pub phase: Phase,
    /// Waypoints passed, in order.
    pub passed: usize,
    pub place: Local,
    pub altitude: f64,
    planned_altitude: f64,
}

impl Tracker {
    pub fn new(planned_altitude: f64) -> Self {
        Self {
            phase: Phase::Takeoff,
            passed: 0,
            place: Local::default(),
            altitude: 0.0,
            planned_altitude,
        }
    }

    /// Moves on by at most one phase, or says what has gone wrong in this one.
    pub fn observe(&mut self, sample: Sample) -> Result<(), String> {
        match (self.phase, sample) {
            (_, Sample::Position { place, altitude, descent }) => {
                return self.move_to(place, altitude, descent);
            }
            (Phase::Takeoff, Sample::InAir) => self.phase = Phase::Waypoints,
            (Phase::Waypoints, Sample::OnGround) => {
                return Err(format!("it came down before waypoint {}", self.passed + 1));
            }
            (Phase::Return, Sample::OnGround) => {
                let miss = self.place.distance_to(Local::default());
                if miss > HOME_RADIUS_M {
                    return Err(format!("it came down {miss:.1} m from home"));
                }
                self.phase = Phase::Disarm;
            }
            (Phase::Disarm, Sample::Heartbeat { armed: false, .. }) => self.phase = Phase::Done,
            // On a slow link the landed state can come after the disarming.
            (Phase::Return, Sample::Heartbeat { armed: false, .. }) if self.altitude < 1.0 => {
                return self.observe(Sample::OnGround);
            }
            (Phase::Disarm | Phase::Done, _) | (_, Sample::InAir | Sample::OnGround) => {}
            (_, Sample::FailsafeText) => return Err("a failsafe took over".to_owned()),
            (_, Sample::Heartbeat { armed: false, .. }) => {
                return Err(format!("it disarmed at {:.1} m", self.altitude));
            }
            (_, Sample::Heartbeat { failsafe: true, mode, .. }) => {
                return Err(format!("a failsafe took over, in {mode}"));
            }
            (_, Sample::Heartbeat { mode, .. }) => {
                // The return begins at the last waypoint, perhaps before the sample that shows it there.
                let may_return = self.passed + 1 >= CORNERS.len();
                if mode != Mode::MISSION
                    && !(may_return && [Mode::RETURN, Mode::LAND].contains(&mode))
                {
                    return Err(format!(
                        "it left the mission for {mode} after {} waypoint(s)",
                        self.passed
                    ));
                }
            }
        }
        Ok(())
    }

    /// The height is held from the first waypoint on: some firmware is "in the air" from the start
    /// of the climb.
    fn keep_to_route(&self) -> Result<(), String> {
        let corner = |index: Option<usize>| {
            index.and_then(|index| CORNERS.get(index)).copied().unwrap_or_default()
        };
        let off = self
            .place
            .distance_to_leg(corner(self.passed.checked_sub(1)), corner(Some(self.passed)));
        if off > CORRIDOR_M {
            return Err(format!(
                "it strayed {off:.0} m from its route after {} waypoint(s)",
                self.passed
            ));
        }
        if self.phase == Phase::Waypoints
            && self.passed > 0
            && (self.altitude - self.planned_altitude).abs() > ALTITUDE_TOLERANCE_M
        {
            return Err(format!(
                "it flew at {:.1} m, not {} m",
                self.altitude, self.planned_altitude
            ));
        }
        Ok(())
    }

    fn move_to(&mut self, place: Local, altitude: f64, descent: f64) -> Result<(), String> {
        let from = std::mem::replace(&mut self.place, place);
        self.altitude = altitude;
        if descent > FALLING_M_PER_S {
            return Err(format!("it crashed: falling at {descent:.1} m/s, {altitude:.1} m up"));
        }
        let next = CORNERS.get(self.passed).filter(|_| self.phase == Phase::Waypoints);
        if next.is_some_and(|corner| corner.distance_to_leg(from, place) < WAYPOINT_RADIUS_M) {
            self.passed += 1;
        }
        self.keep_to_route()?;
        if self.phase == Phase::Waypoints && self.passed == CORNERS.len() {
            self.phase = Phase::Return;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn over(place: Local, altitude: f64) -> Sample {
        Sample::Position { place, altitude, descent: 0.0 }
    }

    fn fly(samples: impl IntoIterator<Item = Sample>) -> Result<Phase, String> {
        let mut tracker = Tracker::new(20.0);
        [Sample::InAir]
            .into_iter()
            .chain(samples)
            .try_for_each(|sample| tracker.observe(sample))?;
        Ok(tracker.phase)
    }

    #[test]
    fn a_whole_flight_is_done_even_from_the_fewest_samples() {
        let disarmed = Sample::Heartbeat { armed: false, failsafe: false, mode: Mode::RETURN };
        let landing = [over(Local::default(), 0.1), disarmed, disarmed];
        assert_eq!(
            fly(CORNERS.map(|corner| over(corner, 20.0)).into_iter().chain(landing)),
            Ok(Phase::Done)
        );
    }

    #[test]
    fn a_failsafe_that_looks_like_the_planned_return_is_known_by_its_text() {
        let flight = CORNERS.map(|corner| over(corner, 20.0)).into_iter();
        assert_eq!(fly(flight.chain([Sample::FailsafeText])).unwrap_err(), "a failsafe took over");
    }

    #[test]
    fn a_detour_between_waypoints_is_named() {
        let detour = over(Local { north: 20.0, east: -225.0 }, 20.0);
        assert_eq!(
            fly([detour]).unwrap_err(),
            "it strayed 225 m from its route after 0 waypoint(s)"
        );
    }

    #[test]
    fn the_wrong_height_and_a_landing_elsewhere_are_named() {
        assert_eq!(fly([over(CORNERS[0], 3.0)]).unwrap_err(), "it flew at 3.0 m, not 20 m");
        let stranded =
            CORNERS.map(|corner| over(corner, 20.0)).into_iter().chain([Sample::OnGround]);
        assert_eq!(fly(stranded).unwrap_err(), "it came down 37.6 m from home");
    }
}
