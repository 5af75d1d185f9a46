//! The functions of `Instrumented::device` that take notes. Each passes its call on unchanged.
//!
//! All are called with the arguments of a valid Vulkan call, which is what makes each `unsafe`
//! block sound: it hands them to the real function, or reads what that function would read.
#![allow(clippy::undocumented_unsafe_blocks)]

use std::{
    ffi::{CStr, c_char},
    mem::transmute,
    sync::{Arc, OnceLock},
};

use ash::vk;

use super::{
    buffer::{self, Buffer, Spot},
    device::{Watched, find_in_chain, slice},
};

static GET_DEVICE_PROC_ADDR: OnceLock<vk::PFN_vkGetDeviceProcAddr> = OnceLock::new();

/// Returned for a device that has been destroyed.
const GONE: vk::Result = vk::Result::ERROR_DEVICE_LOST;

type Allocator<'a> = *const vk::AllocationCallbacks<'a>;

pub(super) fn hooked_instance(instance: &ash::Instance) -> ash::Instance {
    // The loader's entry point, which serves all instances.
    GET_DEVICE_PROC_ADDR.get_or_init(|| instance.fp_v1_0().get_device_proc_addr);
    let v1_0 = ash::InstanceFnV1_0 {
        get_device_proc_addr,
        ..instance.fp_v1_0().clone()
    };
    ash::Instance::from_parts_1_3(
        instance.handle(),
        v1_0,
        instance.fp_v1_1().clone(),
        instance.fp_v1_3().clone(),
    )
}

unsafe extern "system" fn get_device_proc_addr(
    device: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    let real = unsafe { GET_DEVICE_PROC_ADDR.get()?(device, name) }?;
    let name = unsafe { CStr::from_ptr(name) }.to_bytes();
    // Each cast checks the hook against the type that goes with its name.
    let hook: *const () = match name.strip_suffix(b"KHR").unwrap_or(name) {
        b"vkDestroyDevice" => destroy_device as vk::PFN_vkDestroyDevice as _,
        b"vkCreateCommandPool" => create_pool as vk::PFN_vkCreateCommandPool as _,
        b"vkResetCommandPool" => reset_pool as vk::PFN_vkResetCommandPool as _,
        b"vkDestroyCommandPool" => destroy_pool as vk::PFN_vkDestroyCommandPool as _,
        b"vkAllocateCommandBuffers" => allocate_buffers as vk::PFN_vkAllocateCommandBuffers as _,
        b"vkFreeCommandBuffers" => free_buffers as vk::PFN_vkFreeCommandBuffers as _,
        b"vkBeginCommandBuffer" => begin_buffer as vk::PFN_vkBeginCommandBuffer as _,
        b"vkEndCommandBuffer" => end_buffer as vk::PFN_vkEndCommandBuffer as _,
        b"vkResetCommandBuffer" => reset_buffer as vk::PFN_vkResetCommandBuffer as _,
        b"vkCmdExecuteCommands" => execute_commands as vk::PFN_vkCmdExecuteCommands as _,
        b"vkCreateRenderPass" => create_render_pass as vk::PFN_vkCreateRenderPass as _,
        b"vkCreateRenderPass2" => create_render_pass2 as vk::PFN_vkCreateRenderPass2 as _,
        b"vkDestroyRenderPass" => destroy_render_pass as vk::PFN_vkDestroyRenderPass as _,
        b"vkCmdBeginRenderPass" => begin_render_pass as vk::PFN_vkCmdBeginRenderPass as _,
        b"vkCmdBeginRenderPass2" => begin_render_pass2 as vk::PFN_vkCmdBeginRenderPass2 as _,
        b"vkCmdNextSubpass" => next_subpass as vk::PFN_vkCmdNextSubpass as _,
        b"vkCmdNextSubpass2" => next_subpass2 as vk::PFN_vkCmdNextSubpass2 as _,
        b"vkCmdEndRenderPass" => end_render_pass as vk::PFN_vkCmdEndRenderPass as _,
        b"vkCmdEndRenderPass2" => end_render_pass2 as vk::PFN_vkCmdEndRenderPass2 as _,
        b"vkCmdBeginRendering" => begin_rendering as vk::PFN_vkCmdBeginRendering as _,
        b"vkCmdEndRendering" => end_rendering as vk::PFN_vkCmdEndRendering as _,
        b"vkQueueSubmit" => queue_submit as vk::PFN_vkQueueSubmit as _,
        b"vkQueueSubmit2" => queue_submit2 as vk::PFN_vkQueueSubmit2 as _,
        _ => return Some(real),
    };
    Watched::of_device(device).map_or(Some(real), |_| unsafe {
        transmute::<*const (), vk::PFN_vkVoidFunction>(hook)
    })
}

