//! What the sensors make of the truth.

use std::collections::BTreeMap;

use glam::DVec3;
use serde::{Deserialize, Serialize};

use super::outage::Outages;
use super::random::Random;
use super::vehicle::Noise;
use super::world::{self, AIR_DENSITY, GRAVITY, Geodetic, MAGNETIC_FIELD};
use super::{SensorFault, SensorKind, Truth};

/// Steps between samples: 50 Hz and 10 Hz.
const SLOW_SENSORS: u64 = 5;
const GPS: u64 = 25;
/// PX4 packs both into 16 bits, and a value at the very end wraps (`SimulatorMavlink.cpp`).
const ACCELEROMETER_RANGE: f64 = 15.99 * GRAVITY;
const GYROSCOPE_RANGE: f64 = 1999_f64.to_radians();

pub(super) const HEALTHY_FIX: u8 = 3;
pub(super) const HEALTHY_SATELLITES: u8 = 10;

#[derive(Clone, Debug)]
pub struct Sensors {
    noise: Noise,
    has_pitot: bool,
    pub counts: SensorCounts,
    pub faults: BTreeMap<SensorKind, SensorFault>,
    pub outages: Outages,
    pub fix: u8,
    pub satellites: u8,
}

/// How many instances a vehicle has of each sensor. An IMU is an accelerometer and a gyroscope.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SensorCounts {
    pub imu: u8,
    pub magnetometer: u8,
    pub barometer: u8,
    pub gps: u8,
}

/// What one instance of each sensor gives in one step, in body axes and SI units.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Readings {
    pub acceleration: Option<DVec3>,
    pub rates: Option<DVec3>,
    pub field_gauss: Option<DVec3>,
    /// The pressure, and the temperature in °C.
    pub atmosphere: Option<(f64, f64)>,
    pub dynamic_pressure: Option<f64>,
    pub gps: Option<GpsFix>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GpsFix {
    pub position: Geodetic,
    /// North, east and down.
    pub velocity: DVec3,
    pub fix: u8,
    pub satellites: u8,
}

impl Default for SensorCounts {
    fn default() -> Self {
        Self { imu: 1, magnetometer: 1, barometer: 1, gps: 1 }
    }
}

impl SensorCounts {
    /// What PX4 takes from a simulator (`SimulatorMavlink.hpp`), and can choose between.
    pub const MOST: Self = Self { imu: 3, magnetometer: 2, barometer: 2, gps: 2 };

    pub fn of(self, sensor: SensorKind) -> u8 {
        match sensor {
            SensorKind::Accelerometer | SensorKind::Gyroscope => self.imu,
            SensorKind::Magnetometer => self.magnetometer,
            SensorKind::Barometer => self.barometer,
            SensorKind::Gps => self.gps,
            SensorKind::Airspeed => 1,
        }
    }
}

impl Readings {
    pub fn has(&self, sensor: SensorKind) -> bool {
        match sensor {
            SensorKind::Accelerometer => self.acceleration.is_some(),
            SensorKind::Gyroscope => self.rates.is_some(),
            SensorKind::Magnetometer => self.field_gauss.is_some(),
            SensorKind::Barometer => self.atmosphere.is_some(),
            SensorKind::Gps => self.gps.is_some(),
            SensorKind::Airspeed => self.dynamic_pressure.is_some(),
        }
    }

    pub fn take_from(&mut self, other: &Self, sensor: SensorKind) {
        match sensor {
            SensorKind::Accelerometer => self.acceleration = other.acceleration,
            SensorKind::Gyroscope => self.rates = other.rates,
            SensorKind::Magnetometer => self.field_gauss = other.field_gauss,
            SensorKind::Barometer => self.atmosphere = other.atmosphere,
            SensorKind::Gps => self.gps = other.gps,
            SensorKind::Airspeed => self.dynamic_pressure = other.dynamic_pressure,
        }
    }
}

impl Sensors {
    pub(super) fn new(noise: Noise, has_pitot: bool) -> Self {
        Self {
            noise,
            has_pitot,
            counts: SensorCounts::default(),
            faults: BTreeMap::new(),
            outages: Outages::default(),
            fix: HEALTHY_FIX,
            satellites: HEALTHY_SATELLITES,
        }
    }

