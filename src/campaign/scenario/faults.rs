//! From a scenario's fault steps to the plant's faults.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use glam::DVec3;

use super::format::{Axis, Number, StepEntry};
use super::numbers::Numbers;
use crate::campaign::script::{GAIN, MOST_MASS_LOST, SHARE, SIGNED, WIND_M_S};
use crate::plant::{
    BatteryFault, CameraFault, Change, Distortion, Fault, LoadFault, Outage, SensorCounts,
    SensorFault, SensorKind, Vehicle, VehicleKind, WindFault,
};
use crate::text::{InputError, bail};

const MASS: RangeInclusive<f64> = 0.0..=MOST_MASS_LOST;
/// Wide enough for a motor that runs away, and too narrow for a percentage.
const ACTUATOR: RangeInclusive<f64> = -2.0..=2.0;
const LATEST_SECONDS: f64 = 60.0;

/// A step changes one channel, and the plant takes all of them at once, so this remembers the rest.
pub struct Faults<'a> {
    numbers: &'a Numbers<'a>,
    vehicle: &'a Vehicle,
    counts: SensorCounts,
    motors: Distortion,
    propellers: Distortion,
    servos: Distortion,
    sensors: BTreeMap<SensorKind, SensorFault>,
}

impl<'a> Faults<'a> {
    pub fn new(numbers: &'a Numbers<'a>, vehicle: &'a Vehicle, counts: SensorCounts) -> Self {
        let [motors, propellers, servos] = Default::default();
        Self { numbers, vehicle, counts, motors, propellers, servos, sensors: BTreeMap::new() }
    }

    /// `None` for a step that is no fault of the plant.
    pub fn read(&mut self, entry: &StepEntry) -> Result<Option<Fault>, InputError> {
        let fault = match self.of_a_part(entry)? {
            Some(fault) => Some(fault),
            None => self.of_the_whole(entry)?,
        };
        match fault {
            Some(
                Fault::Sensor(SensorKind::Airspeed, _) | Fault::Outage(SensorKind::Airspeed, ..),
            ) if self.vehicle.kind() == VehicleKind::Multirotor => {
                bail!("a multirotor has no airspeed sensor")
            }
            Some(Fault::Servos(_)) if self.vehicle.kind() == VehicleKind::Multirotor => {
                bail!("a multirotor has no servos")
            }
            Some(Fault::Sensor(sensor, ref new)) => drop(self.sensors.insert(sensor, new.clone())),
            _ => {}
        }
        Ok(fault)
    }

    fn of_a_part(&mut self, entry: &StepEntry) -> Result<Option<Fault>, InputError> {
        let numbers = self.numbers;
        let motors = 1..=self.vehicle.motors() as u8;
        let motor = |number| numbers.count(number, motors, "number").map(|it| usize::from(it - 1));
        Ok(Some(match entry {
            StepEntry::Motor { number, factor, offset, value, noise } => {
                let change = self.change([factor, offset, value, noise], &ACTUATOR)?;
                if matches!(change, Change::Scale(it) | Change::Replace(it) if it < 0.0) {
                    bail!("a motor cannot turn backwards; give a number from 0 up");
                }
                self.motors.set(motor(number)?, change);
                Fault::Motors(self.motors.clone())
            }
            StepEntry::Propeller { number, factor } => {
                let change = Change::Scale(numbers.get(factor, SHARE, "factor")?);
                self.propellers.set(motor(number)?, change);
                Fault::Propellers(self.propellers.clone())
            }
            StepEntry::Servo { surface, factor, offset, value, noise } => {
                let change = self.change([factor, offset, value, noise], &ACTUATOR)?;
                self.servos.set(*surface as usize, change);
                Fault::Servos(self.servos.clone())
            }
            StepEntry::SensorOff { sensor, instance } => {
                self.outage(*sensor, instance.as_ref(), Outage::Off)?
            }
            StepEntry::SensorStuck { sensor, instance } => {
                self.outage(*sensor, instance.as_ref(), Outage::Stuck)?
            }
            StepEntry::SensorOn { sensor, instance } => {
                self.outage(*sensor, instance.as_ref(), Outage::None)?
            }
            StepEntry::SensorLate { sensor, instance, seconds } => {
                let seconds = numbers.get(seconds, 0.0..=LATEST_SECONDS, "seconds")?;
                self.outage(*sensor, instance.as_ref(), Outage::Late { seconds })?
            }
            StepEntry::SensorNoise { sensor, factor } => Fault::Sensor(
                *sensor,
                SensorFault::Noisier(numbers.get(factor, 0.0..=1e5, "factor")?),
            ),
            StepEntry::SensorError { sensor, axis, factor, offset, value, noise } => {
                let change = self.change([factor, offset, value, noise], &SIGNED)?;
                Fault::Sensor(*sensor, self.error(*sensor, *axis, change)?)
            }
            StepEntry::GpsFix(fix) => Fault::GpsFix(numbers.count(fix, 0..=8, "the fix type")?),
            StepEntry::GpsSatellites(count) => {
                Fault::GpsSatellites(numbers.count(count, 0..=254, "the count of satellites")?)
            }
            _ => return Ok(None),
        }))
    }