unsafe extern "system" fn destroy_device(device: vk::Device, allocator: Allocator<'_>) {
    if let Some(watched) = Watched::of_device(device) {
        unsafe {
            watched.shut_down();
            (watched.real.fp_v1_0().destroy_device)(device, allocator);
        }
    }
}

unsafe extern "system" fn create_pool(
    device: vk::Device,
    info: *const vk::CommandPoolCreateInfo<'_>,
    allocator: Allocator<'_>,
    pool: *mut vk::CommandPool,
) -> vk::Result {
    let Some(watched) = Watched::of_device(device) else {
        return GONE;
    };
    let result =
        unsafe { (watched.real.fp_v1_0().create_command_pool)(device, info, allocator, pool) };
    if result == vk::Result::SUCCESS
        && !unsafe { *info }
            .flags
            .contains(vk::CommandPoolCreateFlags::PROTECTED)
    {
        unsafe {
            watched
                .pool_families
                .lock()
                .insert(*pool, (*info).queue_family_index)
        };
    }
    result
}

unsafe extern "system" fn reset_pool(
    device: vk::Device,
    pool: vk::CommandPool,
    flags: vk::CommandPoolResetFlags,
) -> vk::Result {
    let Some(watched) = Watched::of_device(device) else {
        return GONE;
    };
    buffer::select(|buffer| is_in(buffer, &watched, pool))
        .iter()
        .for_each(|buffer| buffer.reset());
    unsafe { (watched.real.fp_v1_0().reset_command_pool)(device, pool, flags) }
}

unsafe extern "system" fn destroy_pool(
    device: vk::Device,
    pool: vk::CommandPool,
    allocator: Allocator<'_>,
) {
    let Some(watched) = Watched::of_device(device) else {
        return;
    };
    buffer::forget(|buffer| is_in(buffer, &watched, pool));
    watched.pool_families.lock().remove(&pool);
    unsafe { (watched.real.fp_v1_0().destroy_command_pool)(device, pool, allocator) }
}

fn is_in(buffer: &Buffer, device: &Arc<Watched>, pool: vk::CommandPool) -> bool {
    buffer.pool == pool && Arc::ptr_eq(&buffer.device, device)
}

unsafe extern "system" fn allocate_buffers(
    device: vk::Device,
    info: *const vk::CommandBufferAllocateInfo<'_>,
    handles: *mut vk::CommandBuffer,
) -> vk::Result {
    let Some(watched) = Watched::of_device(device) else {
        return GONE;
    };
    let result =
        unsafe { (watched.real.fp_v1_0().allocate_command_buffers)(device, info, handles) };
    if result == vk::Result::SUCCESS {
        unsafe {
            buffer::add(
                &watched,
                &*info,
                slice(handles, (*info).command_buffer_count),
            )
        };
    }
    result
}

unsafe extern "system" fn free_buffers(
    device: vk::Device,
    pool: vk::CommandPool,
    count: u32,
    handles: *const vk::CommandBuffer,
) {
    let Some(watched) = Watched::of_device(device) else {
        return;
    };
    unsafe { slice(handles, count) }
        .iter()
        .copied()
        .filter_map(buffer::find)
        .for_each(|buffer| buffer.forget());
    unsafe { (watched.real.fp_v1_0().free_command_buffers)(device, pool, count, handles) }
}

/// Makes the real call, and then takes the note if the buffer is known.
unsafe fn record<T>(
    handle: vk::CommandBuffer,
    call: impl FnOnce(&ash::Device) -> T,
    note: impl FnOnce(&Buffer),
) -> Option<T> {
    buffer::with(handle, |buffer| match buffer {
        Some(buffer) => Some(call(&buffer.device.real)).inspect(|_| note(buffer)),
        None => unsafe { Watched::of_stranger(handle) }.map(|watched| call(&watched.real)),
    })
}

unsafe extern "system" fn begin_buffer(
    handle: vk::CommandBuffer,
    info: *const vk::CommandBufferBeginInfo<'_>,
) -> vk::Result {
    let note = |buffer: &Buffer| unsafe {
        let continues = buffer.is_secondary
            && (*info)
                .flags
                .contains(vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE);
        let multiview = continues && {
            let inherited = &*(*info).p_inheritance_info;
            match find_in_chain::<vk::CommandBufferInheritanceRenderingInfo<'_>>(inherited.p_next) {
                Some(rendering) if inherited.render_pass == vk::RenderPass::null() => {
                    rendering.view_mask != 0
                }
                _ => buffer
                    .device
                    .multiview_passes
                    .lock()
                    .contains(&inherited.render_pass),
            }
        };
        buffer.begin((*info).flags, multiview);
    };
    unsafe {
        record(
            handle,
            |real| (real.fp_v1_0().begin_command_buffer)(handle, info),
            note,
        )
    }
    .unwrap_or(GONE)
}

