//! Hooks on making and binding pipelines.

use ash::vk::{self, Handle};

use super::{Allocator, GONE, Next, name_of, objects::destroy, with_buffer};
use crate::{
    backend::vulkan::tracker::{TrackedDevice, structs::slice},
    trace::HostKind,
};

type Stage<'a> = vk::PipelineShaderStageCreateInfo<'a>;

/// `stages` gives those of each pipeline. Some of the pipelines may have failed, and are null.
unsafe fn create<'a>(
    (device, name): (vk::Device, &str),
    call: impl FnOnce(&Next) -> vk::Result,
    pipelines: *mut vk::Pipeline,
    stages: impl Iterator<Item = &'a [Stage<'a>]>,
) -> vk::Result {
    let Some(tracked) = TrackedDevice::of_device(device) else {
        return GONE;
    };
    let result = tracked.note_call(HostKind::Pipeline, name, || call(&tracked.next));
    if result == vk::Result::OPERATION_DEFERRED_KHR {
        return result;
    }
    for (index, stages) in stages.enumerate() {
        let pipeline = unsafe { *pipelines.add(index) };
        // Many pipelines share a vertex shader.
        let fragment = stages
            .iter()
            .find(|it| it.stage == vk::ShaderStageFlags::FRAGMENT);
        let entry_point = fragment
            .or(stages.first())
            .and_then(|it| unsafe { it.name_as_c_str() });
        if !pipeline.is_null() {
            let entry_point = entry_point.unwrap_or_default().to_string_lossy();
            tracked.objects.add_pipeline(pipeline, entry_point.into());
        }
    }
    result
}

pub(super) unsafe extern "system" fn create_graphics_pipelines(
    device: vk::Device,
    cache: vk::PipelineCache,
    count: u32,
    infos: *const vk::GraphicsPipelineCreateInfo<'_>,
    allocator: Allocator<'_>,
    pipelines: *mut vk::Pipeline,
) -> vk::Result {
    unsafe {
        let call = |next: &Next| {
            next.create_graphics_pipelines.get()(device, cache, count, infos, allocator, pipelines)
        };
        let stages = slice(infos, count)
            .iter()
            .map(|it| slice(it.p_stages, it.stage_count));
        create(
            (device, name_of::create_graphics_pipelines),
            call,
            pipelines,
            stages,
        )
    }
}

pub(super) unsafe extern "system" fn create_compute_pipelines(
    device: vk::Device,
    cache: vk::PipelineCache,
    count: u32,
    infos: *const vk::ComputePipelineCreateInfo<'_>,
    allocator: Allocator<'_>,
    pipelines: *mut vk::Pipeline,
) -> vk::Result {
    unsafe {
        let call = |next: &Next| {
            next.create_compute_pipelines.get()(device, cache, count, infos, allocator, pipelines)
        };
        let stages = slice(infos, count)
            .iter()
            .map(|it| std::slice::from_ref(&it.stage));
        create(
            (device, name_of::create_compute_pipelines),
            call,
            pipelines,
            stages,
        )
    }
}

pub(super) unsafe extern "system" fn create_ray_pipelines(
    device: vk::Device,
    deferred: vk::DeferredOperationKHR,
    cache: vk::PipelineCache,
    count: u32,
    infos: *const vk::RayTracingPipelineCreateInfoKHR<'_>,
    allocator: Allocator<'_>,
    pipelines: *mut vk::Pipeline,
) -> vk::Result {
    unsafe {
        let call = |next: &Next| {
            next.create_ray_pipelines.get()(
                device, deferred, cache, count, infos, allocator, pipelines,
            )
        };
        let stages = slice(infos, count)
            .iter()
            .map(|it| slice(it.p_stages, it.stage_count));
        create(
            (device, name_of::create_ray_pipelines),
            call,
            pipelines,
            stages,
        )
    }
}

pub(super) unsafe extern "system" fn destroy_pipeline(
    device: vk::Device,
    pipeline: vk::Pipeline,
    allocator: Allocator<'_>,
) {
    destroy(
        device,
        |tracked| tracked.objects.remove_pipeline(pipeline),
        |next| unsafe { next.destroy_pipeline.get()(device, pipeline, allocator) },
    );
}

pub(super) unsafe extern "system" fn bind_pipeline(
    handle: vk::CommandBuffer,
    point: vk::PipelineBindPoint,
    pipeline: vk::Pipeline,
) {
    unsafe {
        with_buffer(handle, |device, buffer| {
            buffer.and_then(|it| it.draft(|drafting| drafting.bind(point, pipeline)));
            device.next.bind_pipeline.get()(handle, point, pipeline);
        });
    }
}

pub(super) unsafe extern "system" fn bind_shaders(
    handle: vk::CommandBuffer,
    count: u32,
    stages: *const vk::ShaderStageFlags,
    shaders: *const vk::ShaderEXT,
) {
    unsafe {
        with_buffer(handle, |device, buffer| {
            for &stage in slice(stages, count) {
                buffer.and_then(|it| it.draft(|drafting| drafting.bind_shaders(stage)));
            }
            device.next.bind_shaders.get()(handle, count, stages, shaders);
        });
    }
}
