//! Vehicle physics, sensors and faults, with no I/O.

mod actuators;
mod battery;
mod body;
mod camera;
mod fault;
mod multirotor;
mod outage;
mod payload;
mod random;
mod sensors;
#[cfg(test)]
pub mod tests;
mod vehicle;
mod vtol;
mod wind;
mod wing;
mod words;
pub mod world;

use glam::DVec3;

pub use self::actuators::MAX_MOTORS;
use self::actuators::{Actuators, Drive};
use self::battery::Battery;
pub use self::battery::BatteryReading;
pub use self::body::Truth;
pub use self::camera::{Camera, Optics, Picture};
pub use self::fault::{
    BatteryFault, CameraFault, Change, Distortion, Fault, LoadFault, Outage, SensorFault,
    SensorKind, WindFault,
};
use self::payload::Payload;
use self::random::Random;
use self::sensors::Sensors;
pub use self::sensors::{GpsFix, Readings, SensorCounts};
use self::vehicle::Airframe;
pub use self::vehicle::{Lift, Vehicle, VehicleKind, each_once};
use self::wind::Wind;

/// PX4 answers every step at this rate and no faster (`IMU_INTEG_RATE` in `px4-rc.simulator`).
pub const STEPS_PER_SECOND: u64 = 250;
pub const STEP_SECONDS: f64 = 1.0 / STEPS_PER_SECOND as f64;

/// The autopilot's outputs: motors from 0 to 1, servos from -1 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Controls {
    pub channels: [f32; 16],
    pub armed: bool,
}

impl Controls {
    fn channel(&self, channel: u8) -> f64 {
        let value = self.channels.get(usize::from(channel)).filter(|value| value.is_finite());
        value.map_or(0.0, |&value| f64::from(value).clamp(-1.0, 1.0))
    }
}

/// A vehicle and its surroundings. The same seed, controls and faults give the same flight.
#[derive(Clone, Debug)]
pub struct Plant {
    vehicle: Vehicle,
    seed: u64,
    random: Random,
    steps: u64,
    injections: u64,
    truth: Truth,
    actuators: Actuators,
    battery: Battery,
    payload: Payload,
    wind: Wind,
    sensors: Sensors,
    optics: Optics,
}

impl Plant {
    /// At rest on the ground, facing north.
    pub fn new(vehicle: Vehicle, seed: u64) -> Self {
        Self {
            seed,
            random: Random::new(seed, 0),
            steps: 0,
            injections: 0,
            truth: Truth::at_rest(),
            actuators: Actuators::default(),
            battery: Battery::new(vehicle.battery),
            payload: Payload::default(),
            wind: Wind::default(),
            sensors: Sensors::new(vehicle.noise, vehicle.kind() != VehicleKind::Multirotor),
            optics: Optics::default(),
            vehicle,
        }
    }

    #[must_use]
    pub fn with_sensors(mut self, counts: SensorCounts) -> Self {
        self.sensors.counts = counts;
        self
    }

    pub fn vehicle(&self) -> &Vehicle {
        &self.vehicle
    }

    pub fn steps(&self) -> u64 {
        self.steps
    }

    pub fn truth(&self) -> &Truth {
        &self.truth
    }

    pub fn battery(&self) -> BatteryReading {
        self.battery.reading()
    }

    pub fn optics(&self) -> Optics {
        self.optics
    }

    /// Each motor's true share of its full speed.
    pub fn motor_speeds(&self) -> impl Iterator<Item = f64> {
        self.actuators.motors.into_iter().take(self.vehicle.motors())
    }

    /// Whether motor `index` cannot turn at any command.
    pub fn is_motor_dead(&self, index: usize) -> bool {
        self.actuators.is_dead(index) || self.battery.supply() <= 0.0
    }

    /// Whether each instance of `sensor` is off.
    pub fn off(&self, sensor: SensorKind) -> impl Iterator<Item = bool> {
        (1..=self.sensors.counts.of(sensor)).map(move |it| self.sensors.outages.is_off(sensor, it))
    }

    /// What keeps a fault that is in force from having any effect.
    pub fn masks(&self, fault: &Fault) -> Option<&'static str> {
        let outage = |sensor| self.off(sensor).all(|off| off).then_some("the sensor being off");
        match fault {
            Fault::Wind(wind) => self.wind.masks(*wind),
            Fault::Load(load) => self.payload.masks(*load),
            Fault::Motors(_) | Fault::Propellers(_) | Fault::Servos(_)
                if self.battery.supply() <= 0.0 =>
            {
                Some("the loss of power")
            }
            Fault::Propellers(distortion) => {
                distortion.changed().all(|it| self.is_motor_dead(it)).then_some("the dead motor")
            }
            Fault::Sensor(sensor, _) => outage(*sensor),
            Fault::GpsFix(_) | Fault::GpsSatellites(_) => outage(SensorKind::Gps),
            _ => None,
        }
    }

    pub fn inject(&mut self, fault: &Fault) {
        // So that a fault's noise does not depend on how long the autopilot took to boot.
        self.injections += 1;
        self.random = Random::new(self.seed, self.injections);
        match fault.clone() {
            Fault::Motors(distortion) => self.actuators.motor_fault = distortion,
            Fault::Propellers(distortion) => self.actuators.propeller_fault = distortion,
            Fault::Servos(distortion) => self.actuators.servo_fault = distortion,
            Fault::Battery(fault) => self.battery.inject(fault),
            Fault::Load(fault) => self.payload.inject(fault),
            Fault::Wind(fault) => self.wind.inject(fault),
            Fault::Sensor(sensor, fault) => drop(self.sensors.faults.insert(sensor, fault)),
            Fault::Outage(sensor, only, outage) => {
                let all = 1..=self.sensors.counts.of(sensor);
                for instance in all.filter(|&it| only.is_none_or(|only| only == it)) {
                    self.sensors.outages.set(sensor, instance, outage);
                }
            }
            Fault::GpsFix(fix) => self.sensors.fix = fix,
            Fault::GpsSatellites(count) => self.sensors.satellites = count,
            Fault::Camera(fault) => self.optics.inject(fault),
        }
    }

    /// Moves on by one step, and gives what each instance of the sensors then reads.
    pub fn step(&mut self, controls: &Controls) -> Vec<Readings> {
        let Self { vehicle, truth, random, .. } = self;
        if controls.armed {
            self.battery.drain();
        }
        let air = self.wind.advance(truth.height(), random);
        let airflow = truth.attitude.inverse() * (truth.velocity - air);
        let supply = self.battery.supply();
        let mut drive = Drive { actuators: &mut self.actuators, controls, supply, random };
        let mut loads = match &vehicle.airframe {
            Airframe::Multirotor(multirotor) => multirotor.loads(&mut drive, airflow),
            Airframe::Wing(wing) => wing.loads(&mut drive, 0, airflow, truth.rates),
            Airframe::Vtol(vtol) => vtol.loads(&mut drive, airflow, truth.rates),
        };
        let (mass_share, centre) = self.payload.advance();
        loads.torque -= (centre * vehicle.arm).cross(loads.force);
        truth.advance(&loads, mass_share * vehicle.mass, DVec3::from(vehicle.inertia));
        self.steps += 1;
        self.sensors.sample(self.steps, truth, airflow, random)
    }
}
