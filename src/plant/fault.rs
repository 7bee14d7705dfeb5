//! Everything that a case can do to the vehicle, its surroundings and its sensors.

use glam::DVec3;
use serde::{Deserialize, Serialize};

use super::sensors::{HEALTHY_FIX, HEALTHY_SATELLITES};

/// A fault. It holds until one of the same kind replaces it.
#[derive(Clone, Debug, PartialEq)]
pub enum Fault {
    /// Acts on each motor's command, which runs from 0 to 1.
    Motors(Distortion),
    /// Acts on each rotor's speed.
    Propellers(Distortion),
    /// Acts on the left aileron, right aileron, elevator, rudder and flaps, each from -1 to 1.
    Servos(Distortion),
    Battery(BatteryFault),
    Load(LoadFault),
    Wind(WindFault),
    Sensor(SensorKind, SensorFault),
    /// Of one instance, counted from 1, or of all.
    Outage(SensorKind, Option<u8>, Outage),
    GpsFix(u8),
    GpsSatellites(u8),
    Camera(CameraFault),
}

/// What happens to each channel of a signal. Channels past the end are left alone.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Distortion(pub Vec<Change>);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    None,
    Replace(f64),
    Add(f64),
    Scale(f64),
    Noise { mean: f64, deviation: f64 },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BatteryFault {
    HoverTime {
        minutes: f64,
    },
    PowerLoss,
    /// A share of the full pack's voltage.
    LowVoltage(f64),
    /// A factor on the vehicle's endurance.
    LowCapacity(f64),
    /// The charge falls at once to this share.
    Remaining(f64),
}

/// `share` is a share of the vehicle's mass.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LoadFault {
    Drop { share: f64 },
    Shift { share: f64, arm_lengths: DVec3 },
    Leak { share: f64, per_second: f64 },
}

/// Speeds and gains are in m/s.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WindFault {
    /// The air's velocity north, east and down.
    Constant(DVec3),
    Gusts {
        peak: f64,
        per_minute: f64,
    },
    Turbulence(f64),
    Shear(f64),
    Noise(f64),
    /// Turbulence as strong as MIL-F-8785C has it near the ground, for this wind at 6 m.
    Dryden(f64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum SensorKind {
    #[serde(alias = "Accel")]
    Accelerometer,
    #[serde(alias = "Gyro")]
    Gyroscope,
    #[serde(alias = "Mag")]
    Magnetometer,
    #[serde(alias = "Baro")]
    Barometer,
    #[serde(alias = "GPS")]
    Gps,
    Airspeed,
}

/// What becomes of a sensor's samples on their way to the autopilot.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outage {
    None,
    Off,
    Stuck,
    Late { seconds: f64 },
}

#[derive(Clone, Debug, PartialEq)]
pub enum SensorFault {
    /// A factor on the healthy sensor's noise.
    Noisier(f64),
    Distorted(Distortion),
    /// Acts on a GPS's latitude and longitude in degrees, and on its altitude.
    Displaced(Distortion),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CameraFault {
    /// The share of frames that are lost.
    DroppedFrames(f64),
    /// The deviation of the camera's aim, in degrees.
    Shake(f64),
    /// The deviation of each pixel, in levels of 255.
    Noise(f64),
}

impl Distortion {
    pub fn scaling(factors: &[f64]) -> Self {
        Self(factors.iter().copied().map(Change::Scale).collect())
    }

    pub fn set(&mut self, channel: usize, change: Change) {
        self.0.resize(self.0.len().max(channel + 1), Change::None);
        self.0.splice(channel..=channel, [change]);
    }

    /// `value` as it comes out of `channel`. `gaussian` draws from the standard normal law.
    pub(super) fn apply(&self, channel: usize, value: f64, gaussian: impl FnOnce() -> f64) -> f64 {
        match self.0.get(channel).copied().unwrap_or(Change::None) {
            Change::None => value,
            Change::Replace(other) => other,
            Change::Add(offset) => value + offset,
            Change::Scale(factor) => value * factor,
            Change::Noise { mean, deviation } => value + mean + deviation * gaussian(),
        }
    }

    /// The channels that it changes.
    pub(super) fn changed(&self) -> impl Iterator<Item = usize> {
        let is_neutral = |change: &Change| {
            matches!(
                change,
                Change::None
                    | Change::Add(0.0)
                    | Change::Scale(1.0)
                    | Change::Noise { mean: 0.0, deviation: 0.0 }
            )
        };
        self.0.iter().enumerate().filter(move |(_, it)| !is_neutral(it)).map(|(index, _)| index)
    }
}

impl Fault {
    /// Whether its values are those of a healthy vehicle in still air.
    pub fn is_neutral(&self) -> bool {
        use {
            BatteryFault as Battery, CameraFault as Camera, LoadFault as Load, WindFault as Wind,
        };

        match self {
            _ if let Some(distortion) = self.distortion() => distortion.changed().next().is_none(),
            Self::Load(Load::Shift { share, arm_lengths }) => *share * *arm_lengths == DVec3::ZERO,
            Self::Wind(Wind::Constant(air)) => *air == DVec3::ZERO,
            Self::GpsFix(fix) => *fix == HEALTHY_FIX,
            Self::GpsSatellites(count) => *count == HEALTHY_SATELLITES,
            _ => matches!(
                self,
                Self::Battery(
                    Battery::LowVoltage(1.0) | Battery::LowCapacity(1.0) | Battery::Remaining(1.0)
                ) | Self::Load(
                    Load::Drop { share: 0.0 }
                        | Load::Leak { share: 0.0, .. }
                        | Load::Leak { per_second: 0.0, .. }
                ) | Self::Wind(
                    Wind::Gusts { peak: 0.0, .. }
                        | Wind::Turbulence(0.0)
                        | Wind::Dryden(0.0)
                        | Wind::Shear(0.0)
                        | Wind::Noise(0.0)
                ) | Self::Sensor(_, SensorFault::Noisier(1.0))
                    | Self::Outage(_, _, Outage::None | Outage::Late { seconds: 0.0 })
                    | Self::Camera(
                        Camera::DroppedFrames(0.0) | Camera::Shake(0.0) | Camera::Noise(0.0)
                    )
            ),
        }
    }

    /// Whether it does all that `earlier` did, as when a second motor fails after a first.
    pub fn includes(&self, earlier: &Self) -> bool {
        self.distortion().zip(earlier.distortion()).map_or(self == earlier, |(new, old)| {
            old.changed().all(|channel| new.0.get(channel) == old.0.get(channel))
        })
    }

    pub fn distortion(&self) -> Option<&Distortion> {
        match self {
            Self::Motors(it)
            | Self::Propellers(it)
            | Self::Servos(it)
            | Self::Sensor(_, SensorFault::Distorted(it) | SensorFault::Displaced(it)) => Some(it),
            _ => None,
        }
    }

    /// Whether `earlier` ends when this one is injected.
    pub fn replaces(&self, earlier: &Self) -> bool {
        match (self, earlier) {
            (Self::Outage(sensor, instance, _), Self::Outage(other, its, _)) => {
                sensor == other && (instance.is_none() || instance == its)
            }
            (Self::Sensor(sensor, _), Self::Sensor(other, _)) => sensor == other,
            _ => self.label() == earlier.label(),
        }
    }
}
