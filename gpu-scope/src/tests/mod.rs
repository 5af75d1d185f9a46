//! The core on a scripted device: random programs, and faults that no driver can be made to show.

mod fast_path;
mod faults;
mod model;
mod scripted;

use proptest::test_runner::{Config, RngSeed};

pub(crate) fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}
