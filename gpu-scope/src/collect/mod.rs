//! The collector, which joins scopes, the fates of their runs and their timestamps into traces.

mod by_run;
mod clock;
mod collector;
mod derive;
#[cfg(feature = "wgpu-profiler")]
pub(crate) mod import;
mod outcome;
mod query_read;
mod results;
mod rolling;
mod trace_builder;
mod unfinished;

pub(crate) use collector::Collector;
pub use rolling::PathStats;
