//! wgpu, in every supported version.
//!
//! The source in `each/` is mounted once per version. It asks for the version only in
//! `each/compat.rs`, through `since!`.
#![allow(clippy::duplicate_mod)]

pub(crate) mod api;
#[cfg(has_wgpu)]
mod budget;
#[cfg(wgpu_vulkan)]
#[allow(unsafe_code)]
mod hook;
#[cfg(has_wgpu)]
mod marker;
#[cfg(wgpu_vulkan)]
#[allow(unsafe_code)]
mod mesa;
#[cfg(has_wgpu)]
mod seen;
#[cfg(wgpu_vulkan)]
mod settings;
#[cfg(has_wgpu)]
mod tag;
#[cfg(feature = "wgpu-profiler")]
pub(crate) mod wgpu_profiler;

/// Defines `wgpu`, `VERSION` and `since!(N { new } else { old })`, given the versions whose changes
/// this one has.
#[cfg(has_wgpu)]
macro_rules! version {
    ($version:literal is $wgpu:ident, with the changes of [$($changed:tt)*] $d:tt) => {
        use ::$wgpu as wgpu;

        const VERSION: u32 = $version;

        macro_rules! since {
            $(($changed { $d($d new:tt)* } else { $d($d old:tt)* }) => {{ $d($d new)* }};)*
            ($d later:tt { $d($d new:tt)* } else { $d($d old:tt)* }) => {{ $d($d old)* }};
        }
    };
}

#[cfg(feature = "wgpu-27")]
#[path = "."]
mod v27 {
    version!(27 is wgpu_27, with the changes of [] $);
    mod each;
}

#[cfg(feature = "wgpu-28")]
#[path = "."]
mod v28 {
    version!(28 is wgpu_28, with the changes of [28] $);
    mod each;
}

#[cfg(feature = "wgpu-29")]
#[path = "."]
mod v29 {
    version!(29 is wgpu_29, with the changes of [28 29] $);
    mod each;
}

#[cfg(feature = "wgpu-30")]
#[path = "."]
mod v30 {
    version!(30 is wgpu_30, with the changes of [28 29 30] $);
    pub(super) mod each;
}

#[cfg(feature = "wgpu-31")]
#[path = "."]
mod v31 {
    version!(31 is wgpu_31, with the changes of [28 29 30 31] $);
    mod each;
}
