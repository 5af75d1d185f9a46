//! gpu-scope among its neighbours: wgpu's versions, wgpu-profiler and Cargo.

#[cfg(test)]
mod engine;

/// The code in the manual compiles.
#[cfg(doctest)]
mod manual {
    #[cfg(feature = "puffin-bridge")]
    #[doc = include_str!("../../docs/wgpu-profiler.md")]
    struct WgpuProfiler;
}