    /// The readings of each instance, the first one first.
    pub fn sample(
        &mut self,
        step: u64,
        truth: &Truth,
        airflow: DVec3,
        random: &mut Random,
    ) -> Vec<Readings> {
        let SensorCounts { imu, magnetometer, barometer, gps } = self.counts;
        let instances = 1..=imu.max(magnetometer).max(barometer).max(gps);
        let read = |instance| {
            let mut readings = self.read(step, instance, truth, airflow, random);
            self.outages.apply(step, instance, &mut readings);
            readings
        };
        instances.map(read).collect()
    }

    fn read(
        &self,
        step: u64,
        instance: u8,
        truth: &Truth,
        airflow: DVec3,
        random: &mut Random,
    ) -> Readings {
        use SensorKind::{Accelerometer, Airspeed, Barometer, Gps, Gyroscope, Magnetometer};

        let noise = &self.noise;
        let is_due =
            |sensor, period| instance <= self.counts.of(sensor) && step.is_multiple_of(period);
        let mut measure = |sensor, period, ideal, deviation| {
            is_due(sensor, period).then(|| self.measure(sensor, ideal, deviation, random))
        };
        let clipped = |range: f64| move |value: DVec3| value.map(|axis| axis.clamp(-range, range));
        let field = truth.attitude.inverse() * MAGNETIC_FIELD;
        Readings {
            acceleration: measure(Accelerometer, 1, truth.specific_force, noise.accelerometer)
                .map(clipped(ACCELEROMETER_RANGE)),
            rates: measure(Gyroscope, 1, truth.rates, noise.gyroscope)
                .map(clipped(GYROSCOPE_RANGE)),
            atmosphere: measure(
                Barometer,
                SLOW_SENSORS,
                DVec3::X * truth.height(),
                noise.barometer,
            )
            .map(|height| world::atmosphere(height.x)),
            field_gauss: measure(Magnetometer, SLOW_SENSORS, field, noise.magnetometer),
            // Drawn even without a pitot, so that a seed gives every vehicle the same noise.
            dynamic_pressure: is_due(Airspeed, SLOW_SENSORS)
                .then(|| self.pitot(airflow.x.max(0.0), random))
                .filter(|_| self.has_pitot),
            gps: is_due(Gps, GPS).then(|| self.gps(truth, random)),
        }
    }

    fn pitot(&self, speed: f64, random: &mut Random) -> f64 {
        let speed = self.distorted(SensorKind::Airspeed, DVec3::X * speed, random).x;
        let deviation = self.noise.airspeed * self.noise_factor(SensorKind::Airspeed);
        0.5 * AIR_DENSITY * speed * speed.abs() + deviation * random.gaussian()
    }

    fn gps(&self, truth: &Truth, random: &mut Random) -> GpsFix {
        let position = self.measure(SensorKind::Gps, truth.position, self.noise.gps, random);
        // Velocity comes from the Doppler shift, so a distorted position leaves it alone.
        let blur = self.noise.gps * self.noise_factor(SensorKind::Gps) / 3.0;
        let mut position = Geodetic::of(position);
        if let Some(SensorFault::Displaced(distortion)) = self.faults.get(&SensorKind::Gps) {
            let Geodetic { latitude, longitude, altitude } = &mut position;
            for (index, value) in [latitude, longitude, altitude].into_iter().enumerate() {
                *value = distortion.apply(index, *value, || random.gaussian());
            }
        }
        GpsFix {
            position,
            velocity: truth.velocity + blur * random.gaussians(),
            // No receiver has a fix from fewer than four satellites.
            fix: if self.satellites < 4 { self.fix.min(1) } else { self.fix },
            satellites: self.satellites,
        }
    }

    fn measure(
        &self,
        sensor: SensorKind,
        ideal: DVec3,
        deviation: f64,
        random: &mut Random,
    ) -> DVec3 {
        let noisy = ideal + deviation * self.noise_factor(sensor) * random.gaussians();
        self.distorted(sensor, noisy, random)
    }

    fn distorted(&self, sensor: SensorKind, sound: DVec3, random: &mut Random) -> DVec3 {
        let Some(SensorFault::Distorted(distortion)) = self.faults.get(&sensor) else {
            return sound;
        };
        let mut axis = |index, value| distortion.apply(index, value, || random.gaussian());
        DVec3::new(axis(0, sound.x), axis(1, sound.y), axis(2, sound.z))
    }

    fn noise_factor(&self, sensor: SensorKind) -> f64 {
        match self.faults.get(&sensor) {
            Some(SensorFault::Noisier(factor)) => *factor,
            _ => 1.0,
        }
    }
}
