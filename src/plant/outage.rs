//! Sensors that are off, stuck or late.

use std::collections::{BTreeMap, VecDeque};

use super::{Outage, Readings, STEP_SECONDS, SensorKind};

/// By sensor and instance, which counts from 1.
#[derive(Clone, Debug, Default)]
pub struct Outages(BTreeMap<(SensorKind, u8), Held>);

#[derive(Clone, Debug)]
struct Held {
    outage: Outage,
    /// Samples with their steps, the oldest first.
    samples: VecDeque<(u64, Readings)>,
}

impl Outages {
    pub fn set(&mut self, sensor: SensorKind, instance: u8, outage: Outage) {
        self.0.insert((sensor, instance), Held { outage, samples: VecDeque::new() });
    }

    pub fn is_off(&self, sensor: SensorKind, instance: u8) -> bool {
        self.0.get(&(sensor, instance)).is_some_and(|held| held.outage == Outage::Off)
    }

    /// Turns what an instance measured into what the autopilot gets of it.
    pub fn apply(&mut self, step: u64, instance: u8, readings: &mut Readings) {
        for (&(sensor, its), held) in &mut self.0 {
            if its == instance && readings.has(sensor) {
                let passed = held.pass(step, *readings);
                readings.take_from(&passed, sensor);
            }
        }
    }
}

impl Held {
    fn pass(&mut self, step: u64, fresh: Readings) -> Readings {
        match self.outage {
            Outage::None => return fresh,
            Outage::Off => {}
            Outage::Stuck if !self.samples.is_empty() => {}
            Outage::Stuck => self.samples.push_back((step, fresh)),
            // It repeats its first sample until the delay has built up.
            Outage::Late { seconds } => {
                self.samples.push_back((step, fresh));
                let delay = (seconds / STEP_SECONDS).round() as u64;
                while self.samples.get(1).is_some_and(|(taken, _)| taken + delay <= step) {
                    self.samples.pop_front();
                }
            }
        }
        self.samples.front().map(|(_, sample)| *sample).unwrap_or_default()
    }
}
