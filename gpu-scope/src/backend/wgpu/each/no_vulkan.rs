//! Stands in for `vulkan.rs` and `hooked.rs` on systems where wgpu has no native Vulkan.

use std::sync::Arc;

use super::{device::Description, wgpu};
use crate::{
    Timing,
    backend::wgpu::marker::Stamp,
    gpu::{ClockSample, Queries, QueryKind, Values},
};

pub fn open_hooked(
    _: &wgpu::Adapter,
    _: &wgpu::DeviceDescriptor<'_>,
) -> Option<(wgpu::Device, wgpu::Queue)> {
    None
}

pub fn describe(_: &wgpu::Device, _: &mut Description) {}

pub enum LentPools {}

impl LentPools {
    pub fn stamp(&self, _: QueryKind, _slot: u32) -> Stamp {
        match *self {}
    }
}

pub enum Hooked {}

impl Hooked {
    pub fn new(_: &wgpu::Device, _max_sets: u32) -> Option<Self> {
        None
    }

    pub fn pools(&self) -> Option<&Arc<LentPools>> {
        match *self {}
    }

    pub fn can_reset(&self) -> bool {
        match *self {}
    }

    pub fn can_calibrate(&self) -> bool {
        match *self {}
    }

    pub fn is_left_alone(&self) -> bool {
        match *self {}
    }

    pub fn is_idle(&self) -> Option<bool> {
        match *self {}
    }

    pub fn add_pool(&self, _: QueryKind, _index: u32) -> Result<(), Timing> {
        match *self {}
    }

    pub fn reset(&self, _: &Queries) {}

    pub fn read(&self, _: &[Queries]) -> Values {
        match *self {}
    }

    pub fn calibrate(&self, _valid_bits: u32) -> Option<ClockSample> {
        match *self {}
    }
}
