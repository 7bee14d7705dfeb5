//! The tests that arm, in the board's own simulator.

mod flight_mission;
mod telemetry;

pub use flight_mission::FlightMission;