    fn of_the_whole(&self, entry: &StepEntry) -> Result<Option<Fault>, InputError> {
        use Fault::{Battery, Camera, Load, Wind};

        let get = |number, range, field| self.numbers.get(number, range, field);
        let signed = |number: &Option<Number>, most, field| {
            self.numbers.signed(number.as_ref(), most, field)
        };
        let wind = |number, field| signed(number, *WIND_M_S.end(), field);
        let arms = |number, field| signed(number, 10.0, field);
        Ok(Some(match entry {
            StepEntry::Battery { remaining } => {
                Battery(BatteryFault::Remaining(get(remaining, SHARE, "remaining")?))
            }
            StepEntry::HoverTime { minutes } => {
                Battery(BatteryFault::HoverTime { minutes: get(minutes, GAIN, "minutes")? })
            }
            StepEntry::LowVoltage { factor } => {
                Battery(BatteryFault::LowVoltage(get(factor, SHARE, "factor")?))
            }
            StepEntry::LowCapacity { factor } => {
                Battery(BatteryFault::LowCapacity(get(factor, SHARE, "factor")?))
            }
            StepEntry::PowerLoss => Battery(BatteryFault::PowerLoss),
            StepEntry::LoadDrop { share } => {
                Load(LoadFault::Drop { share: get(share, MASS, "share")? })
            }
            StepEntry::LoadShift { share, forward, right, down } => Load(LoadFault::Shift {
                share: get(share, MASS, "share")?,
                arm_lengths: DVec3::new(
                    arms(forward, "forward")?,
                    arms(right, "right")?,
                    arms(down, "down")?,
                ),
            }),
            StepEntry::LoadLeak { share, per_second } => Load(LoadFault::Leak {
                share: get(share, MASS, "share")?,
                per_second: get(per_second, GAIN, "per_second")?,
            }),
            StepEntry::Wind { north, east, up } => {
                let air =
                    DVec3::new(wind(north, "north")?, wind(east, "east")?, 0.0 - wind(up, "up")?);
                Wind(WindFault::Constant(air))
            }
            StepEntry::Gusts { peak, per_minute } => {
                let peak = get(peak, WIND_M_S, "peak")?;
                let least = if peak > 0.0 { 0.1 } else { 0.0 };
                Wind(WindFault::Gusts {
                    peak,
                    per_minute: get(per_minute, least..=600.0, "per_minute")?,
                })
            }
            StepEntry::Turbulence { deviation, wind } => Wind(match (deviation, wind) {
                (Some(deviation), None) => {
                    WindFault::Turbulence(get(deviation, WIND_M_S, "deviation")?)
                }
                (None, Some(wind)) => WindFault::Dryden(get(wind, WIND_M_S, "wind")?),
                _ => bail!("give either `deviation` or `wind`"),
            }),
            StepEntry::WindShear { speed } => {
                Wind(WindFault::Shear(get(speed, WIND_M_S, "speed")?))
            }
            StepEntry::WindNoise { deviation } => {
                Wind(WindFault::Noise(get(deviation, WIND_M_S, "deviation")?))
            }
            StepEntry::DroppedFrames { share } => {
                Camera(CameraFault::DroppedFrames(get(share, SHARE, "share")?))
            }
            StepEntry::CameraShake { degrees } => {
                Camera(CameraFault::Shake(get(degrees, 0.0..=90.0, "degrees")?))
            }
            StepEntry::CameraNoise { levels } => {
                Camera(CameraFault::Noise(get(levels, 0.0..=255.0, "levels")?))
            }
            _ => return Ok(None),
        }))
    }

    fn change(
        &self,
        fields: [&Option<Number>; 4],
        range: &RangeInclusive<f64>,
    ) -> Result<Change, InputError> {
        let [factor, offset, value, noise] = fields.map(Option::as_ref);
        let get = |number, field| self.numbers.maybe(number, range.clone(), field);
        let noise = self.numbers.maybe(noise, 0.0..=*range.end(), "noise")?;
        Ok(match (get(factor, "factor")?, get(offset, "offset")?, get(value, "value")?, noise) {
            (Some(factor), None, None, None) => Change::Scale(factor),
            (None, Some(offset), None, None) => Change::Add(offset),
            (None, None, Some(value), None) => Change::Replace(value),
            (None, mean, None, Some(deviation)) => {
                Change::Noise { mean: mean.unwrap_or_default(), deviation }
            }
            _ => bail!(
                "give one of `factor`, `offset`, `value` and `noise`, or `offset` with `noise`"
            ),
        })
    }

    fn outage(
        &self,
        sensor: SensorKind,
        instance: Option<&Number>,
        outage: Outage,
    ) -> Result<Fault, InputError> {
        let most = SensorCounts::MOST.of(sensor);
        let instance =
            instance.map(|it| self.numbers.count(it, 1..=most, "instance")).transpose()?;
        let count = self.counts.of(sensor);
        if let Some(instance) = instance.filter(|&instance| instance > count) {
            bail!(
                "there is no {sensor} {instance}; the case has {count}, and `sensors` gives it more"
            );
        }
        Ok(Fault::Outage(sensor, instance, outage))
    }

    fn error(
        &self,
        sensor: SensorKind,
        axis: Option<Axis>,
        change: Change,
    ) -> Result<SensorFault, InputError> {
        let is_in_degrees =
            sensor == SensorKind::Gps && axis.is_some_and(|it| Axis::GLOBE.contains(&it));
        let known = if is_in_degrees { &Axis::GLOBE } else { Axis::of(sensor) };
        let mut distortion = match (self.sensors.get(&sensor), is_in_degrees) {
            (Some(SensorFault::Distorted(old)), false)
            | (Some(SensorFault::Displaced(old)), true) => old.clone(),
            _ => Distortion::default(),
        };
        match axis.map(|axis| (axis, known.iter().position(|&it| it == axis))) {
            None => distortion = Distortion(vec![change; known.len().max(1)]),
            Some((_, Some(index))) => distortion.set(index, change),
            Some(_) if known.is_empty() => bail!("the {sensor} has no axes; leave out `axis`"),
            Some((axis, None)) => bail!("the {sensor} has the axes {known:?}, and not {axis:?}"),
        }
        Ok(if is_in_degrees {
            SensorFault::Displaced(distortion)
        } else {
            SensorFault::Distorted(distortion)
        })
    }
}
