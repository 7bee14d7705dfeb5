//! Everything that a case can do to the vehicle, its surroundings and its sensors.

use std::fmt::{self, Display};

use glam::DVec3;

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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SensorKind {
    Accelerometer,
    Gyroscope,
    Magnetometer,
    Barometer,
    Gps,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SensorFault {
    /// A factor on the healthy sensor's noise.
    Noisier(f64),
    Distorted(Distortion),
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

    fn describe(&self, f: &mut fmt::Formatter<'_>, channels: &[&str], unit: &str) -> fmt::Result {
        let changes = channels.iter().zip(&self.0).filter_map(|(name, change)| match change {
            Change::None => None,
            Change::Replace(value) => Some(format!("{name} held at {value}{unit}")),
            Change::Add(offset) => Some(format!("{name} offset by {offset}{unit}")),
            Change::Scale(factor) => Some(format!("{name} x {factor}")),
            Change::Noise { mean, deviation } => {
                Some(format!("{name} with noise of {mean} ± {deviation}{unit}"))
            }
        });
        match changes.collect::<Vec<_>>().as_slice() {
            [] => write!(f, "unchanged"),
            changes => write!(f, "{}", changes.join(", ")),
        }
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Motors(distortion) => {
                let motors = ["motor 1", "motor 2", "motor 3", "motor 4"];
                write!(f, "motor commands: ")?;
                distortion.describe(f, &motors, " of full throttle")
            }
            Self::Propellers(distortion) => {
                write!(f, "propeller speeds: ")?;
                distortion.describe(f, &["rotor 1", "rotor 2", "rotor 3", "rotor 4"], "")
            }
            Self::Servos(distortion) => {
                let servos = ["left aileron", "right aileron", "elevator", "rudder", "flaps"];
                write!(f, "servos: ")?;
                distortion.describe(f, &servos, " of full travel")
            }
            Self::Battery(fault) => fault.fmt(f),
            Self::Load(fault) => fault.fmt(f),
            Self::Wind(fault) => fault.fmt(f),
            Self::Sensor(sensor, fault) => {
                let (name, axes, unit): (_, &[_], _) = match sensor {
                    SensorKind::Accelerometer => ("accelerometer", &["x", "y", "z"], " m/s²"),
                    SensorKind::Gyroscope => ("gyroscope", &["x", "y", "z"], " rad/s"),
                    SensorKind::Magnetometer => ("magnetometer", &["x", "y", "z"], " gauss"),
                    SensorKind::Barometer => ("barometer", &["height"], " m"),
                    SensorKind::Gps => ("GPS", &["north", "east", "down"], " m"),
                };
                match fault {
                    SensorFault::Noisier(factor) => write!(f, "{name} noise x {factor:.1}"),
                    SensorFault::Distorted(distortion) => {
                        write!(f, "{name}: ")?;
                        distortion.describe(f, axes, unit)
                    }
                }
            }
            Self::GpsFix(fix) => write!(f, "GPS fix type {fix}"),
            Self::GpsSatellites(count) => write!(f, "{count} GPS satellites"),
            Self::Camera(fault) => fault.fmt(f),
        }
    }
}

impl Display for BatteryFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::HoverTime { minutes } => write!(f, "battery hover time of {minutes} min"),
            Self::PowerLoss => write!(f, "battery power loss"),
            Self::LowVoltage(share) => write!(f, "battery voltage x {share}"),
            Self::LowCapacity(factor) => write!(f, "battery capacity x {factor}"),
        }
    }
}

impl Display for LoadFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Drop { share } => write!(f, "load drop: {share} of the mass"),
            Self::Shift { share, arm_lengths } => {
                write!(f, "load shift: {share} of the mass, by {arm_lengths} arm lengths")
            }
            Self::Leak { share, per_second } => {
                write!(f, "load leak: {share} of the mass, {per_second} of it a second")
            }
        }
    }
}

impl Display for WindFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Constant(air) => write!(f, "constant wind of {air} m/s to north, east, down"),
            Self::Gusts { peak, per_minute } => {
                write!(f, "wind gusts of {peak} m/s, {per_minute} a minute")
            }
            Self::Turbulence(gain) => write!(f, "wind turbulence of {gain} m/s"),
            Self::Shear(gain) => write!(f, "wind shear of {gain} m/s at 6 m"),
            Self::Noise(gain) => write!(f, "wind noise of {gain} m/s"),
        }
    }
}

impl Display for CameraFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::DroppedFrames(share) => write!(f, "camera drops {share} of its frames"),
            Self::Shake(degrees) => write!(f, "camera shake of {degrees}°"),
            Self::Noise(levels) => write!(f, "camera noise of {levels} levels"),
        }
    }
}
