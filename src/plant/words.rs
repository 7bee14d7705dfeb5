//! Faults in words.

use std::fmt::{self, Display};

use super::{
    BatteryFault, CameraFault, Change, Distortion, Fault, LoadFault, Outage, SensorFault,
    SensorKind, WindFault,
};

impl Fault {
    /// Its kind without its size, as a data set would name the class.
    pub fn label(&self) -> String {
        let of =
            |sensor: &SensorKind, what| format!("{}_{what}", format!("{sensor:?}").to_lowercase());
        let label = match self {
            Self::Sensor(sensor, SensorFault::Noisier(_)) => return of(sensor, "noise"),
            Self::Sensor(sensor, _) => return of(sensor, "error"),
            Self::Outage(sensor, _, Outage::None) => return of(sensor, "on"),
            Self::Outage(sensor, _, Outage::Off) => return of(sensor, "off"),
            Self::Outage(sensor, _, Outage::Stuck) => return of(sensor, "stuck"),
            Self::Outage(sensor, _, Outage::Late { .. }) => return of(sensor, "late"),
            Self::Motors(_) => "motor",
            Self::Propellers(_) => "propeller",
            Self::Servos(_) => "servo",
            Self::Battery(BatteryFault::HoverTime { .. } | BatteryFault::LowCapacity(_)) => {
                "battery_drain"
            }
            Self::Battery(BatteryFault::PowerLoss) => "power_loss",
            Self::Battery(BatteryFault::LowVoltage(_)) => "low_voltage",
            Self::Battery(BatteryFault::Remaining(_)) => "low_battery",
            Self::Load(LoadFault::Drop { .. }) => "load_drop",
            Self::Load(LoadFault::Shift { .. }) => "load_shift",
            Self::Load(LoadFault::Leak { .. }) => "load_leak",
            Self::Wind(WindFault::Constant(_)) => "wind",
            Self::Wind(WindFault::Gusts { .. }) => "gusts",
            Self::Wind(WindFault::Turbulence(_) | WindFault::Dryden(_)) => "turbulence",
            Self::Wind(WindFault::Shear(_)) => "wind_shear",
            Self::Wind(WindFault::Noise(_)) => "wind_noise",
            Self::GpsFix(_) => "gps_fix",
            Self::GpsSatellites(_) => "gps_satellites",
            Self::Camera(CameraFault::DroppedFrames(_)) => "dropped_frames",
            Self::Camera(CameraFault::Shake(_)) => "camera_shake",
            Self::Camera(CameraFault::Noise(_)) => "camera_noise",
        };
        label.to_owned()
    }
}

impl Distortion {
    fn describe(
        &self,
        f: &mut fmt::Formatter<'_>,
        channels: impl IntoIterator<Item = impl Display>,
        unit: &str,
    ) -> fmt::Result {
        let changes = channels.into_iter().zip(&self.0).filter_map(|(name, change)| match change {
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
                write!(f, "motor commands: ")?;
                distortion.describe(f, numbered("motor"), " of full throttle")
            }
            Self::Propellers(distortion) => {
                write!(f, "propeller speeds: ")?;
                distortion.describe(f, numbered("rotor"), "")
            }
            Self::Servos(distortion) => {
                let servos = ["left aileron", "right aileron", "elevator", "rudder", "flaps"];
                write!(f, "servos: ")?;
                distortion.describe(f, servos, " of full travel")
            }
            Self::Battery(fault) => fault.fmt(f),
            Self::Load(fault) => fault.fmt(f),
            Self::Wind(fault) => fault.fmt(f),
            Self::Sensor(sensor, fault) => {
                let (axes, unit): (&[_], _) = match sensor {
                    SensorKind::Accelerometer => (&["x", "y", "z"], " m/s²"),
                    SensorKind::Gyroscope => (&["x", "y", "z"], " rad/s"),
                    SensorKind::Magnetometer => (&["x", "y", "z"], " gauss"),
                    SensorKind::Barometer => (&["height"], " m"),
                    SensorKind::Gps => (&["north", "east", "down"], " m"),
                    SensorKind::Airspeed => (&["speed"], " m/s"),
                };
                match fault {
                    SensorFault::Noisier(factor) => write!(f, "{sensor} noise x {factor:.1}"),
                    SensorFault::Distorted(distortion) => {
                        write!(f, "{sensor}: ")?;
                        distortion.describe(f, axes, unit)
                    }
                    SensorFault::Displaced(distortion) => {
                        write!(f, "{sensor}, in degrees and metres up: ")?;
                        distortion.describe(f, ["latitude", "longitude", "altitude"], "")
                    }
                }
            }
            Self::Outage(sensor, None, outage) => write!(f, "{sensor} {outage}"),
            Self::Outage(sensor, Some(number), outage) => write!(f, "{sensor} {number} {outage}"),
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
            Self::Remaining(share) => write!(f, "battery down to {share} of its charge"),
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
            Self::Dryden(wind) => write!(f, "the turbulence of a wind of {wind} m/s at 6 m"),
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

impl Display for SensorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Accelerometer => "accelerometer",
            Self::Gyroscope => "gyroscope",
            Self::Magnetometer => "magnetometer",
            Self::Barometer => "barometer",
            Self::Gps => "GPS",
            Self::Airspeed => "airspeed sensor",
        })
    }
}

impl Display for Outage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("on"),
            Self::Off => f.write_str("off"),
            Self::Stuck => f.write_str("stuck"),
            Self::Late { seconds } => write!(f, "late by {seconds} s"),
        }
    }
}

fn numbered(noun: &str) -> impl Iterator<Item = String> {
    (1..).map(move |number| format!("{noun} {number}"))
}
