//! The trace file, which docs/trace-format.md describes: its writer and its reader.

pub(crate) mod destination;
pub(crate) mod json;
pub(crate) mod lanes;
#[cfg(feature = "report")]
pub(crate) mod read;
pub(crate) mod write;

/// Raised only for a change that would make an older reader give wrong results.
const FORMAT_VERSION: u64 = 1;
