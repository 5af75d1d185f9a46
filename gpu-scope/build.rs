//! Names the combinations of features and targets that the source asks about.

use std::env;

fn main() {
    let has_wgpu = env::vars_os()
        .filter_map(|(name, _)| {
            name.to_str()?
                .strip_prefix("CARGO_FEATURE_WGPU_")?
                .parse::<u32>()
                .ok()
        })
        .any(|_| true);
    let os = env::var("CARGO_CFG_TARGET_OS").unwrap_or_default();
    let is_wasm = env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch.starts_with("wasm"));
    let has_ash = env::var_os("CARGO_FEATURE_ASH").is_some() && !is_wasm;
    // The systems on which Vulkan is native. Whether wgpu has that back end is the program's choice.
    let wgpu_vulkan = has_wgpu && ["windows", "linux", "android"].contains(&os.as_str());

    for (name, is_set) in [
        ("has_wgpu", has_wgpu),
        ("has_ash", has_ash),
        ("wgpu_vulkan", wgpu_vulkan),
    ] {
        println!("cargo::rustc-check-cfg=cfg({name})");
        if is_set {
            println!("cargo::rustc-cfg={name}");
        }
    }
    println!("cargo::rerun-if-changed=build.rs");
}
