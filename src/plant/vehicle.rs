//! A vehicle as its RON file describes it. `assets/vehicles` explains the fields.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeInclusive;

use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::multirotor::Multirotor;
use super::vtol::Vtol;
use super::wing::Wing;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Vehicle {
    version: u32,
    pub(super) mass: f64,
    pub(super) inertia: [f64; 3],
    pub(super) arm: f64,
    arrival_radius: f64,
    pub(super) airframe: Airframe,
    pub(super) battery: Pack,
    pub(super) noise: Noise,
    pub px4: Px4Setup,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Airframe {
    Multirotor(Multirotor),
    Wing(Box<Wing>),
    Vtol(Box<Vtol>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VehicleKind {
    Multirotor,
    FixedWing,
    Vtol,
}

/// What carries a vehicle. Only a VTOL changes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lift {
    #[serde(rename = "Multicopter", alias = "Multirotor", alias = "Hover")]
    Rotors,
    #[serde(rename = "FixedWing", alias = "Fixedwing", alias = "Wing")]
    Wing,
}

impl VehicleKind {
    pub fn lift_at_take_off(self) -> Lift {
        match self {
            Self::Multirotor | Self::Vtol => Lift::Rotors,
            Self::FixedWing => Lift::Wing,
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Pack {
    pub cells: u8,
    pub endurance_minutes: f64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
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
#[derive(Clone, Serialize, Deserialize)]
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
    /// Further ones, for SITL only.
    #[serde(default, deserialize_with = "each_once")]
    pub sitl_parameters: BTreeMap<String, f64>,
}

/// Stored campaigns have this text in their fingerprints, so a newer field shows only if it is used.
impl fmt::Debug for Px4Setup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = f.debug_struct("Px4Setup");
        text.field("sitl_airframe", &self.sitl_airframe)
            .field("hitl_airframe", &self.hitl_airframe)
            .field("parameters", &self.parameters)
            .field("hitl_parameters", &self.hitl_parameters);
        if !self.sitl_parameters.is_empty() {
            text.field("sitl_parameters", &self.sitl_parameters);
        }
        text.finish()
    }
}

impl Px4Setup {
    pub fn all_parameters(&self) -> impl Iterator<Item = (&String, &f64)> {
        self.parameters.iter().chain(&self.hitl_parameters).chain(&self.sitl_parameters)
    }
}

/// A map would silently keep the last of two equal names.
pub fn each_once<'de, D, V>(map: D) -> Result<BTreeMap<String, V>, D::Error>
where
    D: Deserializer<'de>,
    V: Deserialize<'de>,
{
    struct Named<V>(PhantomData<V>);
    impl<'de, V: Deserialize<'de>> Visitor<'de> for Named<V> {
        type Value = BTreeMap<String, V>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a map such as {\"MC_ROLL_P\": 6.5}")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let mut values = BTreeMap::new();
            while let Some((name, value)) = map.next_entry::<String, V>()? {
                if values.insert(name.clone(), value).is_some() {
                    return Err(de::Error::custom(format_args!("{name} is given twice")));
                }
            }
            Ok(values)
        }
    }
    map.deserialize_map(Named(PhantomData))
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

    /// Each one's name and file.
    pub const BUILT_IN: [(&str, &str); 5] = [
        ("quadcopter", Self::QUADCOPTER),
        ("hexacopter", include_str!("../../assets/vehicles/hexacopter.ron")),
        ("octocopter", include_str!("../../assets/vehicles/octocopter.ron")),
        ("fixedwing", Self::FIXEDWING),
        ("vtol", include_str!("../../assets/vehicles/vtol.ron")),
    ];

    pub fn kind(&self) -> VehicleKind {
        match self.airframe {
            Airframe::Multirotor(_) => VehicleKind::Multirotor,
            Airframe::Wing(_) => VehicleKind::FixedWing,
            Airframe::Vtol(_) => VehicleKind::Vtol,
        }
    }

    pub fn motors(&self) -> usize {
        match &self.airframe {
            Airframe::Multirotor(multirotor) => multirotor.rotors(),
            Airframe::Wing(_) => 1,
            Airframe::Vtol(vtol) => vtol.motors(),
        }
    }

    /// How near counts as having reached a point, in metres.
    pub fn arrival_radius(&self, lift: Lift) -> f64 {
        match (&self.airframe, lift) {
            (Airframe::Vtol(vtol), Lift::Wing) => vtol.wing_arrival_radius,
            _ => self.arrival_radius,
        }
    }

    pub fn check(&self) -> Result<(), Implausible> {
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
            Airframe::Vtol(vtol) => vtol.limits(),
        });
        if let Some((name, value, range)) = limits.iter().find(|(_, v, range)| !range.contains(v)) {
            let least = range.start();
            let most = range.end();
            return Err(Implausible(format!("{name} must be from {least} to {most}, not {value}")));
        }
        Ok(())
    }
}
