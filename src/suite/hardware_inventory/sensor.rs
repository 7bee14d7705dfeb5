//! Which sensor is which.

use std::fmt::{self, Display};
use std::str::FromStr;

use crate::board::DeviceId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Accelerometer,
    Gyro,
    Magnetometer,
    Barometer,
    Gps,
}

impl Kind {
    pub const ALL: [Self; 5] =
        [Self::Accelerometer, Self::Gyro, Self::Magnetometer, Self::Barometer, Self::Gps];

    pub fn topic(self) -> &'static str {
        match self {
            Self::Accelerometer => "sensor_accel",
            Self::Gyro => "sensor_gyro",
            Self::Magnetometer => "sensor_mag",
            Self::Barometer => "sensor_baro",
            Self::Gps => "sensor_gps",
        }
    }

    /// Of its reading.
    pub fn unit(self) -> &'static str {
        match self {
            Self::Accelerometer => "m/s²",
            Self::Gyro => "rad/s",
            Self::Magnetometer => "G",
            Self::Barometer => "Pa",
            Self::Gps => "",
        }
    }
}

impl Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Accelerometer => "accelerometer",
            Self::Gyro => "gyro",
            Self::Magnetometer => "magnetometer",
            Self::Barometer => "barometer",
            Self::Gps => "gps",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sensor {
    pub kind: Kind,
    /// PX4's device id, made of the chip's type, its bus and its address, and so the same on every
    /// unit of one design. `None` stands for any.
    pub id: Option<u32>,
}

impl Display for Sensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.kind)?;
        self.id.map_or(Ok(()), |id| write!(f, " {id}"))
    }
}

impl FromStr for Sensor {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, id) = text.trim().split_once(' ').unwrap_or((text.trim(), ""));
        let kind = Kind::ALL.into_iter().find(|known| known.to_string().eq_ignore_ascii_case(kind));
        let kind =
            kind.ok_or("a sensor is an accelerometer, gyro, magnetometer, barometer or gps")?;
        let id = Some(id.trim()).filter(|id| !id.is_empty()).map(str::parse).transpose();
        Ok(Self { kind, id: id.map_err(|_| "a device id is a decimal number")? })
    }
}

pub fn list(sensors: &[Sensor]) -> String {
    let with_chip = |sensor: &Sensor| match sensor.id {
        Some(id) => format!("{sensor} ({})", DeviceId(id)),
        None => sensor.to_string(),
    };
    sensors.iter().map(with_chip).collect::<Vec<_>>().join(", ")
}

/// Those that were expected and not found, and those that were found and not expected.
pub fn reconcile(expected: &[Sensor], found: &[Sensor]) -> (Vec<Sensor>, Vec<Sensor>) {
    let mut missing = expected.to_vec();
    let mut others = found.to_vec();
    // One that may have any id must not take the place of one that is named.
    missing.sort_by_key(|sensor| sensor.id.is_none());
    missing.retain(|wanted| {
        let fits = |it: &Sensor| it.kind == wanted.kind && wanted.id.is_none_or(|_| it == wanted);
        others.iter().position(fits).map(|index| others.remove(index)).is_none()
    });
    (missing, others)
}
