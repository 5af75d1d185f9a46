//! The hook: the Vulkan functions that wgpu calls in place of the driver's, on devices from
//! `request_device`.
//!
//! Such a device is opened through a second view of the program's instance, whose
//! `vkGetDeviceProcAddr` is ours. wgpu keeps an encoder's commands until `finish`, and then encodes
//! them all on the thread that calls it. So the hook runs after the scopes have closed, and knows
//! only what travels in a label's text (`tag`) or in the choice of a query. It does four things:
//!
//! - It turns a tagged label into a coloured one, and a pass's tagged path into several.
//! - It writes the timestamps that a label names: see `stamps`.
//! - It drops wgpu's reset before each of our timestamps, since we reset those from the host.
//! - It counts shader invocations over whole passes: see `counting`.
//!
//! All other calls go straight to the driver.

pub(super) mod counting;
pub(super) mod stamps;

use std::{
    cell::Cell,
    ffi::{CStr, c_char},
    mem::transmute,
    sync::{
        OnceLock,
        atomic::{AtomicU64, Ordering},
    },
};

use ash::vk::{self, Handle};

use super::tag;
use crate::{
    backend::vulkan::{dispatch_table, label_color, with_device_functions},
    lock::Lock,
};

/// The loader's own entry points. They dispatch on the handle, so one copy serves every device.
struct Loader {
    /// Keeps the library loaded after the program's last instance is gone.
    _entry: ash::Entry,
    get_device_proc_addr: vk::PFN_vkGetDeviceProcAddr,
    device: ash::DeviceFnV1_0,
}

static LOADER: OnceLock<Loader> = OnceLock::new();
static LABELS: OnceLock<ash::ext::debug_utils::DeviceFn> = OnceLock::new();
/// A static, because a function need not have one address.
static RESET_HOOK: vk::PFN_vkCmdResetQueryPool = cmd_reset_query_pool;

/// A pool with its device's dispatch table; handles are unique only within a device.
type PoolKey = (usize, vk::QueryPool);
static OWN_POOLS: Lock<Vec<PoolKey>> = Lock::new(Vec::new());
static OWN_POOLS_VERSION: AtomicU64 = AtomicU64::new(1);

thread_local! {
    static LAST_CREATED: Cell<vk::QueryPool> = const { Cell::new(vk::QueryPool::null()) };
    /// The version of `OWN_POOLS`, the last pool that was looked up in it, and the answer.
    static LAST_LOOKUP: Cell<(u64, PoolKey, bool)> = const { Cell::new((0, (0, vk::QueryPool::null()), false)) };
    static SAW_MARKER: Cell<bool> = const { Cell::new(false) };
    static OPEN_PATH: Cell<Option<OpenPath>> = const { Cell::new(None) };
}

/// A pass label that became several labels, which its one end has to close.
#[derive(Clone, Copy)]
struct OpenPath {
    commands: vk::CommandBuffer,
    extra_labels: u32,
    labels_inside: u32,
}

/// A copy of `instance` whose devices get the hooks.
///
/// # Safety
///
/// `instance` is alive, and comes from `entry`, which is the system's loader.
pub(crate) unsafe fn hooked_instance(
    entry: &ash::Entry,
    instance: &ash::Instance,
    has_labels: bool,
) -> ash::Instance {
    let load = |name: &CStr| {
        // SAFETY: the instance is alive. For a device function the loader gives its own entry point.
        let function = unsafe { entry.get_instance_proc_addr(instance.handle(), name.as_ptr()) };
        function.map_or(std::ptr::null(), |function| function as *const _)
    };
    LOADER.get_or_init(|| Loader {
        _entry: entry.clone(),
        get_device_proc_addr: instance.fp_v1_0().get_device_proc_addr,
        device: ash::DeviceFnV1_0::load(load),
    });
    if has_labels {
        LABELS.get_or_init(|| ash::ext::debug_utils::DeviceFn::load(load));
    }
    with_device_functions(instance, get_device_proc_addr)
}

pub(crate) fn is_hooked(device: &ash::Device) -> bool {
    std::ptr::fn_addr_eq(device.fp_v1_0().cmd_reset_query_pool, RESET_HOOK)
}

/// Runs `create`, and claims the query pool that it has wgpu make on this live, hooked device.
pub(crate) fn claim_pool<T>(
    device: &ash::Device,
    create: impl FnOnce() -> T,
) -> (T, Option<vk::QueryPool>) {
    LAST_CREATED.set(vk::QueryPool::null());
    let result = create();
    let pool = Some(LAST_CREATED.get()).filter(|pool| !pool.is_null());
    if let Some(pool) = pool {
        // SAFETY: a pool has just been made on the device, so it is alive.
        OWN_POOLS
            .lock()
            .push((unsafe { dispatch_table(device.handle()) }, pool));
        OWN_POOLS_VERSION.fetch_add(1, Ordering::Release);
    }
    (result, pool)
}

