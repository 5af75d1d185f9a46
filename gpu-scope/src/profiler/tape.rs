//! Tapes: where a thread writes most of its scopes, with no lock, for the collector to read once.
//!
//! A thread reserves a stretch of its tape for one run, and tells the collector so. The collector
//! reads the stretch when the run has settled. An entry is seven words, then `bytes` and `items` if
//! it has either, then its name if that is formatted. Its first word is never zero, and is written
//! last; so a zero word ends a stretch.

use std::{
    ops::Range,
    sync::{
        Arc,
        atomic::{
            AtomicU64,
            Ordering::{Acquire, Relaxed, Release},
        },
    },
};

use super::inbox::{Plan, Shown};
use crate::{Color, Timing};

pub(crate) const TAPE_WORDS: usize = 2048;
/// The longest formatted name that goes on a tape.
pub(crate) const MAX_NAME_LEN: usize = 255;

const FIXED_WORDS: usize = 7;
const PLAN: usize = 1;
const END: usize = 6;

const PRESENT: u64 = 1;
const COVERED: u64 = 2;
const WITHOUT_TIME: u64 = 4;
const BYTES: u64 = 8;
const ITEMS: u64 = 16;

/// One scope, but for its formatted name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    pub site: u32,
    pub color: Color,
    /// Never `Derive`.
    pub plan: Plan,
    /// Never `Not`.
    pub shown: Shown,
    pub covered: bool,
    pub id: u64,
    pub parent: u64,
    pub parent_path: u64,
    pub start: u64,
    pub bytes: Option<u64>,
    pub items: Option<u64>,
}

#[inline]
pub(crate) fn words_needed(has_amounts: bool, name_len: usize) -> usize {
    FIXED_WORDS + 2 * usize::from(has_amounts) + name_len.div_ceil(8)
}

/// The default has no words.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tape(Arc<[AtomicU64]>);

impl Tape {
    pub fn new() -> Self {
        Self((0..TAPE_WORDS).map(|_| AtomicU64::new(0)).collect())
    }

    pub fn stretch(&self, words: Range<usize>) -> Stretch {
        Stretch {
            tape: self.clone(),
            words,
        }
    }

    /// The caller has reserved the words that it needs.
    #[inline(always)]
    pub fn write(&self, at: usize, entry: &Entry, name: &str) {
        let Some((fixed, mut rest)) = self.0.get(at..).and_then(<[_]>::split_first_chunk) else {
            return;
        };
        let [head, plan, id, parent, parent_path, start, _]: &[_; FIXED_WORDS] = fixed;
        let flag = |is_set: bool, flag: u64| if is_set { flag } else { 0 };
        let amounts = flag(entry.bytes.is_some(), BYTES) | flag(entry.items.is_some(), ITEMS);
        plan.store(pack_plan(entry.plan) | (name.len() as u64) << 56, Relaxed);
        id.store(entry.id, Relaxed);
        parent.store(entry.parent, Relaxed);
        parent_path.store(entry.parent_path, Relaxed);
        start.store(entry.start, Relaxed);
        if amounts != 0
            && let [bytes, items, after @ ..] = rest
        {
            bytes.store(entry.bytes.unwrap_or(0), Relaxed);
            items.store(entry.items.unwrap_or(0), Relaxed);
            rest = after;
        }
        if !name.is_empty() {
            write_name(rest, name);
        }
        let [red, green, blue] = entry.color.to_rgb();
        let flags = PRESENT
            | amounts
            | flag(entry.covered, COVERED)
            | flag(entry.shown == Shown::WithoutTime, WITHOUT_TIME);
        let color = u32::from_le_bytes([0, red, green, blue]);
        head.store(
            u64::from(entry.site) << 32 | u64::from(color) | flags,
            Release,
        );
    }

    #[inline]
    pub fn close(&self, at: usize, end: u64) {
        if let Some(word) = self.0.get(at + END) {
            word.store(end + 1, Relaxed);
        }
    }
}

#[derive(Debug)]
pub(crate) struct Stretch {
    tape: Tape,
    words: Range<usize>,
}