unsafe extern "system" fn end_buffer(handle: vk::CommandBuffer) -> vk::Result {
    buffer::with(handle, |buffer| buffer.map(Buffer::end));
    unsafe {
        record(
            handle,
            |real| (real.fp_v1_0().end_command_buffer)(handle),
            |_| (),
        )
    }
    .unwrap_or(GONE)
}

unsafe extern "system" fn reset_buffer(
    handle: vk::CommandBuffer,
    flags: vk::CommandBufferResetFlags,
) -> vk::Result {
    unsafe {
        record(
            handle,
            |real| (real.fp_v1_0().reset_command_buffer)(handle, flags),
            Buffer::reset,
        )
    }
    .unwrap_or(GONE)
}

unsafe extern "system" fn execute_commands(
    handle: vk::CommandBuffer,
    count: u32,
    secondaries: *const vk::CommandBuffer,
) {
    let note = |buffer: &Buffer| {
        let known = unsafe { slice(secondaries, count) }
            .iter()
            .copied()
            .filter_map(buffer::find);
        buffer.recording.lock().secondaries.extend(known);
    };
    unsafe {
        record(
            handle,
            |real| (real.fp_v1_0().cmd_execute_commands)(handle, count, secondaries),
            note,
        )
    };
}

unsafe extern "system" fn create_render_pass(
    device: vk::Device,
    info: *const vk::RenderPassCreateInfo<'_>,
    allocator: Allocator<'_>,
    pass: *mut vk::RenderPass,
) -> vk::Result {
    let Some(watched) = Watched::of_device(device) else {
        return GONE;
    };
    unsafe {
        let result = (watched.real.fp_v1_0().create_render_pass)(device, info, allocator, pass);
        let multiview = find_in_chain::<vk::RenderPassMultiviewCreateInfo<'_>>((*info).p_next);
        let masks = multiview.map_or(&[][..], |multiview| {
            slice(multiview.p_view_masks, multiview.subpass_count)
        });
        if result == vk::Result::SUCCESS && masks.iter().any(|&mask| mask != 0) {
            watched.multiview_passes.lock().insert(*pass);
        }
        result
    }
}

unsafe extern "system" fn create_render_pass2(
    device: vk::Device,
    info: *const vk::RenderPassCreateInfo2<'_>,
    allocator: Allocator<'_>,
    pass: *mut vk::RenderPass,
) -> vk::Result {
    let Some(watched) = Watched::of_device(device) else {
        return GONE;
    };
    unsafe {
        let result = (watched.real.fp_v1_2().create_render_pass2)(device, info, allocator, pass);
        let subpasses = slice((*info).p_subpasses, (*info).subpass_count);
        if result == vk::Result::SUCCESS && subpasses.iter().any(|subpass| subpass.view_mask != 0) {
            watched.multiview_passes.lock().insert(*pass);
        }
        result
    }
}

unsafe extern "system" fn destroy_render_pass(
    device: vk::Device,
    pass: vk::RenderPass,
    allocator: Allocator<'_>,
) {
    let Some(watched) = Watched::of_device(device) else {
        return;
    };
    watched.multiview_passes.lock().remove(&pass);
    unsafe { (watched.real.fp_v1_0().destroy_render_pass)(device, pass, allocator) }
}

/// `pass` is given where a render pass begins.
fn enter_subpass(buffer: &Buffer, pass: Option<vk::RenderPass>, contents: vk::SubpassContents) {
    let mut recording = buffer.recording.lock();
    if let Some(pass) = pass {
        recording.in_multiview_pass = buffer.device.multiview_passes.lock().contains(&pass);
    }
    buffer.move_to(Spot::in_subpass(
        recording.in_multiview_pass,
        contents == vk::SubpassContents::SECONDARY_COMMAND_BUFFERS,
    ));
}

unsafe extern "system" fn begin_render_pass(
    handle: vk::CommandBuffer,
    info: *const vk::RenderPassBeginInfo<'_>,
    contents: vk::SubpassContents,
) {
    unsafe {
        let note = |buffer: &Buffer| enter_subpass(buffer, Some((*info).render_pass), contents);
        record(
            handle,
            |real| (real.fp_v1_0().cmd_begin_render_pass)(handle, info, contents),
            note,
        );
    }
}