/// Whether a marker that `encode` gives to wgpu gets this far.
pub(crate) fn sees_marker(encode: impl FnOnce()) -> bool {
    SAW_MARKER.set(false);
    encode();
    SAW_MARKER.get()
}

/// From now on wgpu's resets of the pool take effect again.
///
/// # Safety
///
/// The device is alive.
pub(crate) unsafe fn release_pool(device: vk::Device, pool: vk::QueryPool) {
    // SAFETY: by the caller's promise.
    let key = (unsafe { dispatch_table(device) }, pool);
    OWN_POOLS.lock().retain(|&own| own != key);
    OWN_POOLS_VERSION.fetch_add(1, Ordering::Release);
}

unsafe extern "system" fn get_device_proc_addr(
    device: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the arguments are the caller's. Each hook has the type that goes with its name.
    unsafe {
        let real = (LOADER.get()?.get_device_proc_addr)(device, name)?;
        let hook: *const () = match CStr::from_ptr(name).to_bytes() {
            b"vkCmdResetQueryPool" => RESET_HOOK as _,
            b"vkCmdWriteTimestamp" => counting::write_timestamp as vk::PFN_vkCmdWriteTimestamp as _,
            b"vkCmdBeginQuery" => counting::begin_query as vk::PFN_vkCmdBeginQuery as _,
            b"vkCmdEndQuery" => counting::end_query as vk::PFN_vkCmdEndQuery as _,
            b"vkCreateQueryPool" => create_query_pool as vk::PFN_vkCreateQueryPool as _,
            b"vkBeginCommandBuffer" => begin_command_buffer as vk::PFN_vkBeginCommandBuffer as _,
            b"vkCmdBeginDebugUtilsLabelEXT" => {
                begin_label as vk::PFN_vkCmdBeginDebugUtilsLabelEXT as _
            }
            b"vkCmdEndDebugUtilsLabelEXT" => end_label as vk::PFN_vkCmdEndDebugUtilsLabelEXT as _,
            b"vkCmdInsertDebugUtilsLabelEXT" => {
                insert_label as vk::PFN_vkCmdInsertDebugUtilsLabelEXT as _
            }
            b"vkSetDebugUtilsObjectNameEXT" => {
                set_object_name as vk::PFN_vkSetDebugUtilsObjectNameEXT as _
            }
            _ => return Some(real),
        };
        transmute::<*const (), vk::PFN_vkVoidFunction>(hook)
    }
}

unsafe extern "system" fn create_query_pool(
    device: vk::Device,
    info: *const vk::QueryPoolCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    pool: *mut vk::QueryPool,
) -> vk::Result {
    let Some(loader) = LOADER.get() else {
        return vk::Result::ERROR_UNKNOWN;
    };
    // SAFETY: the arguments are the caller's, and success has filled in `pool`.
    unsafe {
        let result = (loader.device.create_query_pool)(device, info, allocator, pool);
        if result == vk::Result::SUCCESS {
            LAST_CREATED.set(*pool);
        }
        result
    }
}

unsafe extern "system" fn cmd_reset_query_pool(
    commands: vk::CommandBuffer,
    pool: vk::QueryPool,
    first: u32,
    count: u32,
) {
    // SAFETY: the arguments are the caller's.
    unsafe {
        if !is_own_pool(commands, pool)
            && let Some(real) = loader_functions()
        {
            (real.cmd_reset_query_pool)(commands, pool, first, count);
        }
    }
}

/// # Safety
///
/// The command buffer is alive.
#[inline]
pub(super) unsafe fn is_own_pool(commands: vk::CommandBuffer, pool: vk::QueryPool) -> bool {
    // SAFETY: by the caller's promise.
    let key = (unsafe { dispatch_table(commands) }, pool);
    let version = OWN_POOLS_VERSION.load(Ordering::Acquire);
    let (known_version, known_key, mut is_own) = LAST_LOOKUP.get();
    if (known_version, known_key) != (version, key) {
        is_own = OWN_POOLS.lock().contains(&key);
        LAST_LOOKUP.set((version, key, is_own));
    }
    is_own
}

#[inline]
pub(super) fn loader_functions() -> Option<&'static ash::DeviceFnV1_0> {
    Some(&LOADER.get()?.device)
}

unsafe extern "system" fn begin_command_buffer(
    commands: vk::CommandBuffer,
    info: *const vk::CommandBufferBeginInfo<'_>,
) -> vk::Result {
    // Left over from a pass that failed validation halfway.
    OPEN_PATH.set(OPEN_PATH.get().filter(|path| path.commands != commands));
    counting::start_afresh(commands);
    let Some(loader) = LOADER.get() else {
        return vk::Result::ERROR_UNKNOWN;
    };
    // SAFETY: the arguments are the caller's.
    unsafe { (loader.device.begin_command_buffer)(commands, info) }
}

