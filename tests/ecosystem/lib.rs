//! gpu-scope among its neighbours: wgpu's versions, wgpu-profiler, the browser and Cargo.

#[cfg(all(test, unix))]
mod browser;
#[cfg(test)]
mod captures;
#[cfg(test)]
mod engine;
#[cfg(test)]
mod lockfile;
#[cfg(test)]
mod puffin_sink;
#[cfg(test)]
mod versions;
#[cfg(all(test, target_os = "linux"))]
mod window;

/// The code in the manual compiles.
#[cfg(doctest)]
mod manual {
    #[cfg(feature = "puffin-bridge")]
    #[doc = include_str!("../../docs/wgpu-profiler.md")]
    struct WgpuProfiler;

    #[doc = include_str!("../../docs/browser.md")]
    struct Browser;

    #[doc = include_str!("../../docs/scopes.md")]
    struct Scopes;
}
