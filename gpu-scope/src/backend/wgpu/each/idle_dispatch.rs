//! The least work that a compute pass can have, for drivers that skip an empty one.

use std::{borrow::Cow, sync::OnceLock};

use super::wgpu;

pub struct IdleDispatch {
    is_needed: bool,
    pipeline: OnceLock<Option<wgpu::ComputePipeline>>,
}

impl IdleDispatch {
    pub fn new(is_needed: bool) -> Self {
        Self {
            is_needed,
            pipeline: OnceLock::new(),
        }
    }

    /// The pass stays empty if the program's wgpu cannot read WGSL.
    pub fn add_to(&self, pass: &mut wgpu::ComputePass<'_>, device: &wgpu::Device) {
        if self.is_needed
            && let Some(pipeline) = self.pipeline.get_or_init(|| idle_pipeline(device))
        {
            pass.set_pipeline(pipeline);
            pass.dispatch_workgroups(1, 1, 1);
        }
    }
}

fn idle_pipeline(device: &wgpu::Device) -> Option<wgpu::ComputePipeline> {
    let label = Some("gpu-scope");
    let source = wgsl("@compute @workgroup_size(1) fn idle() {}")?;
    let module = device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source });
    let descriptor = wgpu::ComputePipelineDescriptor {
        label,
        layout: None,
        module: &module,
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    };
    Some(device.create_compute_pipeline(&descriptor))
}

/// wgpu's feature `wgsl` is the program's choice. As in `hal.rs`, a glob import hides the stand-in
/// where the real name exists.
#[allow(dead_code, non_snake_case, unused_imports, reason = "for the stand-in")]
#[allow(clippy::useless_conversion, reason = "for the stand-in")]
fn wgsl(text: &'static str) -> Option<wgpu::ShaderSource<'static>> {
    fn Wgsl(_: Cow<'_, str>) -> Option<wgpu::ShaderSource<'_>> {
        None
    }
    {
        use wgpu::ShaderSource::*;
        Wgsl(Cow::Borrowed(text)).into()
    }
}
