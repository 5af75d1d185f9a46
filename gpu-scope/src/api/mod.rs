//! What programs hold: the profiler, scopes and their guards, and the recorder traits.

mod profiler;
pub(crate) mod recorder;
pub(crate) mod scope;

pub use profiler::{Entered, Profiler};
