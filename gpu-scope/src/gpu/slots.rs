//! The life cycle of query slots, free of GPU types.
//!
//! Slots are numbered across query sets:
//!
//! ```text
//! free --reset, a block at a time--> ready --leased--> held --given back--> free
//! ```
//!
//! A lease is given back only when its commands can no longer run and its values have been read. So
//! a slot is never reset or lent again while the GPU may still write to it. Blocks are taken in
//! turn, round all the sets, so that neighbours tend to be lent, and then read, together.

use std::ops::Range;

/// The most that wgpu allows in one query set.
pub(crate) const SET_SIZE: u32 = 4096;
/// The most slots that are reset, or leased, at once.
pub(crate) const BLOCK_SIZE: u32 = 256;

#[derive(Debug, Default)]
pub(crate) struct Slots {
    /// A bit for each slot, set while it is free.
    free: Vec<u64>,
    /// What is left of the latest block.
    ready: Range<u32>,
    /// No block of this size is free, which spares a search for each scope while all are in use.
    lacking: Option<u32>,
}

impl Slots {
    pub fn sets(&self) -> u32 {
        self.len() / SET_SIZE
    }

    pub fn add_set(&mut self) {
        let first = self.len();
        self.free.extend([0; SET_SIZE as usize / 64]);
        self.give_back(first..first + SET_SIZE);
    }

    /// Lends between `least` and `most` neighbouring slots of one set. `reset` is called for each
    /// block before any of it is lent.
    pub fn lease(
        &mut self,
        least: u32,
        most: u32,
        reset: impl FnOnce(Range<u32>),
    ) -> Option<Range<u32>> {
        if (self.ready.len() as u32) < least {
            self.ready = self.take_block(least)?;
            reset(self.ready.clone());
        }
        let first = self.ready.start;
        self.ready.start = self.ready.end.min(first + most);
        Some(first..self.ready.start)
    }

    pub fn give_back(&mut self, slots: Range<u32>) {
        self.flip(slots);
        self.lacking = None;
    }

    fn len(&self) -> u32 {
        self.free.len() as u32 * 64
    }

    fn take_block(&mut self, least: u32) -> Option<Range<u32>> {
        if self.lacking.is_some_and(|size| size <= least) {
            return None;
        }
        let next = self.ready.end;
        self.flip(self.ready.clone());
        self.ready = next..next;
        let Some(block) = self.find(next, least).or_else(|| self.find(0, least)) else {
            self.lacking = Some(least);
            return None;
        };
        self.flip(block.clone());
        Some(block)
    }

    /// The first `least` or more free neighbours from `start` on, up to a block.
    fn find(&self, mut start: u32, least: u32) -> Option<Range<u32>> {
        loop {
            start = self.first_that(true, start..self.len())?;
            let limit = (start + BLOCK_SIZE).min((start + 1).next_multiple_of(SET_SIZE));
            let end = self.first_that(false, start..limit).unwrap_or(limit);
            if end - start >= least {
                return Some(start..end);
            }
            start = end;
        }
    }

    fn first_that(&self, is_free: bool, slots: Range<u32>) -> Option<u32> {
        words(slots).find_map(|(index, mask)| {
            let word = self.free[index];
            let found = mask & if is_free { word } else { !word };
            (found != 0).then(|| index as u32 * 64 + found.trailing_zeros())
        })
    }

    /// The slots are all free, or none is.
    fn flip(&mut self, slots: Range<u32>) {
        for (index, mask) in words(slots) {
            debug_assert!([0, mask].contains(&(self.free[index] & mask)));
            self.free[index] ^= mask;
        }
    }
}

/// The words that hold the bits of these slots, each with a mask of those bits.
fn words(slots: Range<u32>) -> impl Iterator<Item = (usize, u64)> {
    (slots.start / 64..slots.end.div_ceil(64)).map(move |index| {
        let below = |slot: u32| (1_u128 << slot.saturating_sub(index * 64).min(64)) - 1;
        (
            index as usize,
            (below(slots.end) ^ below(slots.start)) as u64,
        )
    })
}

#[cfg(test)]
mod tests;
