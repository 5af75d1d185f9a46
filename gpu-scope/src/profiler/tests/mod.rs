//! The profiler on a scripted device, for faults that no driver can be made to show.

mod clock;
mod faults;
mod model;
mod scripted;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}
