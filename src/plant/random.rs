//! The plant's one source of chance.

use glam::DVec3;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

/// A named algorithm, so that a seed means the same on every machine and in every release.
#[derive(Clone, Debug)]
pub struct Random(Xoshiro256PlusPlus);

impl Random {
    /// Each `stream` of a seed gives its own draws.
    pub fn new(seed: u64, stream: u64) -> Self {
        let base = Xoshiro256PlusPlus::seed_from_u64(seed).random::<u64>();
        Self(Xoshiro256PlusPlus::seed_from_u64(base.wrapping_add(stream)))
    }

    /// From 0 up to 1.
    pub fn uniform(&mut self) -> f64 {
        self.0.random()
    }

    pub fn gaussian(&mut self) -> f64 {
        self.0.sample(StandardNormal)
    }

    pub fn gaussians(&mut self) -> DVec3 {
        DVec3::new(self.gaussian(), self.gaussian(), self.gaussian())
    }
}
