//! wgpu's Vulkan types if the program has switched that back end on, and stand-ins if it has not.
//!
//! Switching it on from here could change which adapter the program gets, and no `cfg` tells the
//! features of a dependency. Name resolution does: a glob import in an inner block hides an outer
//! block's names with those that it has.
#![allow(dead_code, unused_imports, reason = "either side is unused")]

use std::ffi::CStr;

use ash::vk;
use wgpu::hal::{Api, ExposedAdapter, api::Noop};
pub use wgpu::hal::{OpenDevice, noop::Context as StandIn};

use super::wgpu;

pub type Vulkan = <() as Found>::Api;
pub type Adapter = <Vulkan as Api>::Adapter;
pub type Instance = <Vulkan as Api>::Instance;
pub type InstanceShared = <() as Found>::InstanceShared;
pub type CreateDeviceCallback<'this> = <() as Found>::Callback<'this>;
pub type DropCallback = Box<dyn FnOnce() + Send + Sync>;

/// While this is false, no `Vulkan` object may be asked for.
pub const HAS_VULKAN: bool = matches!(Vulkan::VARIANT, wgpu::Backend::Vulkan);

pub trait Found {
    type Api;
    type InstanceShared;
    type Callback<'this>: ?Sized;
}

const _: () = {
    use self::stand_ins as vulkan;
    use Noop as Vulkan;

    const _: () = {
        use wgpu::hal::{api::*, *};

        impl Found for () {
            type Api = Vulkan;
            type InstanceShared = vulkan::InstanceShared;
            type Callback<'this> = vulkan::CreateDeviceCallback<'this>;
        }
    };
};

pub mod stand_ins {
    pub use super::StandIn as InstanceShared;
    use super::{CStr, vk};

    pub type CreateDeviceCallback<'this> = dyn FnOnce(CreateDeviceArgs<'_>) + 'this;

    pub struct CreateDeviceArgs<'a> {
        pub extensions: &'a mut Vec<&'static CStr>,
        pub create_info: &'a mut vk::DeviceCreateInfo<'a>,
    }
}

/// Gives the stand-in methods that are never called, as a trait of this name.
macro_rules! absent {
    ($trait:ident: $($([$unsafe:tt])? fn $name:ident $parameters:tt -> $result:ty;)*) => {
        #[allow(dead_code, clippy::too_many_arguments, clippy::missing_safety_doc)]
        pub trait $trait {
            $($($unsafe)? fn $name $parameters -> $result {
                unreachable!("wgpu has no Vulkan back end")
            })*
        }

        impl $trait for hal::StandIn {}
    };
}
pub(super) use absent;

use super::hal;

absent! { Absent:
    fn shared_instance(&self) -> &StandIn;
    fn entry(&self) -> &ash::Entry;
    fn raw_instance(&self) -> &ash::Instance;
    fn instance_api_version(&self) -> u32;
    fn extensions(&self) -> &[&'static CStr];
    fn expose_adapter(&self, _: vk::PhysicalDevice) -> Option<ExposedAdapter<Noop>>;
    fn raw_physical_device(&self) -> vk::PhysicalDevice;
    fn physical_device_capabilities(&self) -> &StandIn;
    fn supports_extension(&self, _: &CStr) -> bool;
    fn raw_device(&self) -> &ash::Device;
    fn queue_family_index(&self) -> u32;
    fn enabled_device_extensions(&self) -> &[&'static CStr];
}
