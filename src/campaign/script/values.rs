//! What a fault's values mean, and which of them make sense.

use std::ops::RangeInclusive;

use glam::DVec3;

use super::catalogue::Kind;
use super::{Units, whole};
use crate::plant::{
    BatteryFault, CameraFault, Change, Distortion, Fault, LoadFault, SensorFault, SensorKind,
    WindFault,
};
use crate::text::{InputError, bail};

pub const SHARE: RangeInclusive<f64> = 0.0..=1.0;
pub const GAIN: RangeInclusive<f64> = 0.0..=10_000.0;
pub const SIGNED: RangeInclusive<f64> = -10_000.0..=10_000.0;
pub const WIND_M_S: RangeInclusive<f64> = 0.0..=100.0;
/// RflySim's model multiplies its turbulence and its shear at this wind, in m/s at 6 m (`Init.m`).
const RFLYSIM_WIND: f64 = 3.0;
/// RflySim's cap, so that some vehicle is left.
pub const MOST_MASS_LOST: f64 = 0.95;

pub fn within(value: f64, range: RangeInclusive<f64>, name: &str) -> Result<f64, InputError> {
    if !range.contains(&value) {
        bail!("{name} must be from {} to {}, not {value}", range.start(), range.end());
    }
    Ok(value)
}

fn count(value: f64, most: u8, name: &str) -> Result<u8, InputError> {
    match whole(value).and_then(|count| u8::try_from(count).ok()) {
        Some(count) if count <= most => Ok(count),
        _ => bail!("{name} must be a whole number from 0 to {most}, not {value}"),
    }
}

fn fix(value: f64) -> Result<Fault, InputError> {
    count(value, 8, "the fix type").map(Fault::GpsFix)
}

fn satellites(value: f64) -> Result<Fault, InputError> {
    count(value, 254, "the count of satellites").map(Fault::GpsSatellites)
}

/// Reads the plain layout.
pub fn plain(
    kind: Kind,
    values: &[f64],
    units: Units,
    warnings: &mut Vec<String>,
) -> Result<Vec<Fault>, InputError> {
    use Fault::{Battery, Camera, Load, Wind};

    let value = |index: usize| values.get(index).copied().unwrap_or_default();
    let first = |range, name| within(value(0), range, name);
    let vector = |from: usize, most: f64, name| {
        let axis = |axis: usize| within(value(from + axis), -most..=most, name);
        Ok::<_, InputError>(DVec3::new(axis(0)?, axis(1)?, axis(2)?))
    };
    let factors = || {
        values.iter().try_for_each(|&factor| within(factor, SHARE, "a factor").map(drop))?;
        Ok::<_, InputError>(Distortion::scaling(values))
    };
    let mut mass = || {
        let share = value(0);
        if share > MOST_MASS_LOST {
            warnings.push(format!("the share of the mass, {share}, is capped at {MOST_MASS_LOST}"));
        }
        within(share.min(MOST_MASS_LOST), SHARE, "the share of the mass")
    };
    let speed = || first(WIND_M_S, "the wind in m/s");
    let gained = || within(RFLYSIM_WIND * value(0), WIND_M_S, "the wind that the gain gives");
    Ok(vec![match kind {
        Kind::Nothing => return Ok(Vec::new()),
        Kind::Sensor(sensor) => return noisier(sensor, values),
        Kind::Motor => Fault::Motors(factors()?),
        Kind::Propeller => Fault::Propellers(factors()?),
        Kind::Servo => Fault::Servos(factors()?),
        Kind::HoverTime => {
            Battery(BatteryFault::HoverTime { minutes: first(GAIN, "the minutes")? })
        }
        Kind::PowerLoss => Battery(BatteryFault::PowerLoss),
        Kind::LowVoltage => Battery(BatteryFault::LowVoltage(first(SHARE, "the share")?)),
        Kind::LowCapacity => Battery(BatteryFault::LowCapacity(first(SHARE, "the factor")?)),
        Kind::LoadDrop => Load(LoadFault::Drop { share: mass()? }),
        Kind::LoadShift => {
            Load(LoadFault::Shift { share: mass()?, arm_lengths: vector(1, 10.0, "an offset")? })
        }
        Kind::LoadLeak => Load(LoadFault::Leak {
            share: mass()?,
            per_second: within(value(1), GAIN, "the rate")?,
        }),
        Kind::ConstantWind => Wind(WindFault::Constant(vector(0, 100.0, "the wind in m/s")?)),
        Kind::Gusts if units == Units::Rflysim => {
            let per_minute = within(value(1).max(1.0), 1.0..=600.0, "the gusts a minute")?;
            Wind(WindFault::Gusts { peak: speed()?, per_minute })
        }
        Kind::Turbulence if units == Units::Rflysim => Wind(WindFault::Dryden(gained()?)),
        Kind::Shear if units == Units::Rflysim => Wind(WindFault::Shear(gained()?)),
        Kind::Gusts => {
            let least = if value(0) > 0.0 { 0.1 } else { 0.0 };
            let per_minute = within(value(1), least..=600.0, "the gusts a minute")?;
            Wind(WindFault::Gusts { peak: speed()?, per_minute })
        }
        Kind::Turbulence => Wind(WindFault::Turbulence(speed()?)),
        Kind::Shear => Wind(WindFault::Shear(speed()?)),
        Kind::WindNoise => Wind(WindFault::Noise(speed()?)),
        Kind::DroppedFrames => Camera(CameraFault::DroppedFrames(first(SHARE, "the share")?)),
        Kind::CameraShake => Camera(CameraFault::Shake(first(0.0..=90.0, "the degrees")?)),
        Kind::CameraNoise => Camera(CameraFault::Noise(first(0.0..=255.0, "the levels")?)),
    }])
}

