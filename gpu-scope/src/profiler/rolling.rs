//! Rolling statistics for each scope path.

use std::{hash::BuildHasher, time::Duration};

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::{trace::Percentiles, warn::warn_once};

const WINDOW: usize = 128;
const NEIGHBOURS: usize = 8;
const MAX_PATHS: usize = 4096;
/// In nanoseconds. When the table is full, paths unused for this long make room.
const FORGET_AFTER: u64 = 10_000_000_000;

/// GPU times of the latest 128 timed scopes with one path, from
/// [`Profiler::stats`](crate::Profiler::stats).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PathStats {
    /// The last name in the path.
    pub name: String,
    /// The number of names before it. Its parent is the nearest earlier entry that is less deep.
    pub depth: usize,
    /// How many scopes with this path have had a GPU time, since the profiler was made.
    pub count: u64,
    /// The mean. This and the following are `None` while `count` is zero.
    pub mean: Option<Duration>,
    /// The median.
    pub median: Option<Duration>,
    /// The 95th percentile.
    pub p95: Option<Duration>,
    /// The longest.
    pub max: Option<Duration>,
}

#[inline]
pub(crate) fn hash_name(name: &str) -> u64 {
    FxBuildHasher.hash_one(name)
}

/// A path is known by a hash of all its names, which is zero only above the roots.
#[inline]
pub(crate) fn path_key(parent: u64, name_hash: u64) -> u64 {
    let product = u128::from(parent.rotate_left(29) ^ name_hash) * 0x9e37_79b9_7f4a_7c15;
    (product as u64 ^ (product >> 64) as u64) | 1
}

/// Where a path's statistics are, unless it has had to make room since.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Path {
    key: u64,
    index: u32,
}

#[derive(Debug, Default)]
struct Entry {
    key: u64,
    parent: u64,
    name: String,
    count: u64,
    /// When it was first and last recorded.
    first: u64,
    used: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Rolling {
    entries: Vec<Entry>,
    /// `WINDOW` for each entry, placed by `sample_at`.
    samples: Vec<u64>,
    indices: FxHashMap<u64, u32>,
    free: Vec<u32>,
    next_sweep: u64,
}

/// Neighbouring paths tend to get a sample each in every frame, so those share a cache line.
#[inline]
fn sample_at(index: usize, nth: usize) -> usize {
    (index / NEIGHBOURS * WINDOW + nth) * NEIGHBOURS + index % NEIGHBOURS
}

impl Rolling {
    #[inline]
    pub fn path(&mut self, parent: u64, (name, hash): (&str, u64), now: u64) -> Path {
        let key = path_key(parent, hash);
        let index = match self.indices.get(&key) {
            Some(&index) => index,
            None => self.add(key, parent, name, now).unwrap_or(u32::MAX),
        };
        if let Some(entry) = self.entries.get_mut(index as usize) {
            (entry.first, entry.used) = (entry.first.min(now), now);
        }
        Path { key, index }
    }

    #[inline]
    pub fn record(&mut self, path: Path, nanos: u64) {
        let index = path.index as usize;
        if let Some(entry) = self
            .entries
            .get_mut(index)
            .filter(|entry| entry.key == path.key)
        {
            self.samples[sample_at(index, entry.count as usize % WINDOW)] = nanos;
            entry.count += 1;
        }
    }

    /// Depth first, with siblings in the order of their first appearance.
    pub fn snapshot(&self) -> Vec<PathStats> {
        let mut children: FxHashMap<u64, Vec<usize>> = FxHashMap::default();
        let mut order: Vec<_> = self.entries.iter().enumerate().collect();
        order.sort_by_key(|(_, entry)| entry.first);
        for (index, entry) in order.into_iter().rev() {
            if entry.key != 0 {
                let known = self.indices.contains_key(&entry.parent);
                children
                    .entry(if known { entry.parent } else { 0 })
                    .or_default()
                    .push(index);
            }
        }
        let mut stats = Vec::with_capacity(self.indices.len());
        let roots = children.remove(&0).unwrap_or_default();
        let mut stack: Vec<_> = roots.into_iter().map(|index| (index, 0)).collect();
        while let Some((index, depth)) = stack.pop() {
            stats.push(self.summarize(index, depth));
            let below = children
                .remove(&self.entries[index].key)
                .unwrap_or_default();
            stack.extend(below.into_iter().map(|child| (child, depth + 1)));
        }
        stats
    }

    fn summarize(&self, index: usize, depth: usize) -> PathStats {
        let entry = &self.entries[index];
        let len = entry.count.min(WINDOW as u64) as usize;
        let mut window = [0; WINDOW];
        let window = &mut window[..len];
        for (nth, sample) in window.iter_mut().enumerate() {
            *sample = self.samples[sample_at(index, nth)];
        }
        let percentiles = Percentiles::of(window);
        PathStats {
            name: entry.name.clone(),
            depth,
            count: entry.count,
            mean: window
                .iter()
                .sum::<u64>()
                .checked_div(len as u64)
                .map(Duration::from_nanos),
            median: percentiles.map(|it| Duration::from_nanos(it.median)),
            p95: percentiles.map(|it| Duration::from_nanos(it.p95)),
            max: percentiles.map(|it| Duration::from_nanos(it.max)),
        }
    }

    #[cold]
    fn add(&mut self, key: u64, parent: u64, name: &str, now: u64) -> Option<u32> {
        if self.entries.len() < MAX_PATHS {
            self.free.push(self.entries.len() as u32);
            self.entries.push(Entry::default());
            self.samples
                .resize(self.entries.len().next_multiple_of(NEIGHBOURS) * WINDOW, 0);
        } else if self.free.is_empty() && now >= self.next_sweep {
            self.sweep(now);
        }
        let index = self.free.pop()?;
        let entry = &mut self.entries[index as usize];
        (entry.key, entry.parent, entry.count, entry.first) = (key, parent, 0, now);
        name.clone_into(&mut entry.name);
        self.indices.insert(key, index);
        Some(index)
    }

    fn sweep(&mut self, now: u64) {
        self.next_sweep = now + FORGET_AFTER / 10;
        // A long-open scope is in use for as long as its descendants are.
        for index in 0..self.entries.len() {
            let (used, mut parent) = (self.entries[index].used, self.entries[index].parent);
            while let Some(&above) = self.indices.get(&parent) {
                let above = &mut self.entries[above as usize];
                if above.used >= used {
                    break;
                }
                (above.used, parent) = (used, above.parent);
            }
        }
        for (index, entry) in self.entries.iter_mut().enumerate() {
            if entry.used + FORGET_AFTER < now {
                self.indices.remove(&std::mem::take(&mut entry.key));
                self.free.push(index as u32);
            }
        }
    }

    pub fn warn_if_full(&self) {
        if self.indices.len() == MAX_PATHS {
            warn_once!(
                "rolling statistics keep {MAX_PATHS} scope paths, and leave out further ones"
            );
        }
    }
}
