//! A scenario file as it is written. `docs/scenarios.md` explains each entry.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_with::skip_serializing_none;

use crate::campaign::flight::FlightMode;
use crate::campaign::safety::FlightOutcome;
use crate::campaign::script::LinkKind;
use crate::plant::{Lift, SensorCounts, SensorKind, each_once};
use crate::text::RonFormat;

#[skip_serializing_none]
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FileEntry {
    pub version: u32,
    pub cameras: Option<String>,
    pub cases: Vec<CaseEntry>,
}

impl RonFormat for FileEntry {
    const VERSION: u32 = 1;
}

#[skip_serializing_none]
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CaseEntry {
    pub name: String,
    pub vehicle: Option<String>,
    pub sensors: Option<SensorCounts>,
    #[serde(default, deserialize_with = "each_once")]
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub parameters: BTreeMap<String, Number>,
    #[serde(default, deserialize_with = "each_once")]
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub variables: BTreeMap<String, f64>,
    pub steps: Vec<StepEntry>,
    #[serde(default)]
    pub expect: Vec<ExpectEntry>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Number {
    Plain(f64),
    Variable(String),
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub enum StepEntry {
    Arm,
    Disarm,
    #[serde(alias = "TakeOff")]
    Takeoff {
        height: Number,
        north: Option<Number>,
        east: Option<Number>,
        wait: Option<bool>,
    },
    #[serde(alias = "GoTo")]
    Goto {
        north: Number,
        east: Number,
        height: Number,
        wait: Option<bool>,
    },
    Hold,
    Return,
    Land,
    LandAt {
        north: Number,
        east: Number,
        height: Option<Number>,
    },
    Mode {
        mode: FlightMode,
    },
    Offboard {
        north: Number,
        east: Number,
        height: Number,
    },
    OffboardVelocity {
        north: Option<Number>,
        east: Option<Number>,
        up: Option<Number>,
    },
    Mission {
        plan: String,
        wait: Option<bool>,
    },
    Fence {
        plan: String,
    },
    Transition {
        to: Lift,
    },
    Parameter {
        name: String,
        value: Number,
    },

    Wait(Number),
    WaitForMode {
        mode: FlightMode,
        within: Option<Number>,
    },
    WaitForHeight {
        above: Option<Number>,
        below: Option<Number>,
        within: Option<Number>,
    },
    WaitForPoint {
        north: Number,
        east: Number,
    },
    WaitForArrival,

    Motor {
        number: Number,
        factor: Option<Number>,
        offset: Option<Number>,
        value: Option<Number>,
        noise: Option<Number>,
    },
    Propeller {
        number: Number,
        factor: Number,
    },
    Servo {
        surface: Surface,
        factor: Option<Number>,
        offset: Option<Number>,
        value: Option<Number>,
        noise: Option<Number>,
    },
    Battery {
        remaining: Number,
    },
    HoverTime {
        minutes: Number,
    },
    LowVoltage {
        factor: Number,
    },
    LowCapacity {
        factor: Number,
    },
    PowerLoss,
    LoadDrop {
        share: Number,
    },
    LoadShift {
        share: Number,
        forward: Option<Number>,
        right: Option<Number>,
        down: Option<Number>,
    },
    LoadLeak {
        share: Number,
        per_second: Number,
    },
    Wind {
        north: Option<Number>,
        east: Option<Number>,
        up: Option<Number>,
    },
    Gusts {
        peak: Number,
        per_minute: Number,
    },
    Turbulence {
        deviation: Option<Number>,
        wind: Option<Number>,
    },
    WindShear {
        speed: Number,
    },
    WindNoise {
        deviation: Number,
    },
    SensorOff {
        sensor: SensorKind,
        instance: Option<Number>,
    },
    SensorStuck {
        sensor: SensorKind,
        instance: Option<Number>,
    },
    SensorLate {
        sensor: SensorKind,
        instance: Option<Number>,
        seconds: Number,
    },
    SensorOn {
        sensor: SensorKind,
        instance: Option<Number>,
    },
    SensorNoise {
        sensor: SensorKind,
        factor: Number,
    },
    SensorError {
        sensor: SensorKind,
        axis: Option<Axis>,
        factor: Option<Number>,
        offset: Option<Number>,
        value: Option<Number>,
        noise: Option<Number>,
    },
    GpsFix(Number),
    GpsSatellites(Number),
    LinkOff {
        link: LinkKind,
    },
    LinkOn {
        link: LinkKind,
    },
    DroppedFrames {
        share: Number,
    },
    CameraShake {
        degrees: Number,
    },
    CameraNoise {
        levels: Number,
    },
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Surface {
    LeftAileron,
    RightAileron,
    Elevator,
    Rudder,
    Flaps,
}

impl Surface {
    /// In the order of the plant's servos.
    pub const ALL: [Self; 5] =
        [Self::LeftAileron, Self::RightAileron, Self::Elevator, Self::Rudder, Self::Flaps];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Axis {
    X,
    Y,
    Z,
    North,
    East,
    Down,
    Latitude,
    Longitude,
    Altitude,
}

impl Axis {
    pub const BODY: [Self; 3] = [Self::X, Self::Y, Self::Z];
    pub const WORLD: [Self; 3] = [Self::North, Self::East, Self::Down];
    pub const GLOBE: [Self; 3] = [Self::Latitude, Self::Longitude, Self::Altitude];

    /// None for a sensor that gives a single value.
    pub fn of(sensor: SensorKind) -> &'static [Self] {
        match sensor {
            SensorKind::Barometer | SensorKind::Airspeed => &[],
            SensorKind::Gps => &Self::WORLD,
            _ => &Self::BODY,
        }
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub enum ExpectEntry {
    NoCrash,
    NoFailsafe,
    NeverEnters { mode: FlightMode },
    Failsafe { within: Number },
    Enters { mode: FlightMode, within: Option<Number> },
    Landed { within: Number },
    Disarmed { within: Number },
    StaysWithin { metres: Number },
    HoldsHeight { metres: Number },
    TiltBelow { degrees: Number },
    EndsNearHome { metres: Number },
    MissionComplete,
    Outcome(FlightOutcome),
}

impl From<f64> for Number {
    fn from(value: f64) -> Self {
        // Adding zero turns -0 into 0.
        Self::Plain(value + 0.0)
    }
}

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Plain(value) if value.fract() == 0.0 && value.abs() < 1e15 => {
                to.serialize_i64(*value as i64)
            }
            Self::Plain(value) => to.serialize_f64(*value),
            Self::Variable(name) => to.serialize_str(name),
        }
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(NumberVisitor)
    }
}

struct NumberVisitor;

impl Visitor<'_> for NumberVisitor {
    type Value = Number;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number, or the name of a variable in quotes")
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Number, E> {
        Ok(Number::Plain(value as f64))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Number, E> {
        Ok(Number::Plain(value as f64))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Number, E> {
        Ok(Number::Plain(value))
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<Number, E> {
        Ok(Number::Variable(name.trim().to_owned()))
    }
}
