//! What the sensors make of the truth.

use std::collections::BTreeMap;

use glam::DVec3;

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

#[derive(Clone, Debug)]
pub struct Sensors {
    noise: Noise,
    pub faults: BTreeMap<SensorKind, SensorFault>,
    pub fix: u8,
    pub satellites: u8,
}

/// The samples of one step, in body axes and SI units.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Readings {
    pub acceleration: DVec3,
    pub rates: DVec3,
    pub air: Option<AirData>,
    pub gps: Option<GpsFix>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AirData {
    pub field_gauss: DVec3,
    pub pressure: f64,
    pub celsius: f64,
    pub dynamic_pressure: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GpsFix {
    pub position: Geodetic,
    /// North, east and down.
    pub velocity: DVec3,
    pub fix: u8,
    pub satellites: u8,
}

impl Sensors {
    pub(super) fn new(noise: Noise) -> Self {
        Self { noise, faults: BTreeMap::new(), fix: 3, satellites: 10 }
    }

    pub fn sample(
        &self,
        step: u64,
        truth: &Truth,
        airflow: DVec3,
        random: &mut Random,
    ) -> Readings {
        let noise = &self.noise;
        let force = self.measure(
            SensorKind::Accelerometer,
            truth.specific_force,
            noise.accelerometer,
            random,
        );
        let rates = self.measure(SensorKind::Gyroscope, truth.rates, noise.gyroscope, random);
        let clipped = |value: DVec3, range: f64| value.map(|axis| axis.clamp(-range, range));
        Readings {
            acceleration: clipped(force, ACCELEROMETER_RANGE),
            rates: clipped(rates, GYROSCOPE_RANGE),
            air: step.is_multiple_of(SLOW_SENSORS).then(|| self.air(truth, airflow, random)),
            gps: step.is_multiple_of(GPS).then(|| self.gps(truth, random)),
        }
    }

    fn air(&self, truth: &Truth, airflow: DVec3, random: &mut Random) -> AirData {
        let noise = &self.noise;
        let field = truth.attitude.inverse() * MAGNETIC_FIELD;
        let height =
            self.measure(SensorKind::Barometer, DVec3::X * truth.height(), noise.barometer, random);
        let (pressure, celsius) = world::atmosphere(height.x);
        let ram = 0.5 * AIR_DENSITY * airflow.x.max(0.0).powi(2);
        AirData {
            field_gauss: self.measure(SensorKind::Magnetometer, field, noise.magnetometer, random),
            pressure,
            celsius,
            dynamic_pressure: ram + noise.airspeed * random.gaussian(),
        }
    }

    fn gps(&self, truth: &Truth, random: &mut Random) -> GpsFix {
        let position = self.measure(SensorKind::Gps, truth.position, self.noise.gps, random);
        // Velocity comes from the Doppler shift, so a distorted position leaves it alone.
        let blur = self.noise.gps * self.noise_factor(SensorKind::Gps) / 3.0;
        GpsFix {
            position: Geodetic::of(position),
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
        let Some(SensorFault::Distorted(distortion)) = self.faults.get(&sensor) else {
            return noisy;
        };
        let mut axis = |index, value| distortion.apply(index, value, || random.gaussian());
        DVec3::new(axis(0, noisy.x), axis(1, noisy.y), axis(2, noisy.z))
    }

    fn noise_factor(&self, sensor: SensorKind) -> f64 {
        match self.faults.get(&sensor) {
            Some(SensorFault::Noisier(factor)) => *factor,
            _ => 1.0,
        }
    }
}
