//! Stands in for `vulkan.rs` on systems where wgpu has no native Vulkan.

use std::sync::Arc;

use super::{device::Description, wgpu};
use crate::{
    Timing,
    gpu::{ClockSample, Queries, QueryKind, Values},
};

pub fn open_hooked(
    _: &wgpu::Adapter,
    _: &wgpu::DeviceDescriptor<'_>,
) -> Option<(wgpu::Device, wgpu::Queue)> {
    None
}

pub fn describe(_: &wgpu::Device, _: &mut Description) {}

pub enum HostQueries {}

impl HostQueries {
    pub fn new(_: &wgpu::Device, _max_sets: u32, _has_labels: bool) -> Option<Self> {
        None
    }

    pub fn can_calibrate(&self) -> bool {
        match *self {}
    }

    pub fn adopt(
        &self,
        _: QueryKind,
        _index: u32,
        _create: impl Sized,
    ) -> Result<wgpu::QuerySet, Timing> {
        match *self {}
    }

    pub fn needed_by_commands(&self) -> Arc<dyn Send + Sync> {
        match *self {}
    }

    pub fn number_of(&self, _slot: u32) -> Option<u32> {
        match *self {}
    }

    pub fn count_pass(&self, _timestamp: u32, _statistics: u32) -> Option<Box<dyn Send + Sync>> {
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
