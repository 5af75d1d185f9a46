//! The plan's kernels as Vulkan pipelines: the same WGSL, compiled to SPIR-V by naga.

use std::ffi::CString;

use anyhow::Result;
use ash::vk;
use gpu_scope::vulkan::Instrumented;
use naga::{back::spv, valid};

use crate::plan::{self, Kernel};

/// The pipelines come in the order of [`Kernel::ALL`].
pub fn create(vulkan: &Instrumented, layout: vk::PipelineLayout) -> Result<Vec<vk::Pipeline>> {
    let device = vulkan.device();
    let module = naga::front::wgsl::parse_str(&plan::shader_source())?;
    let analysis = valid::Validator::new(valid::ValidationFlags::all(), Default::default())
        .validate(&module)?;

    let create_pipeline = |kernel: Kernel| {
        let entry_point = spv::PipelineOptions {
            shader_stage: naga::ShaderStage::Compute,
            entry_point: kernel.name().into(),
        };
        let options = spv::Options {
            lang_version: (1, 3),
            ..Default::default()
        };
        let spirv = spv::write_vec(&module, &analysis, &options, Some(&entry_point))?;
        let name = CString::new(kernel.name())?;

        // SAFETY: naga has validated the code, and the layout holds every binding that it uses.
        let created = unsafe {
            let info = vk::ShaderModuleCreateInfo::default().code(&spirv);
            let shader = device.create_shader_module(&info, None)?;
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(vk::ShaderStageFlags::COMPUTE)
                .module(shader)
                .name(&name);
            let info = vk::ComputePipelineCreateInfo::default()
                .stage(stage)
                .layout(layout);
            let created = device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
            device.destroy_shader_module(shader, None);
            created
        };
        let pipeline = created.map_err(|(_, error)| error)?[0];
        vulkan.set_name(pipeline, kernel.name());
        Ok(pipeline)
    };
    Kernel::ALL.into_iter().map(create_pipeline).collect()
}
