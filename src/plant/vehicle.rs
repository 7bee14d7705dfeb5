//! A vehicle as its RON file describes it. `assets/vehicles` explains the fields.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;

use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::multirotor::Multirotor;
use super::wing::Wing;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Vehicle {
    #[expect(dead_code, reason = "its reader checks it, and a plan's fingerprint holds it")]
    version: u32,
    pub(super) mass: f64,
    pub(super) inertia: [f64; 3],
    pub(super) arm: f64,
    pub arrival_radius: f64,
    pub(super) airframe: Airframe,
    pub(super) battery: Pack,
    pub(super) noise: Noise,
    pub px4: Px4Setup,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) enum Airframe {
    Multirotor(Multirotor),
    Wing(Box<Wing>),
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Pack {
    pub cells: u8,
    pub endurance_minutes: f64,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Noise {
    pub accelerometer: f64,
    pub gyroscope: f64,
    pub magnetometer: f64,
    pub barometer: f64,
    pub gps: f64,
    pub airspeed: f64,
}

/// What PX4 needs to fly the vehicle.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Px4Setup {
    pub sitl_airframe: i32,
    #[serde(default)]
    pub hitl_airframe: Option<i32>,
    #[serde(default, deserialize_with = "each_once")]
    pub parameters: BTreeMap<String, f64>,
    /// Further ones, for a board only.
    #[serde(default, deserialize_with = "each_once")]
    pub hitl_parameters: BTreeMap<String, f64>,
}

/// A map would silently keep the last of two equal names.
fn each_once<'de, D: Deserializer<'de>>(map: D) -> Result<BTreeMap<String, f64>, D::Error> {
    struct Parameters;
    impl<'de> Visitor<'de> for Parameters {
        type Value = BTreeMap<String, f64>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a map such as {\"MC_ROLL_P\": 6.5}")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let mut parameters = BTreeMap::new();
            while let Some((name, value)) = map.next_entry::<String, f64>()? {
                if parameters.insert(name.clone(), value).is_some() {
                    return Err(de::Error::custom(format_args!("{name} is given twice")));
                }
            }
            Ok(parameters)
        }
    }
    map.deserialize_map(Parameters)
}

/// A description that no vehicle could have.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Implausible(pub(super) String);

/// A field's name, its value and the values that it may have.
pub(super) type Limit = (&'static str, f64, RangeInclusive<f64>);

pub(super) const POSITIVE: RangeInclusive<f64> = 1e-6..=1e6;
pub(super) const NOT_NEGATIVE: RangeInclusive<f64> = 0.0..=1e6;
pub(super) const ANY: RangeInclusive<f64> = -1e6..=1e6;
pub(super) const CHANNEL: RangeInclusive<f64> = 0.0..=15.0;

impl Vehicle {
    pub const QUADCOPTER: &str = include_str!("../../assets/vehicles/quadcopter.ron");
    pub const FIXEDWING: &str = include_str!("../../assets/vehicles/fixedwing.ron");

    pub fn has_wings(&self) -> bool {
        matches!(self.airframe, Airframe::Wing(_))
    }

    pub fn check(&self) -> Result<(), Implausible> {
        let fail = |cause| Err(Implausible(cause));
        let Noise { accelerometer, gyroscope, magnetometer, barometer, gps, airspeed } = self.noise;
        let mut limits = vec![
            ("mass", self.mass, POSITIVE),
            ("arm", self.arm, POSITIVE),
            ("arrival_radius", self.arrival_radius, POSITIVE),
            ("cells", self.battery.cells.into(), 1.0..=10.0),
            ("endurance_minutes", self.battery.endurance_minutes, POSITIVE),
        ];
        limits.extend(self.inertia.map(|moment| ("inertia", moment, POSITIVE)));
        // PX4 takes a sensor without any noise for a stuck one (`DataValidator.cpp`).
        let noises = [accelerometer, gyroscope, magnetometer, barometer, gps, airspeed];
        limits.extend(noises.map(|deviation| ("noise", deviation, POSITIVE)));
        limits.extend(match &self.airframe {
            Airframe::Multirotor(multirotor) => multirotor.limits(),
            Airframe::Wing(wing) => wing.limits(),
        });
        if let Some((name, value, range)) = limits.iter().find(|(_, v, range)| !range.contains(v)) {
            let least = range.start();
            let most = range.end();
            return fail(format!("{name} must be from {least} to {most}, not {value}"));
        }
        // The names go into a start-up script.
        let is_name = |name: &str| {
            (1..=16).contains(&name.len())
                && name.bytes().all(|b| b.is_ascii_uppercase() || b.is_ascii_digit() || b == b'_')
        };
        let mut parameters = self.px4.parameters.iter().chain(&self.px4.hitl_parameters);
        match parameters.find(|(name, value)| !is_name(name) || !value.is_finite()) {
            Some((name, value)) => fail(format!("`{name}: {value}` is not a PX4 parameter")),
            None => Ok(()),
        }
    }
}
