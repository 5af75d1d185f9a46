//! Pipeline statistics for whole wgpu passes.
//!
//! Nobody sees a wgpu pass end, so its query cannot be ended through wgpu. But wgpu writes a
//! timestamp at each end of it, and the hook begins and ends the query there.

use std::{
    cell::Cell,
    sync::{
        LazyLock,
        atomic::{AtomicUsize, Ordering},
    },
};

use ash::vk;
use rustc_hash::FxHashMap;

use super::{is_own_pool, loader_functions};
use crate::{backend::vulkan::dispatch_table, lock::Lock};

/// A pool, and an index in it.
pub(crate) type Query = (vk::QueryPool, u32);

#[derive(Clone, Copy)]
enum Step {
    Begin(Query),
    End(Query),
}

/// By the device's dispatch table and the timestamp.
static STEPS: LazyLock<Lock<FxHashMap<(usize, Query), Step>>> = LazyLock::new(Lock::default);
static PASSES: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// The command buffer in which this thread is encoding a counted pass.
    static COUNTING: Cell<vk::CommandBuffer> = const { Cell::new(vk::CommandBuffer::null()) };
}

/// While it lives, the pass that writes its timestamps is counted.
pub(crate) struct CountedPass([(usize, Query); 2]);

impl CountedPass {
    /// # Safety
    ///
    /// The device is alive. Only one pass writes this timestamp and the next. The statistics query
    /// has been reset, is that pass's alone, and outlives the pass's commands, as does the result.
    pub unsafe fn new(device: vk::Device, timestamp: Query, statistics: Query) -> Self {
        let (pool, first) = timestamp;
        // SAFETY: by the caller's promise.
        let table = unsafe { dispatch_table(device) };
        let keys = [first, first + 1].map(|index| (table, (pool, index)));
        let steps = [Step::Begin(statistics), Step::End(statistics)];
        STEPS.lock().extend(keys.into_iter().zip(steps));
        PASSES.fetch_add(1, Ordering::Release);
        Self(keys)
    }
}

impl Drop for CountedPass {
    fn drop(&mut self) {
        let mut steps = STEPS.lock();
        for key in &self.0 {
            steps.remove(key);
        }
        PASSES.fetch_sub(1, Ordering::Release);
    }
}

/// Forgets a pass that failed validation halfway.
pub(super) fn start_afresh(commands: vk::CommandBuffer) {
    if COUNTING.get() == commands {
        COUNTING.take();
    }
}

pub(super) unsafe extern "system" fn write_timestamp(
    commands: vk::CommandBuffer,
    stage: vk::PipelineStageFlags,
    pool: vk::QueryPool,
    index: u32,
) {
    let Some(real) = loader_functions() else {
        return;
    };
    // SAFETY: the arguments are the caller's. wgpu writes both timestamps of a pass into one command
    // buffer, outside the render pass.
    unsafe {
        let find = || {
            STEPS
                .lock()
                .get(&(dispatch_table(commands), (pool, index)))
                .copied()
        };
        let step = (PASSES.load(Ordering::Acquire) > 0).then(find).flatten();
        if let Some(Step::End((pool, index))) = step
            && COUNTING.take() == commands
        {
            (real.cmd_end_query)(commands, pool, index);
        }
        (real.cmd_write_timestamp)(commands, stage, pool, index);
        if let Some(Step::Begin((pool, index))) = step {
            (real.cmd_begin_query)(commands, pool, index, vk::QueryControlFlags::empty());
            COUNTING.set(commands);
        }
    }
}

pub(super) unsafe extern "system" fn begin_query(
    commands: vk::CommandBuffer,
    pool: vk::QueryPool,
    index: u32,
    flags: vk::QueryControlFlags,
) {
    // SAFETY: the arguments are the caller's.
    unsafe {
        if let Some(real) = loader_functions().filter(|_| !would_nest(commands, pool)) {
            (real.cmd_begin_query)(commands, pool, index, flags);
        }
    }
}

pub(super) unsafe extern "system" fn end_query(
    commands: vk::CommandBuffer,
    pool: vk::QueryPool,
    index: u32,
) {
    // SAFETY: the arguments are the caller's.
    unsafe {
        if let Some(real) = loader_functions().filter(|_| !would_nest(commands, pool)) {
            (real.cmd_end_query)(commands, pool, index);
        }
    }
}

/// Statistics queries cannot nest, so those of scopes inside a counted pass stay unwritten.
unsafe fn would_nest(commands: vk::CommandBuffer, pool: vk::QueryPool) -> bool {
    // SAFETY: the caller is recording into the command buffer.
    COUNTING.get() == commands && unsafe { is_own_pool(commands, pool) }
}
