//! Hooks on making, resetting and destroying objects.

use std::sync::Arc;

use ash::vk;

use super::GONE;
use crate::backend::vulkan::tracker::{
    command_pool::CommandPool,
    device::TrackedDevice,
    structs::{find_in_chain, slice},
};

type Allocator<'a> = *const vk::AllocationCallbacks<'a>;

/// Makes the real call, and takes the note if that succeeds.
fn create(
    device: vk::Device,
    call: impl FnOnce(&ash::Device) -> vk::Result,
    note: impl FnOnce(&Arc<TrackedDevice>),
) -> vk::Result {
    let Some(tracked) = TrackedDevice::of_device(device) else {
        return GONE;
    };
    let result = call(&tracked.real);
    if result == vk::Result::SUCCESS {
        note(&tracked);
    }
    result
}

/// Takes the note first, since after the real call another thread may be given the same handle.
fn destroy(
    device: vk::Device,
    note: impl FnOnce(&Arc<TrackedDevice>),
    call: impl FnOnce(&ash::Device),
) {
    if let Some(tracked) = TrackedDevice::of_device(device) {
        note(&tracked);
        call(&tracked.real);
    }
}

fn known_pool(tracked: &TrackedDevice, pool: vk::CommandPool) -> Arc<CommandPool> {
    let mut pools = tracked.pools.lock();
    let pool = pools
        .entry(pool)
        .or_insert_with(|| CommandPool::new(tracked, None));
    pool.clone()
}

pub(super) unsafe extern "system" fn destroy_device(device: vk::Device, allocator: Allocator<'_>) {
    destroy(
        device,
        |tracked| unsafe { tracked.shut_down() },
        |real| unsafe { (real.fp_v1_0().destroy_device)(device, allocator) },
    );
}

pub(super) unsafe extern "system" fn create_pool(
    device: vk::Device,
    info: *const vk::CommandPoolCreateInfo<'_>,
    allocator: Allocator<'_>,
    pool: *mut vk::CommandPool,
) -> vk::Result {
    create(
        device,
        |real| unsafe { (real.fp_v1_0().create_command_pool)(device, info, allocator, pool) },
        |tracked| {
            let (handle, pool) = unsafe { (*pool, CommandPool::new(tracked, info.as_ref())) };
            let earlier = tracked.pools.lock().insert(handle, pool);
            // It was destroyed out of our sight.
            earlier.inspect(|pool| pool.free_all());
        },
    )
}

pub(super) unsafe extern "system" fn reset_pool(
    device: vk::Device,
    pool: vk::CommandPool,
    flags: vk::CommandPoolResetFlags,
) -> vk::Result {
    create(
        device,
        |real| unsafe { (real.fp_v1_0().reset_command_pool)(device, pool, flags) },
        |tracked| known_pool(tracked, pool).reset(),
    )
}

pub(super) unsafe extern "system" fn destroy_pool(
    device: vk::Device,
    pool: vk::CommandPool,
    allocator: Allocator<'_>,
) {
    destroy(
        device,
        |tracked| {
            let pool = tracked.pools.lock().remove(&pool);
            pool.inspect(|pool| pool.free_all());
        },
        |real| unsafe { (real.fp_v1_0().destroy_command_pool)(device, pool, allocator) },
    );
}

pub(super) unsafe extern "system" fn allocate_buffers(
    device: vk::Device,
    info: *const vk::CommandBufferAllocateInfo<'_>,
    handles: *mut vk::CommandBuffer,
) -> vk::Result {
    create(
        device,
        |real| unsafe { (real.fp_v1_0().allocate_command_buffers)(device, info, handles) },
        |tracked| {
            let info = unsafe { &*info };
            let pool = known_pool(tracked, info.command_pool);
            for &handle in unsafe { slice(handles, info.command_buffer_count) } {
                pool.add(
                    tracked,
                    handle,
                    info.level == vk::CommandBufferLevel::SECONDARY,
                );
            }
        },
    )
}

pub(super) unsafe extern "system" fn free_buffers(
    device: vk::Device,
    pool: vk::CommandPool,
    count: u32,
    handles: *const vk::CommandBuffer,
) {
    destroy(
        device,
        |tracked| {
            let pool = known_pool(tracked, pool);
            (unsafe { slice(handles, count) }.iter()).for_each(|&handle| pool.free(handle));
        },
        |real| unsafe { (real.fp_v1_0().free_command_buffers)(device, pool, count, handles) },
    );
}

pub(super) unsafe extern "system" fn create_render_pass(
    device: vk::Device,
    info: *const vk::RenderPassCreateInfo<'_>,
    allocator: Allocator<'_>,
    pass: *mut vk::RenderPass,
) -> vk::Result {
    create(
        device,
        |real| unsafe { (real.fp_v1_0().create_render_pass)(device, info, allocator, pass) },
        |tracked| unsafe {
            let masks = find_in_chain::<vk::RenderPassMultiviewCreateInfo<'_>>((*info).p_next)
                .map_or(&[][..], |it| slice(it.p_view_masks, it.subpass_count));
            tracked.note_render_pass(*pass, masks.iter().all(|&mask| mask == 0));
        },
    )
}

pub(super) unsafe extern "system" fn create_render_pass2(
    device: vk::Device,
    info: *const vk::RenderPassCreateInfo2<'_>,
    allocator: Allocator<'_>,
    pass: *mut vk::RenderPass,
) -> vk::Result {
    create(
        device,
        |real| unsafe { (real.fp_v1_2().create_render_pass2)(device, info, allocator, pass) },
        |tracked| unsafe {
            let subpasses = slice((*info).p_subpasses, (*info).subpass_count);
            tracked.note_render_pass(*pass, subpasses.iter().all(|it| it.view_mask == 0));
        },
    )
}

pub(super) unsafe extern "system" fn destroy_render_pass(
    device: vk::Device,
    pass: vk::RenderPass,
    allocator: Allocator<'_>,
) {
    destroy(
        device,
        |tracked| tracked.note_render_pass(pass, false),
        |real| unsafe { (real.fp_v1_0().destroy_render_pass)(device, pass, allocator) },
    );
}