impl Stretch {
    /// Those that have been written so far.
    #[inline]
    pub fn entries(&self) -> impl Iterator<Item = Written<'_>> {
        let mut words = self.tape.0.get(self.words.clone()).unwrap_or_default();
        std::iter::from_fn(move || {
            let (fixed, rest) = words.split_first_chunk::<FIXED_WORDS>()?;
            let head = Some(fixed[0].load(Acquire)).filter(|&head| head != 0)?;
            let name_len = (fixed[PLAN].load(Relaxed) >> 56) as usize;
            let extra = words_needed(head & (BYTES | ITEMS) != 0, name_len) - FIXED_WORDS;
            let rest = rest.split_at_checked(extra)?;
            words = rest.1;
            Some(Written {
                head,
                fixed,
                rest: rest.0,
            })
        })
    }

    /// Leaves out this many entries from now on.
    pub fn skip(&mut self, count: usize) {
        let entries = self.entries().take(count);
        self.words.start += entries
            .map(|entry| FIXED_WORDS + entry.rest.len())
            .sum::<usize>();
    }
}

/// An entry on its tape.
#[derive(Clone, Copy)]
pub(crate) struct Written<'a> {
    head: u64,
    fixed: &'a [AtomicU64; FIXED_WORDS],
    rest: &'a [AtomicU64],
}

impl Written<'_> {
    #[inline(always)]
    pub fn entry(self) -> Entry {
        let [_, red, green, blue] = (self.head as u32).to_le_bytes();
        let word = |index: usize| self.fixed[index].load(Relaxed);
        let amount = |flag: u64, index: usize| match self.head & flag {
            0 => None,
            _ => self.rest.get(index).map(|word| word.load(Relaxed)),
        };
        Entry {
            site: (self.head >> 32) as u32,
            color: Color::rgb(red, green, blue),
            plan: self.plan(),
            shown: match self.head & WITHOUT_TIME {
                0 => Shown::Whole,
                _ => Shown::WithoutTime,
            },
            covered: self.head & COVERED != 0,
            id: word(2),
            parent: word(3),
            parent_path: word(4),
            start: word(5),
            bytes: amount(BYTES, 0),
            items: amount(ITEMS, 1),
        }
    }

    #[inline]
    pub fn plan(self) -> Plan {
        let word = self.fixed[PLAN].load(Relaxed);
        match ((word >> 32) as u16, word as u32) {
            (0, reason) => {
                Plan::Untimed(*Timing::ALL.get(reason as usize).unwrap_or(&Timing::Other))
            }
            (stride, slot) => Plan::Measure {
                slot,
                stride: stride.into(),
            },
        }
    }

    /// `None` while the scope is open.
    #[inline]
    pub fn end(self) -> Option<u64> {
        self.fixed[END].load(Relaxed).checked_sub(1)
    }

    /// Empty, unless it is formatted.
    #[inline]
    pub fn name(self, buffer: &mut [[u8; 8]; MAX_NAME_LEN.div_ceil(8)]) -> &str {
        let len = (self.fixed[PLAN].load(Relaxed) >> 56) as usize;
        let words = self.rest.iter().rev().take(len.div_ceil(8)).rev();
        for (bytes, word) in buffer.iter_mut().zip(words) {
            *bytes = word.load(Relaxed).to_le_bytes();
        }
        str::from_utf8(&buffer.as_flattened()[..len]).unwrap_or_default()
    }

    pub fn set_end(self, end: u64) {
        self.fixed[END].store(end + 1, Relaxed);
    }

    /// Takes the place of its plan, so that its slots are not read.
    pub fn set_failure(self, reason: Timing) {
        let name_len = self.fixed[PLAN].load(Relaxed) & 0xFF << 56;
        self.fixed[PLAN].store(name_len | pack_plan(Plan::Untimed(reason)), Relaxed);
    }
}

fn write_name(words: &[AtomicU64], name: &str) {
    let (whole, tail) = name.as_bytes().as_chunks();
    for (word, &bytes) in words.iter().zip(whole) {
        word.store(u64::from_le_bytes(bytes), Relaxed);
    }
    if let Some(word) = words.get(whole.len()).filter(|_| !tail.is_empty()) {
        let pack = |word: u64, &byte: &u8| word << 8 | u64::from(byte);
        word.store(tail.iter().rev().fold(0, pack), Relaxed);
    }
}

#[inline]
fn pack_plan(plan: Plan) -> u64 {
    match plan {
        Plan::Measure { slot, stride } => u64::from(stride) << 32 | u64::from(slot),
        Plan::Derive(reason) | Plan::Untimed(reason) => reason as u64,
    }
}
