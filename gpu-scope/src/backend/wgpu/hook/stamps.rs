//! Timestamps that travel inside wgpu's labels.
//!
//! For each timestamp wgpu checks the query, counts a reference to its set and tracks it, which
//! costs more than all the rest of a scope. So a label can name a pair of our queries instead. The
//! hook writes the first after the label begins, and the second before it ends.

use std::{
    cell::RefCell,
    sync::atomic::{
        AtomicU64, AtomicUsize,
        Ordering::{Acquire, Relaxed, Release},
    },
};

use ash::vk::{self, Handle};

use super::loader_functions;
use crate::{backend::vulkan::dispatch_table, gpu::SET_SIZE};

/// Further sets are written through wgpu.
const MAX_POOLS: usize = 1024;
/// More labels than scopes can have open. The surplus is left over from encoders that failed validation.
const MAX_OPEN: usize = 1024;

/// Each pool's handle, and the dispatch table of its device, which is zero for a free place.
static POOLS: [(AtomicU64, AtomicUsize); MAX_POOLS] =
    [const { (AtomicU64::new(0), AtomicUsize::new(0)) }; MAX_POOLS];

thread_local! {
    /// For each open label, the query to write at its end.
    static OPEN: RefCell<Vec<Option<u32>>> = const { RefCell::new(Vec::new()) };
}

/// While it lives, labels can name the queries of a pool.
pub(crate) struct NumberedPool(usize);

impl NumberedPool {
    /// # Safety
    ///
    /// The device is alive, and has this pool of `SET_SIZE` timestamps. The pool outlives the result,
    /// and all commands with a label that names it. A query is reset before a label names it.
    pub unsafe fn new(device: vk::Device, pool: vk::QueryPool) -> Option<Self> {
        // SAFETY: by the caller's promise.
        let table = unsafe { dispatch_table(device) };
        let claim =
            |place: &(_, AtomicUsize)| place.1.compare_exchange(0, 1, Acquire, Relaxed).is_ok();
        let index = POOLS.iter().position(claim)?;
        POOLS[index].0.store(pool.as_raw(), Relaxed);
        POOLS[index].1.store(table, Release);
        Some(Self(index))
    }

    /// What a label calls the query with this index. It takes 24 bits.
    #[inline]
    pub fn number(&self, index: u32) -> u32 {
        self.0 as u32 * SET_SIZE + index
    }
}

impl Drop for NumberedPool {
    fn drop(&mut self) {
        POOLS[self.0].1.store(0, Release);
    }
}

/// # Safety
///
/// The command buffer is recording.
#[inline]
pub(super) unsafe fn after_begin(commands: vk::CommandBuffer, first: Option<u32>) {
    let note = |open: &RefCell<Vec<_>>| {
        let mut open = open.borrow_mut();
        // A label outside all that have timestamps needs no place.
        if first.is_some() || !open.is_empty() {
            open.push(first.map(|first| first + 1));
        }
        if open.len() > 2 * MAX_OPEN {
            open.drain(..MAX_OPEN);
        }
    };
    if let (Ok(()), Some(first)) = (OPEN.try_with(note), first) {
        // SAFETY: by the caller's promise.
        unsafe { write(commands, first) }
    }
}

/// # Safety
///
/// The command buffer is recording.
#[inline]
pub(super) unsafe fn before_end(commands: vk::CommandBuffer) {
    if let Ok(Some(Some(second))) = OPEN.try_with(|open| open.borrow_mut().pop()) {
        // SAFETY: by the caller's promise.
        unsafe { write(commands, second) }
    }
}

/// Writes nothing for another device's pool, so that the scope ends with no time.
#[inline]
unsafe fn write(commands: vk::CommandBuffer, number: u32) {
    // SAFETY: the command buffer is recording. The pool is its device's, and is alive by the
    // promise made to `NumberedPool::new`.
    unsafe {
        if let Some((pool, table)) = POOLS.get((number / SET_SIZE) as usize)
            && table.load(Acquire) == dispatch_table(commands)
            && let Some(real) = loader_functions()
        {
            let (stage, pool) = (vk::PipelineStageFlags::BOTTOM_OF_PIPE, pool.load(Relaxed));
            (real.cmd_write_timestamp)(commands, stage, Handle::from_raw(pool), number % SET_SIZE);
        }
    }
}