unsafe extern "system" fn begin_label(
    commands: vk::CommandBuffer,
    label: *const vk::DebugUtilsLabelEXT<'_>,
) {
    let Some(labels) = LABELS.get() else { return };
    // SAFETY: the arguments are the caller's.
    let count = unsafe {
        let (text, first) = tag::split_timestamp(text_of(&*label));
        let count = emit_labels(
            labels.cmd_begin_debug_utils_label_ext,
            commands,
            &*label,
            text,
        );
        stamps::after_begin(commands, first);
        count
    };
    match OPEN_PATH.get() {
        Some(path) if path.commands == commands => {
            OPEN_PATH.set(Some(OpenPath {
                labels_inside: path.labels_inside + 1,
                ..path
            }));
        }
        _ if count > 1 => OPEN_PATH.set(Some(OpenPath {
            commands,
            extra_labels: count - 1,
            labels_inside: 0,
        })),
        _ => {}
    }
}

unsafe extern "system" fn end_label(commands: vk::CommandBuffer) {
    let Some(labels) = LABELS.get() else { return };
    // SAFETY: the caller is recording into the command buffer.
    unsafe { stamps::before_end(commands) };
    let mut count = 1;
    if let Some(path) = OPEN_PATH.get().filter(|path| path.commands == commands) {
        let inside = path.labels_inside.checked_sub(1);
        OPEN_PATH.set(inside.map(|labels_inside| OpenPath {
            labels_inside,
            ..path
        }));
        if inside.is_none() {
            count += path.extra_labels;
        }
    }
    for _ in 0..count {
        // SAFETY: `begin_label` opened this many for the label that the caller is ending.
        unsafe { (labels.cmd_end_debug_utils_label_ext)(commands) }
    }
}

unsafe extern "system" fn insert_label(
    commands: vk::CommandBuffer,
    label: *const vk::DebugUtilsLabelEXT<'_>,
) {
    SAW_MARKER.set(true);
    if let Some(labels) = LABELS.get() {
        // SAFETY: the arguments are the caller's.
        unsafe {
            emit_labels(
                labels.cmd_insert_debug_utils_label_ext,
                commands,
                &*label,
                text_of(&*label),
            )
        };
    }
}

/// wgpu also names a pass's command buffer after its label.
unsafe extern "system" fn set_object_name(
    device: vk::Device,
    info: *const vk::DebugUtilsObjectNameInfoEXT<'_>,
) -> vk::Result {
    let Some(labels) = LABELS.get() else {
        return vk::Result::SUCCESS;
    };
    // SAFETY: the arguments are the caller's, with at most another name that outlives the call.
    unsafe {
        let set = |info: &vk::DebugUtilsObjectNameInfoEXT<'_>| {
            (labels.set_debug_utils_object_name_ext)(device, info)
        };
        match (*info)
            .object_name_as_c_str()
            .and_then(|name| tag::split_last(name.to_bytes()))
        {
            Some((_, name, _)) => with_nul(name, |p_object_name| {
                set(&vk::DebugUtilsObjectNameInfoEXT {
                    p_object_name,
                    ..*info
                })
            }),
            None => set(&*info),
        }
    }
}

#[inline]
unsafe fn text_of<'a>(label: &'a vk::DebugUtilsLabelEXT<'_>) -> &'a [u8] {
    // SAFETY: the caller passes on its own valid label.
    unsafe { label.label_name_as_c_str() }
        .unwrap_or_default()
        .to_bytes()
}

/// Calls `emit` for each label in a tagged text, or once for any other. Returns how often.
#[inline]
unsafe fn emit_labels(
    emit: vk::PFN_vkCmdBeginDebugUtilsLabelEXT,
    commands: vk::CommandBuffer,
    label: &vk::DebugUtilsLabelEXT<'_>,
    text: &[u8],
) -> u32 {
    // SAFETY: the caller passes on its own valid arguments. Each name outlives its call.
    unsafe {
        let count = tag::for_each(text, |name, color| {
            let color = label_color(color);
            with_nul(name, |p_label_name| {
                emit(
                    commands,
                    &vk::DebugUtilsLabelEXT {
                        p_label_name,
                        color,
                        ..*label
                    },
                )
            });
        });
        if count == 0 {
            emit(commands, label);
        }
        count
    }
}

#[inline]
fn with_nul<T>(name: &[u8], action: impl FnOnce(*const c_char) -> T) -> T {
    if name.len() < 128 {
        let mut short = [0; 128];
        short[..name.len()].copy_from_slice(name);
        action(short.as_ptr().cast())
    } else {
        action([name, &[0]].concat().as_ptr().cast())
    }
}
