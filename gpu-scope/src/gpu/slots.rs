//! The life cycle of query slots, free of GPU types.
//!
//! Slots are numbered across query sets and managed in blocks:
//!
//! ```text
//! Free --reset, first lease--> Filling --used up--> Draining --last lease returned--> Free
//! ```
//!
//! A lease is returned only when its commands can no longer run and its values have been read. So
//! a block is never reset or lent again while the GPU may still write to it.

use std::{collections::VecDeque, ops::Range};

/// The most that wgpu allows in one query set.
pub(crate) const SET_SIZE: u32 = 4096;
pub(crate) const BLOCK_SIZE: u32 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Block {
    Free,
    Filling { next: u32, leases: u32 },
    Draining { leases: u32 },
}

#[derive(Debug, Default)]
pub(crate) struct Slots {
    blocks: Vec<Block>,
    /// In order of release, so that neighbours tend to be lent, and then read, together.
    free: VecDeque<u32>,
    filling: Option<u32>,
}

impl Slots {
    pub fn sets(&self) -> u32 {
        self.blocks.len() as u32 / (SET_SIZE / BLOCK_SIZE)
    }

    pub fn add_set(&mut self) {
        for _ in 0..SET_SIZE / BLOCK_SIZE {
            self.free.push_back(self.blocks.len() as u32);
            self.blocks.push(Block::Free);
        }
    }

    /// Lends between `least` and `most` neighbouring slots. `reset` is called for each block before
    /// any of it is lent.
    pub fn lease(
        &mut self,
        least: u32,
        most: u32,
        reset: impl FnOnce(Range<u32>),
    ) -> Option<Range<u32>> {
        if let Some(slots) = self.carve(least, most) {
            return Some(slots);
        }
        let index = self.free.pop_front()?;
        let first = index * BLOCK_SIZE;
        reset(first..first + BLOCK_SIZE);
        self.blocks[index as usize] = Block::Filling {
            next: first,
            leases: 0,
        };
        self.filling = Some(index);
        self.carve(least, most)
    }

    pub fn give_back(&mut self, lease: &Range<u32>) {
        let index = lease.start / BLOCK_SIZE;
        match &mut self.blocks[index as usize] {
            Block::Filling { leases, .. } => *leases -= 1,
            Block::Draining { leases } => {
                let left = *leases - 1;
                self.drain(index, left);
            }
            Block::Free => debug_assert!(false, "a lease of a free block"),
        }
    }

    fn carve(&mut self, least: u32, most: u32) -> Option<Range<u32>> {
        let index = self.filling?;
        let Block::Filling { next, leases } = self.blocks[index as usize] else {
            return None;
        };
        let end = (next + most).min((index + 1) * BLOCK_SIZE);
        if end - next < least {
            self.filling = None;
            self.drain(index, leases);
            return None;
        }
        self.blocks[index as usize] = Block::Filling {
            next: end,
            leases: leases + 1,
        };
        Some(next..end)
    }

    fn drain(&mut self, index: u32, leases: u32) {
        self.blocks[index as usize] = if leases == 0 {
            self.free.push_back(index);
            Block::Free
        } else {
            Block::Draining { leases }
        };
    }
}
