//! The air's velocity.

use std::f64::consts::TAU;

use glam::{DVec2, DVec3};

use super::random::Random;
use super::{STEP_SECONDS, WindFault};

const LONGEST_GUST_SECONDS: f64 = 4.0;
/// How long each random wind remembers its last value.
const TURBULENCE_SECONDS: f64 = 1.5;
const NOISE_SECONDS: f64 = 0.1;
/// The logarithmic profile of MIL-F-8785C, in metres.
const SHEAR_REFERENCE: f64 = 6.0;
const ROUGHNESS: f64 = 0.046;

/// As in RflySim, one wind acts at a time: constant, else gusts, else turbulence, else shear.
/// Noise adds to any of them.
#[derive(Clone, Debug, Default)]
pub struct Wind {
    constant: DVec3,
    gusts: Gusts,
    turbulence: Eddies,
    /// The turbulence's deviation is the upright one of the Dryden model.
    is_dryden: bool,
    shear: f64,
    noise: Eddies,
}

/// Smooth pulses, each from its own direction.
#[derive(Clone, Debug, Default)]
struct Gusts {
    peak: f64,
    period: f64,
    until_next: f64,
    direction: DVec2,
}

/// Gaussian noise with a memory.
#[derive(Clone, Debug, Default)]
struct Eddies {
    deviation: f64,
    state: DVec3,
}

impl Wind {
    pub fn inject(&mut self, fault: WindFault) {
        match fault {
            WindFault::Constant(air) => self.constant = air,
            WindFault::Gusts { peak, per_minute } => {
                self.gusts = Gusts { peak, period: 60.0 / per_minute, ..Gusts::default() };
            }
            WindFault::Turbulence(deviation) => {
                (self.turbulence.deviation, self.is_dryden) = (deviation, false);
            }
            WindFault::Dryden(wind) => {
                (self.turbulence.deviation, self.is_dryden) = (0.1 * wind, true);
            }
            WindFault::Shear(speed) => self.shear = speed,
            WindFault::Noise(deviation) => self.noise.deviation = deviation,
        }
    }

    /// The wind that blows in place of `fault`.
    pub fn masks(&self, fault: WindFault) -> Option<&'static str> {
        let ahead = match fault {
            WindFault::Constant(_) | WindFault::Noise(_) => 0,
            WindFault::Gusts { .. } => 1,
            WindFault::Turbulence(_) | WindFault::Dryden(_) => 2,
            WindFault::Shear(_) => 3,
        };
        let winds = [
            (self.constant != DVec3::ZERO, "the constant wind"),
            (self.gusts.peak > 0.0, "the gusts"),
            (self.turbulence.deviation > 0.0, "the turbulence"),
        ];
        winds.into_iter().take(ahead).find_map(|(blows, name)| blows.then_some(name))
    }

    pub fn advance(&mut self, height: f64, random: &mut Random) -> DVec3 {
        let wind = if self.constant != DVec3::ZERO {
            self.constant
        } else if self.gusts.peak > 0.0 {
            self.gusts.advance(random).extend(0.0)
        } else if self.turbulence.deviation > 0.0 {
            let level = if self.is_dryden { dryden_level_gain(height) } else { 1.0 };
            self.turbulence.advance(TURBULENCE_SECONDS, random) * DVec3::new(level, level, 1.0)
        } else {
            let profile = (height / ROUGHNESS).max(1.0).ln() / (SHEAR_REFERENCE / ROUGHNESS).ln();
            DVec3::NEG_X * self.shear * profile
        };
        wind + self.noise.advance(NOISE_SECONDS, random)
    }
}

/// How much stronger level turbulence is than upright turbulence, by MIL-F-8785C.
fn dryden_level_gain(height: f64) -> f64 {
    let feet = (height / 0.3048).clamp(10.0, 1000.0);
    (0.177 + 0.000_823 * feet).powf(-0.4)
}

impl Gusts {
    fn advance(&mut self, random: &mut Random) -> DVec2 {
        if self.until_next <= 0.0 {
            self.until_next = self.period;
            self.direction = DVec2::from_angle(TAU * random.uniform());
        }
        let phase = (self.period - self.until_next) / self.period.min(LONGEST_GUST_SECONDS);
        self.until_next -= STEP_SECONDS;
        self.direction * self.peak * (1.0 - (TAU * phase.min(1.0)).cos()) / 2.0
    }
}

impl Eddies {
    fn advance(&mut self, memory_seconds: f64, random: &mut Random) -> DVec3 {
        if self.deviation > 0.0 {
            let kept = (-STEP_SECONDS / memory_seconds).exp();
            self.state = kept * self.state + (1.0 - kept * kept).sqrt() * random.gaussians();
        }
        self.deviation * self.state
    }
}
