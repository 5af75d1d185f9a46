//! Copying our queries into a wgpu buffer, for lavapipe, which reads them on the host only once the
//! whole device is idle.
//!
//! wgpu resolves only the queries that it has seen written, and waits for each. So the buffer is
//! cleared instead, which gives the barriers that a copy needs, and the hook copies in place of that.

use std::cell::Cell;

use ash::vk;

use super::hook::loader_functions;
use crate::profiler::driver::Queries;

/// Each slot's values are followed by its availability.
pub(crate) struct QueryCopy {
    pub pool: vk::QueryPool,
    pub first: u32,
    pub queries: Queries,
}

impl QueryCopy {
    pub fn words(&self) -> usize {
        self.queries.values() + self.queries.slots.len()
    }
}

thread_local! {
    static WANTED: Cell<Vec<QueryCopy>> = const { Cell::new(Vec::new()) };
}

/// Has the first clearing of a buffer that `encode` finishes do these copies instead.
///
/// # Safety
///
/// The pools are that buffer's device's, and outlive the commands. The cleared range has room for
/// the words of all the copies.
pub(crate) unsafe fn in_place_of_clear<T>(copies: Vec<QueryCopy>, encode: impl FnOnce() -> T) -> T {
    struct Withdraw;
    impl Drop for Withdraw {
        fn drop(&mut self) {
            let _ = WANTED.try_with(Cell::take);
        }
    }
    let (_, _withdraw) = (WANTED.try_with(|wanted| wanted.set(copies)), Withdraw);
    encode()
}

pub(super) unsafe extern "system" fn fill_buffer(
    commands: vk::CommandBuffer,
    buffer: vk::Buffer,
    mut offset: u64,
    size: u64,
    data: u32,
) {
    let Some(real) = loader_functions() else {
        return;
    };
    let copies = WANTED.try_with(Cell::take).unwrap_or_default();
    if copies.is_empty() {
        // SAFETY: the arguments are the caller's.
        unsafe { (real.cmd_fill_buffer)(commands, buffer, offset, size, data) }
    }
    let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WITH_AVAILABILITY;
    for copy in copies {
        let count = copy.queries.slots.len() as u32;
        let stride = 8 * (copy.queries.kind.values_per_slot() as u64 + 1);
        // SAFETY: by the promise made to `in_place_of_clear`. Like a fill, this is a transfer.
        unsafe {
            (real.cmd_copy_query_pool_results)(
                commands, copy.pool, copy.first, count, buffer, offset, stride, flags,
            );
        }
        offset += stride * u64::from(count);
    }
}
