//! Coloured, nested GPU debug labels and timestamps for wgpu and ash.
#![deny(unsafe_code)]

mod color;
pub mod report;
pub mod sink;
pub mod trace;

pub use color::{Color, ParseColorError};
pub use report::Summary;
pub use sink::Sink;
pub use trace::{Timing, Trace};
