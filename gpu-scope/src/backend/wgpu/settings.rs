//! The settings of wgpu's Vulkan instance, which a second view of it has to be given again.
//!
//! wgpu-hal gives them away only by printing them, and before version 30 not at all.

use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Swapchain {
    Native,
    DxgiFromHwnd,
    DxgiFromVisual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Settings {
    /// Below 30, wgpu waits for a swapchain's images without a timeout.
    pub android_sdk: u32,
    /// Percentages of the memory budget.
    pub for_resource_creation: Option<u8>,
    pub for_device_loss: Option<u8>,
    pub discards_labels: bool,
    /// The instance has `STRICT_WEBGPU_COMPLIANCE`.
    pub is_strict: bool,
    /// A surface of a DXGI kind panics on a device whose instance is not of that kind.
    pub swapchain: Swapchain,
}

impl Settings {
    pub fn of(printed: &str) -> Self {
        Self::parse(printed, system_android_sdk())
    }

    fn parse(printed: &str, system_android_sdk: u32) -> Self {
        Self {
            android_sdk: number(printed, "android_sdk_version: ").unwrap_or(system_android_sdk),
            for_resource_creation: number(printed, "for_resource_creation: Some("),
            for_device_loss: number(printed, "for_device_loss: Some("),
            discards_labels: printed.contains("DISCARD_HAL_LABELS"),
            is_strict: printed.contains("STRICT_WEBGPU_COMPLIANCE"),
            swapchain: match word(printed, "swapchain_kind: ") {
                Some("DxgiFromHwnd") => Swapchain::DxgiFromHwnd,
                Some("DxgiFromVisual") => Swapchain::DxgiFromVisual,
                _ => Swapchain::Native,
            },
        }
    }
}

fn word<'a>(printed: &'a str, after: &str) -> Option<&'a str> {
    let rest = printed.split_once(after)?.1;
    rest.split(|c: char| !c.is_ascii_alphanumeric()).next()
}

fn number<T: FromStr>(printed: &str, after: &str) -> Option<T> {
    word(printed, after)?.parse().ok()
}

/// From the property that wgpu reads.
#[cfg(target_os = "android")]
#[allow(unsafe_code)]
fn system_android_sdk() -> u32 {
    use std::ffi::{CStr, c_char, c_int};

    const PROP_VALUE_MAX: usize = 92;
    unsafe extern "C" {
        fn __system_property_get(name: *const c_char, value: *mut c_char) -> c_int;
    }
    let mut value = [0_u8; PROP_VALUE_MAX];
    // SAFETY: Android's C library writes at most that many bytes, the NUL included.
    unsafe { __system_property_get(c"ro.build.version.sdk".as_ptr(), value.as_mut_ptr().cast()) };
    let text = CStr::from_bytes_until_nul(&value).unwrap_or_default();
    text.to_string_lossy().parse().unwrap_or(0)
}

#[cfg(not(target_os = "android"))]
fn system_android_sdk() -> u32 {
    0
}

#[test]
fn settings_come_from_the_printed_instance_or_else_from_the_system() {
    let printed = "InstanceShared { extensions: [\"VK_KHR_surface\"], \
        flags: InstanceFlags(DEBUG | DISCARD_HAL_LABELS | STRICT_WEBGPU_COMPLIANCE), \
        memory_budget_thresholds: MemoryBudgetThresholds { for_resource_creation: Some(95), \
        for_device_loss: None }, has_nv_optimus: false, android_sdk_version: 10000, \
        instance_api_version: 4206592, swapchain_kind: DxgiFromVisual, .. }";
    let expected = Settings {
        android_sdk: 10000,
        for_resource_creation: Some(95),
        for_device_loss: None,
        discards_labels: true,
        is_strict: true,
        swapchain: Swapchain::DxgiFromVisual,
    };
    assert_eq!(Settings::parse(printed, 34), expected);
    let kind = |name| Settings::parse(&printed.replace("DxgiFromVisual", name), 0).swapchain;
    assert_eq!(kind("DxgiFromHwnd"), Swapchain::DxgiFromHwnd);
    assert_eq!(kind("Native"), Swapchain::Native);

    let silent = Settings::parse("", 34);
    assert_eq!(silent.android_sdk, 34);
    assert_eq!(silent.swapchain, Swapchain::Native);
}
