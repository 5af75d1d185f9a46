//! Hooks on recording.

use std::ffi::c_void;

use ash::vk;

use super::GONE;
use crate::backend::vulkan::tracker::{
    command_buffer::{CommandBuffer, Position},
    command_pool,
    device::TrackedDevice,
    structs::{find_in_chain, slice},
};

/// Makes the real call, and then takes the note if the buffer is known.
#[inline]
unsafe fn record<T>(
    handle: vk::CommandBuffer,
    call: impl Fn(&TrackedDevice) -> T,
    note: impl Fn(&CommandBuffer),
) -> Option<T> {
    command_pool::with(handle, |buffer| match buffer {
        Some(buffer) => Some(call(&buffer.device)).inspect(|_| note(buffer)),
        None => unsafe { TrackedDevice::of_untracked(handle) }.map(|tracked| call(&tracked)),
    })
}

/// Where a secondary that continues a render pass stands.
unsafe fn inherited_position(
    buffer: &CommandBuffer,
    info: &vk::CommandBufferBeginInfo<'_>,
) -> Option<Position> {
    let continues = vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE;
    if !buffer.is_secondary || !info.flags.contains(continues) {
        return None;
    }
    let inherited = unsafe { info.p_inheritance_info.as_ref() }?;
    let multiview = if inherited.render_pass == vk::RenderPass::null() {
        unsafe { find_in_chain::<vk::CommandBufferInheritanceRenderingInfo<'_>>(inherited.p_next) }
            .is_some_and(|rendering| rendering.view_mask != 0)
    } else {
        buffer.device.may_be_multiview(inherited.render_pass)
    };
    Some(Position::in_subpass(&buffer.device, multiview, false))
}

pub(super) unsafe extern "system" fn begin_buffer(
    handle: vk::CommandBuffer,
    info: *const vk::CommandBufferBeginInfo<'_>,
) -> vk::Result {
    unsafe {
        let call = |it: &TrackedDevice| (it.real.fp_v1_0().begin_command_buffer)(handle, info);
        let result = record(handle, call, CommandBuffer::reset).unwrap_or(GONE);
        command_pool::with(handle, |buffer| {
            if let (Some(buffer), vk::Result::SUCCESS) = (buffer, result) {
                buffer.begin((*info).flags, inherited_position(buffer, &*info));
            }
        });
        result
    }
}

pub(super) unsafe extern "system" fn end_buffer(handle: vk::CommandBuffer) -> vk::Result {
    command_pool::with(handle, |buffer| buffer.map(CommandBuffer::end));
    unsafe {
        let call = |it: &TrackedDevice| (it.real.fp_v1_0().end_command_buffer)(handle);
        record(handle, call, |_| ()).unwrap_or(GONE)
    }
}

pub(super) unsafe extern "system" fn reset_buffer(
    handle: vk::CommandBuffer,
    flags: vk::CommandBufferResetFlags,
) -> vk::Result {
    unsafe {
        let call = |it: &TrackedDevice| (it.real.fp_v1_0().reset_command_buffer)(handle, flags);
        record(handle, call, CommandBuffer::reset).unwrap_or(GONE)
    }
}

/// Defines the hook for a command: the real call, and then the note.
macro_rules! command {
    ($name:ident($($argument:ident: $type:ty),*) = $table:ident.$real:ident, |$buffer:ident| $note:expr) => {
        pub(super) unsafe extern "system" fn $name(handle: vk::CommandBuffer, $($argument: $type),*) {
            unsafe {
                let call = |it: &TrackedDevice| (it.real.$table().$real)(handle, $($argument),*);
                record(handle, call, |$buffer| $note);
            }
        }
    };
}

command!(
    execute_commands(count: u32, handles: *const vk::CommandBuffer) = fp_v1_0.cmd_execute_commands,
    |buffer| slice(handles, count).iter().copied()
        .filter_map(command_pool::find)
        .for_each(|secondary| buffer.execute(secondary))
);
command!(
    begin_render_pass(info: *const vk::RenderPassBeginInfo<'_>, contents: vk::SubpassContents)
        = fp_v1_0.cmd_begin_render_pass,
    |buffer| buffer.begin_render_pass((*info).render_pass, contents)
);
command!(
    begin_render_pass2(
        info: *const vk::RenderPassBeginInfo<'_>,
        subpass: *const vk::SubpassBeginInfo<'_>
    ) = fp_v1_2.cmd_begin_render_pass2,
    |buffer| buffer.begin_render_pass((*info).render_pass, (*subpass).contents)
);
command!(
    next_subpass(contents: vk::SubpassContents) = fp_v1_0.cmd_next_subpass,
    |buffer| buffer.next_subpass(contents)
);
command!(
    next_subpass2(begin: *const vk::SubpassBeginInfo<'_>, end: *const vk::SubpassEndInfo<'_>)
        = fp_v1_2.cmd_next_subpass2,
    |buffer| buffer.next_subpass((*begin).contents)
);
command!(end_render_pass() = fp_v1_0.cmd_end_render_pass, |buffer| {
    buffer.end_render_pass()
});
command!(
    end_render_pass2(end: *const vk::SubpassEndInfo<'_>) = fp_v1_2.cmd_end_render_pass2,
    |buffer| buffer.end_render_pass()
);
command!(
    begin_rendering(info: *const vk::RenderingInfo<'_>) = fp_v1_3.cmd_begin_rendering,
    |buffer| buffer.begin_rendering((*info).flags, (*info).view_mask)
);
command!(end_rendering() = fp_v1_3.cmd_end_rendering, |buffer| buffer
    .end_render_pass());

pub(super) unsafe extern "system" fn end_rendering2(
    handle: vk::CommandBuffer,
    info: *const c_void,
) {
    unsafe {
        let call = |it: &TrackedDevice| it.end_rendering2.map(|real| real(handle, info));
        record(handle, call, CommandBuffer::end_render_pass);
    }
}
