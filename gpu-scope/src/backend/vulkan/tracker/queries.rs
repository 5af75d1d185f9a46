//! A device's query pools.
//!
//! With `hostQueryReset`, a query is reset before it is lent. Without, it is reset by a command
//! buffer of our own just ahead of the program's submission, and so outside every render pass.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use ash::{prelude::VkResult, vk};

use super::mirror::Mirrors;
use crate::{
    backend::vulkan::host::Host,
    gpu::{DeviceFacts, Queries, QueryKind, SET_SIZE, Sets, Values},
};

pub(crate) struct QueryPools {
    pub host: Host,
    pub mirrors: Option<Mirrors>,
    pools: Sets<vk::QueryPool>,
    /// How many slots have been lent, up to twice a set's.
    lent: AtomicU32,
}

impl QueryPools {
    pub const FIRST_SET: Queries = Queries {
        kind: QueryKind::Timestamp,
        slots: 0..SET_SIZE,
    };

    pub fn new(
        host: Host,
        facts: &DeviceFacts,
        memory: vk::PhysicalDeviceMemoryProperties,
    ) -> Self {
        Self {
            host,
            mirrors: Mirrors::if_needed(facts, memory),
            pools: Sets::new(facts.max_sets),
            lent: AtomicU32::new(0),
        }
    }

    #[inline]
    pub fn locate(&self, slot: u32) -> Option<(vk::QueryPool, u32)> {
        let (&pool, index) = self.pools.locate(QueryKind::Timestamp, slot)?;
        Some((pool, index))
    }

    /// # Safety
    ///
    /// `device` is ours and alive, and `index` is below the limit on sets.
    pub unsafe fn add(&self, device: &ash::Device, index: u32) -> VkResult<vk::QueryPool> {
        if let Some((pool, _)) = self.locate(index * SET_SIZE) {
            return Ok(pool);
        }
        let info = vk::QueryPoolCreateInfo::default()
            .query_type(vk::QueryType::TIMESTAMP)
            .query_count(SET_SIZE);
        // SAFETY: by the caller's promise.
        let pool = unsafe {
            if let Some(mirrors) = &self.mirrors {
                mirrors.add(device, index)?;
            }
            device.create_query_pool(&info, None)?
        };
        self.pools.insert(QueryKind::Timestamp, index, pool);
        Ok(pool)
    }

    /// Readies slots for a command buffer that is recording.
    pub fn lend(&self, queries: &Queries) {
        self.reset_from_host(queries);
        let more = |lent: u32| Some((lent + queries.slots.len() as u32).min(2 * SET_SIZE));
        let _ = self.lent.fetch_update(Relaxed, Relaxed, more);
    }

    /// Does nothing where the host cannot reset.
    pub fn reset_from_host(&self, queries: &Queries) {
        self.host.reset(&self.pools, queries);
    }

    /// Whether the first query of a lease is known to have been written since it was lent.
    pub fn is_written(&self, lease: &Queries) -> bool {
        // The first set is lent first, and is reset when the device is instrumented.
        let was_reset = self.host.can_reset() || self.lent.load(Relaxed) <= SET_SIZE;
        let first = Queries {
            kind: lease.kind,
            slots: lease.slots.start..lease.slots.start + 1,
        };
        was_reset
            && matches!(
                self.host.read(&self.pools, &[first]).as_deref(),
                Ok([Ok(_)])
            )
    }

    pub fn read(&self, queries: &[Queries]) -> Values {
        match &self.mirrors {
            Some(mirrors) => mirrors.read(queries),
            None => self.host.read(&self.pools, queries),
        }
    }

    /// # Safety
    ///
    /// `commands` is recording, outside a render pass, for a queue that can reset queries.
    pub unsafe fn record_reset(
        &self,
        device: &ash::Device,
        commands: vk::CommandBuffer,
        leases: &[Queries],
    ) {
        for lease in leases {
            if let Some((pool, first)) = self.locate(lease.slots.start) {
                let count = lease.slots.len() as u32;
                // SAFETY: by the caller's promise; a lease lies within one pool.
                unsafe { device.cmd_reset_query_pool(commands, pool, first, count) }
            }
        }
    }

    /// # Safety
    ///
    /// No pending command uses the pools, and no method is called after this one.
    pub unsafe fn destroy(&self, device: &ash::Device) {
        // SAFETY: by the caller's promise.
        unsafe {
            self.pools
                .iter()
                .for_each(|&pool| device.destroy_query_pool(pool, None));
            if let Some(mirrors) = &self.mirrors {
                mirrors.destroy(device);
            }
        }
    }
}
