//! What a trace says about the device and the clock that it was taken with.

use std::time::Duration;

/// The adapter and driver that a trace was taken on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The adapter's name. Empty where the API withholds it.
    pub adapter: String,
    /// The driver's name and version.
    pub driver: String,
    /// The API and back end, such as `wgpu 30 (Vulkan)` or `ash`.
    pub api: String,
}

/// How GPU times were placed on the CPU's timeline. Durations do not depend on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ClockInfo {
    /// The method.
    pub method: ClockMethod,
    /// No GPU span is further than this from its true place.
    pub error: Duration,
}

/// A way to relate the GPU's clock to the CPU's, from the finest to the coarsest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum ClockMethod {
    /// The driver sampled the GPU's clock on request.
    Calibrated,
    /// Submitted timestamps were bracketed between two readings of the CPU's clock.
    Bracketed,
}

impl ClockMethod {
    /// The word that stands for this in a trace file.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Calibrated => "calibrated",
            Self::Bracketed => "bracketed",
        }
    }
}

impl ClockInfo {
    /// What holds for two traces together.
    pub(crate) fn worst(a: Option<Self>, b: Option<Self>) -> Option<Self> {
        match (a, b) {
            (Some(a), Some(b)) => Some(Self {
                method: a.method.max(b.method),
                error: a.error.max(b.error),
            }),
            _ => a.or(b),
        }
    }
}