unsafe extern "system" fn begin_render_pass2(
    handle: vk::CommandBuffer,
    info: *const vk::RenderPassBeginInfo<'_>,
    subpass: *const vk::SubpassBeginInfo<'_>,
) {
    unsafe {
        let note =
            |buffer: &Buffer| enter_subpass(buffer, Some((*info).render_pass), (*subpass).contents);
        record(
            handle,
            |real| (real.fp_v1_2().cmd_begin_render_pass2)(handle, info, subpass),
            note,
        );
    }
}

unsafe extern "system" fn next_subpass(handle: vk::CommandBuffer, contents: vk::SubpassContents) {
    let note = |buffer: &Buffer| enter_subpass(buffer, None, contents);
    unsafe {
        record(
            handle,
            |real| (real.fp_v1_0().cmd_next_subpass)(handle, contents),
            note,
        )
    };
}

unsafe extern "system" fn next_subpass2(
    handle: vk::CommandBuffer,
    begin: *const vk::SubpassBeginInfo<'_>,
    end: *const vk::SubpassEndInfo<'_>,
) {
    unsafe {
        let note = |buffer: &Buffer| enter_subpass(buffer, None, (*begin).contents);
        record(
            handle,
            |real| (real.fp_v1_2().cmd_next_subpass2)(handle, begin, end),
            note,
        );
    }
}

unsafe extern "system" fn end_render_pass(handle: vk::CommandBuffer) {
    unsafe {
        record(
            handle,
            |real| (real.fp_v1_0().cmd_end_render_pass)(handle),
            |buffer| buffer.move_to(Spot::Free),
        )
    };
}

unsafe extern "system" fn end_render_pass2(
    handle: vk::CommandBuffer,
    end: *const vk::SubpassEndInfo<'_>,
) {
    unsafe {
        record(
            handle,
            |real| (real.fp_v1_2().cmd_end_render_pass2)(handle, end),
            |buffer| buffer.move_to(Spot::Free),
        )
    };
}

unsafe extern "system" fn begin_rendering(
    handle: vk::CommandBuffer,
    info: *const vk::RenderingInfo<'_>,
) {
    let vk::RenderingInfo {
        flags, view_mask, ..
    } = unsafe { *info };
    let note = |buffer: &Buffer| {
        buffer.recording.lock().suspends = flags.contains(vk::RenderingFlags::SUSPENDING);
        buffer.move_to(Spot::in_subpass(
            view_mask != 0,
            flags.contains(vk::RenderingFlags::CONTENTS_SECONDARY_COMMAND_BUFFERS),
        ));
    };
    unsafe {
        record(
            handle,
            |real| (real.fp_v1_3().cmd_begin_rendering)(handle, info),
            note,
        )
    };
}

unsafe extern "system" fn end_rendering(handle: vk::CommandBuffer) {
    let note = |buffer: &Buffer| {
        buffer.move_to(if buffer.recording.lock().suspends {
            Spot::Suspended
        } else {
            Spot::Free
        })
    };
    unsafe {
        record(
            handle,
            |real| (real.fp_v1_3().cmd_end_rendering)(handle),
            note,
        )
    };
}

unsafe extern "system" fn queue_submit(
    queue: vk::Queue,
    count: u32,
    batches: *const vk::SubmitInfo<'_>,
    fence: vk::Fence,
) -> vk::Result {
    unsafe {
        let Some(watched) = Watched::of_queue(queue).or_else(|| Watched::of_stranger(queue)) else {
            return GONE;
        };
        let handles = slice(batches, count)
            .iter()
            .flat_map(|batch| slice(batch.p_command_buffers, batch.command_buffer_count));
        watched.submit(queue, handles.copied(), fence, |fence| {
            (watched.real.fp_v1_0().queue_submit)(queue, count, batches, fence)
        })
    }
}

unsafe extern "system" fn queue_submit2(
    queue: vk::Queue,
    count: u32,
    batches: *const vk::SubmitInfo2<'_>,
    fence: vk::Fence,
) -> vk::Result {
    unsafe {
        let Some(watched) = Watched::of_queue(queue).or_else(|| Watched::of_stranger(queue)) else {
            return GONE;
        };
        let infos = slice(batches, count).iter().flat_map(|batch| {
            slice(
                batch.p_command_buffer_infos,
                batch.command_buffer_info_count,
            )
        });
        let handles = infos.map(|info| info.command_buffer);
        watched.submit(queue, handles, fence, |fence| {
            (watched.real.fp_v1_3().queue_submit2)(queue, count, batches, fence)
        })
    }
}