/// RflySim's laws for a gain, divided by their value at 0, where a sensor is healthy.
fn noisier(sensor: SensorKind, values: &[f64]) -> Result<Vec<Fault>, InputError> {
    let gain = within(values.first().copied().unwrap_or_default(), GAIN, "the gain")?;
    let factor = match sensor {
        SensorKind::Barometer => 1.0 + gain,
        SensorKind::Gps => (0.3 + 0.7 * gain) / 0.3,
        _ => (0.2 + 0.8 * gain) / 0.2,
    };
    let noise = Fault::Sensor(sensor, SensorFault::Noisier(factor));
    let receiver = [values.get(1).copied().map(fix), values.get(2).copied().map(satellites)];
    [Ok(noise)].into_iter().chain(receiver.into_iter().flatten()).collect()
}

/// The first value of the mode layout, for a fault with so many channels.
#[derive(Clone, Copy, Debug)]
pub struct Mode {
    action: Action,
    channels: usize,
}

#[derive(Clone, Copy, Debug)]
enum Action {
    Replace,
    Add,
    Noise,
    Multiply,
    Satellites,
    Fix,
}

impl Mode {
    pub fn new(code: f64, kind: Kind, channels: usize) -> Option<Self> {
        let gps = kind == Kind::Sensor(SensorKind::Gps);
        let action = match whole(code)? {
            1 => Action::Replace,
            2 => Action::Add,
            3 => Action::Noise,
            4 => Action::Multiply,
            5 if gps => Action::Satellites,
            6 if gps => Action::Fix,
            _ => return None,
        };
        Some(Self { action, channels })
    }

    /// How many values the layout takes, the mode included.
    pub fn parameters(self) -> usize {
        1 + match self.action {
            Action::Satellites | Action::Fix => 1,
            // A single channel needs no selector.
            Action::Noise if self.channels == 1 => 2,
            Action::Noise => 2 + self.channels,
            Action::Replace | Action::Add | Action::Multiply => self.channels,
        }
    }

    /// Reads the values that follow the mode.
    pub fn fault(self, kind: Kind, values: &[f64], units: Units) -> Result<Fault, InputError> {
        let value = |index: usize| values.get(index).copied();
        let first = value(0).unwrap_or_default();
        let change = |channel: usize| {
            let is_noise = matches!(self.action, Action::Noise);
            let own = value(if is_noise { channel + 2 } else { channel }).unwrap_or(1.0);
            Ok(match (self.action, within(own, SIGNED, "a value")?) {
                (_, -1.0) => Change::None,
                (Action::Replace, level) => Change::Replace(actuator_level(kind, level)?),
                (Action::Add, offset) => Change::Add(actuator_offset(kind, offset)),
                (Action::Multiply, factor) => Change::Scale(factor),
                _ => {
                    let deviation = within(value(1).unwrap_or_default(), GAIN, "the deviation")?;
                    Change::Noise {
                        mean: actuator_offset(kind, within(first, SIGNED, "the mean")?),
                        deviation: actuator_offset(kind, deviation),
                    }
                }
            })
        };
        let distortion =
            || (0..self.channels).map(change).collect::<Result<_, _>>().map(Distortion);
        match (self.action, kind) {
            (Action::Satellites, _) => satellites(first),
            (Action::Fix, _) => fix(first),
            (_, Kind::Sensor(SensorKind::Gps)) if units == Units::Rflysim => {
                Ok(Fault::Sensor(SensorKind::Gps, SensorFault::Displaced(distortion()?)))
            }
            (_, Kind::Sensor(sensor)) => {
                Ok(Fault::Sensor(sensor, SensorFault::Distorted(distortion()?)))
            }
            (_, Kind::Servo) => distortion().map(Fault::Servos),
            _ => distortion().map(Fault::Motors),
        }
    }
}

/// The pulse at which an actuator is at 0, and the further microseconds that take it to 1.
/// Real cases give actuator values in microseconds, as in a noise of `3,0,100`.
fn pulse(kind: Kind) -> Option<(f64, f64)> {
    match kind {
        Kind::Motor => Some((1000.0, 1000.0)),
        Kind::Servo => Some((1500.0, 500.0)),
        _ => None,
    }
}

fn actuator_level(kind: Kind, level: f64) -> Result<f64, InputError> {
    match pulse(kind) {
        Some((zero, span)) if level.abs() > 1.0 => {
            Ok((within(level, 1000.0..=2000.0, "a pulse in microseconds")? - zero) / span)
        }
        _ => Ok(level),
    }
}

fn actuator_offset(kind: Kind, offset: f64) -> f64 {
    pulse(kind).filter(|_| offset.abs() > 1.0).map_or(offset, |(_, span)| offset / span)
}
