//! What unit tests share.

pub mod corpus;
mod damage;

pub use self::damage::damaged;

/// Makes a property test try the same cases on every run. `FMUBENCH_FUZZ=CASES` turns it into a
/// long search from a new seed.
pub fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    let fuzz =
        std::env::var("FMUBENCH_FUZZ").ok().map(|cases| (cases.parse().unwrap(), RngSeed::Random));
    let (cases, rng_seed) = fuzz.unwrap_or((256, RngSeed::Fixed(1)));
    // The default allowance for `prop_assume!` is fixed, and would end a long search early.
    let max_global_rejects = cases;
    Config { cases, rng_seed, max_global_rejects, failure_persistence: None, ..Config::default() }
}
