//! What a flight sends to the autopilot.

use mavlink::dialects::common::{
    BATTERY_STATUS_DATA, HIL_GPS_DATA, HIL_SENSOR_DATA, HIL_STATE_QUATERNION_DATA, MavMissionType,
};

use super::{PilotCommand, Setpoint, wire};
use crate::plant::{Plant, Readings, STEPS_PER_SECOND};
use crate::protocol::mission::Item;
use crate::protocol::params::Value;

const TRUTH_PERIOD: u64 = STEPS_PER_SECOND / 50;
const BATTERY_PERIOD: u64 = STEPS_PER_SECOND / 5;

#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    Gps(HIL_GPS_DATA),
    Truth(HIL_STATE_QUATERNION_DATA),
    /// That of instance 0 is the last request of each step: it moves a lockstep autopilot's clock.
    Sensors(HIL_SENSOR_DATA),
    Battery(BATTERY_STATUS_DATA),
    /// A ground station's.
    Heartbeat,
    /// All of them at their centres.
    Sticks,
    Setpoint(Setpoint),
    Command(PilotCommand),
    ReadParameter(String),
    SetParameter(String, Value),
    MissionCount(MavMissionType, u16),
    MissionItem(MavMissionType, u16, Item),
    /// Repeated until the vehicle is armed. Whoever carries it out answers for the proof.
    Arm,
    Disarm,
}

pub fn time_usec(plant: &Plant) -> u64 {
    plant.steps() * (1_000_000 / STEPS_PER_SECOND)
}

/// After a step in which the instances of its sensors gave `readings`.
pub fn of_the_plant(plant: &Plant, readings: &[Readings]) -> impl Iterator<Item = Request> {
    let now = time_usec(plant);
    let is_due = |period| plant.steps().is_multiple_of(period);
    let instances = readings.iter().enumerate().map(|(id, readings)| (id as u8, readings));
    let fixes =
        instances.clone().filter_map(move |(id, it)| Some(wire::gps(now, id, it.gps.as_ref()?)));
    fixes
        .map(Request::Gps)
        .chain(is_due(BATTERY_PERIOD).then(|| Request::Battery(wire::battery(plant.battery()))))
        .chain(is_due(TRUTH_PERIOD).then(|| Request::Truth(wire::truth(now, plant.truth()))))
        .chain(instances.rev().map(move |(id, it)| Request::Sensors(wire::sensors(now, id, it))))
}
