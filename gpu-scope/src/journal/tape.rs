//! Tapes: where a thread writes its ordinary scopes, with no lock and no allocation.
//!
//! A tape is an array of atomic words. A thread reserves a *stretch* of its tape for scopes that
//! have the same ties, and sends the stretch through the log while it is still blank. It then
//! appends an *entry* for each scope. The collector reads the stretch once the run has settled.
//!
//! ```text
//! word 0   site (32 bits), colour (24), flags (8). Never zero, and written last
//!      1   length of the formatted name (8), unused (8), stride (16), slot or reason (32)
//!      2-5 id, parent, parent's path, start
//!      6   end + 1; zero while the scope is open
//!      then `bytes` and `items` if the scope has either, and then the formatted name
//! ```
//!
//! A zero where an entry would begin ends a stretch. Closing a scope writes into its entry, which
//! any thread can find by the tape's id.

use std::{
    num::NonZeroU64,
    ops::Range,
    sync::{
        Arc, LazyLock, Weak,
        atomic::{
            AtomicU64,
            Ordering::{Acquire, Relaxed, Release},
        },
    },
};

use rustc_hash::FxHashMap;

use super::{Closing, Opening, PathKey, Plan, Shown, SiteId};
use crate::{
    Color, Timing,
    id::{ScopeId, TapeId},
    lock::Lock,
};

const TAPE_WORDS: usize = 2048;
/// In words. A run's stretches grow, so that a run with few scopes takes little tape.
const FIRST_STRETCH: usize = 32;
const LARGEST_STRETCH: usize = 1024;
const MAX_NAME_LEN: usize = 255;

const FIXED_WORDS: usize = 7;
const PLAN: usize = 1;
const END: usize = 6;
const NAME_LEN_SHIFT: u32 = 56;

const PRESENT: u64 = 1;
const COVERED: u64 = 2;
const WITHOUT_TIME: u64 = 4;
const BYTES: u64 = 8;
const ITEMS: u64 = 16;
const SUMMED: u64 = 32;

static TAPES: LazyLock<Lock<FxHashMap<TapeId, Weak<Tape>>>> = LazyLock::new(Lock::default);

pub(crate) type NameBuffer = [[u8; 8]; MAX_NAME_LEN.div_ceil(8)];

struct Tape {
    id: TapeId,
    words: Box<[AtomicU64; TAPE_WORDS]>,
}

impl Tape {
    fn new() -> Arc<Self> {
        let tape = Arc::new(Self {
            id: TapeId::unique(),
            words: Box::new([const { AtomicU64::new(0) }; TAPE_WORDS]),
        });
        TAPES.lock().insert(tape.id, Arc::downgrade(&tape));
        tape
    }

    #[inline]
    fn close(&self, entry: usize, closing: Closing) {
        if let Some(reason) = closing.failure {
            let plan = &self.words[entry + PLAN];
            let name_len = plan.load(Relaxed) >> NAME_LEN_SHIFT;
            plan.store(name_len << NAME_LEN_SHIFT | reason as u64, Relaxed);
        }
        self.words[entry + END].store(closing.at + 1, Release);
    }
}

impl Drop for Tape {
    fn drop(&mut self) {
        TAPES.lock().remove(&self.id);
    }
}

/// The size of a scope's entry, or `None` if a tape cannot express the scope.
#[inline(always)]
pub(crate) fn words_needed(opening: &Opening, formatted: &str) -> Option<usize> {
    // A scope that derives its time has to be known to the collector before its children finish.
    let derives = matches!(opening.plan, Plan::Derive(_));
    debug_assert!(opening.shown != Shown::Not, "passes are logged");
    if derives || formatted.len() > MAX_NAME_LEN {
        return None;
    }
    let has_amounts = opening.bytes.is_some() || opening.items.is_some();
    Some(entry_len(has_amounts, formatted.len()))
}

#[inline]
fn entry_len(has_amounts: bool, name_len: usize) -> usize {
    FIXED_WORDS + 2 * usize::from(has_amounts) + name_len.div_ceil(8)
}

/// Where an entry is.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TapeSpot {
    tape: TapeId,
    word: u32,
}

/// The place for a run's next entry.
#[derive(Default)]
pub(crate) struct Cursor {
    tape: Option<Arc<Tape>>,
    /// What is left of the stretch.
    free: Range<usize>,
    stretch_size: usize,
}

impl Cursor {
    /// Leaves the rest of the stretch blank, and starts again with small stretches.
    pub fn leave_stretch(&mut self) {
        self.free = 0..0;
        self.stretch_size = 0;
    }

    #[inline]
    pub fn has_room(&self, words: usize) -> bool {
        self.free.start + words <= self.free.end
    }

    /// `words` comes from `words_needed`, and the stretch has room for them.
    #[inline(always)]
    pub fn write(&mut self, opening: &Opening, formatted: &str, words: usize) -> Option<TapeSpot> {
        let word = self.free.start;
        debug_assert!(self.has_room(words));
        let tape = self.tape.as_deref()?;
        let (fixed, rest) = tape.words.get(word..)?.split_first_chunk()?;
        write_entry(fixed, rest, opening, formatted);
        self.free.start += words;
        Some(TapeSpot {
            tape: tape.id,
            word: word as u32,
        })
    }
}

/// A thread's latest tape.
#[derive(Default)]
pub(crate) struct TapeWriter {
    tape: Option<Arc<Tape>>,
    reserved: usize,
}

impl TapeWriter {
    /// Whether the cursor is on this tape, where closing a scope takes no lock.
    pub fn has(&self, cursor: &Cursor) -> bool {
        self.tape.as_ref().map(Arc::as_ptr) == cursor.tape.as_ref().map(Arc::as_ptr)
    }

    /// Moves the cursor to a new stretch of at least `words`.
    pub fn reserve(&mut self, cursor: &mut Cursor, words: usize) -> Stretch {
        if self.reserved + words.max(FIRST_STRETCH) > TAPE_WORDS {
            *self = Self::default();
        }
        let tape = self.tape.get_or_insert_with(Tape::new).clone();
        let grown = 4 * cursor.stretch_size;
        let stretch_size = grown.clamp(FIRST_STRETCH, LARGEST_STRETCH).max(words);
        let words = self.reserved..TAPE_WORDS.min(self.reserved + stretch_size);
        self.reserved = words.end;
        *cursor = Cursor {
            tape: Some(tape.clone()),
            free: words.clone(),
            stretch_size,
        };
        Stretch { tape, words }
    }

    /// Ends a scope on this tape or any other.
    #[inline]
    pub fn close(&self, spot: TapeSpot, closing: Closing) {
        match &self.tape {
            Some(tape) if tape.id == spot.tape => tape.close(spot.word as usize, closing),
            _ => close_on_other_tape(spot, closing),
        }
    }
}

#[cold]
fn close_on_other_tape(spot: TapeSpot, closing: Closing) {
    let tape = TAPES.lock().get(&spot.tape).and_then(Weak::upgrade);
    // A tape is gone only when the collector has finished all the scopes on it.
    if let Some(tape) = tape {
        tape.close(spot.word as usize, closing);
    }
}

#[inline(always)]
fn write_entry(
    fixed: &[AtomicU64; FIXED_WORDS],
    mut rest: &[AtomicU64],
    opening: &Opening,
    formatted: &str,
) {
    let [head, plan, id, parent, parent_path, start, _end] = fixed;
    let packed_plan = match opening.plan {
        Plan::Measure { slot, stride } => u64::from(stride) << 32 | u64::from(slot),
        Plan::Derive(reason) | Plan::Untimed(reason) => reason as u64,
    };
    let name_len = formatted.len() as u64;
    plan.store(name_len << NAME_LEN_SHIFT | packed_plan, Relaxed);
    id.store(opening.id.0.get(), Relaxed);
    parent.store(opening.parent.map_or(0, |id| id.0.get()), Relaxed);
    parent_path.store(opening.parent_path.map_or(0, |key| key.0.get()), Relaxed);
    start.store(opening.start, Relaxed);

    let flag = |is_set: bool, flag: u64| if is_set { flag } else { 0 };
    let amounts = flag(opening.bytes.is_some(), BYTES) | flag(opening.items.is_some(), ITEMS);
    if amounts != 0
        && let [bytes, items, after @ ..] = rest
    {
        bytes.store(opening.bytes.unwrap_or(0), Relaxed);
        items.store(opening.items.unwrap_or(0), Relaxed);
        rest = after;
    }
    if !formatted.is_empty() {
        write_name(rest, formatted);
    }

    let flags = PRESENT
        | amounts
        | flag(opening.is_covered, COVERED)
        | flag(opening.is_summed, SUMMED)
        | flag(opening.shown == Shown::WithoutTime, WITHOUT_TIME);
    let [red, green, blue] = opening.color.to_rgb();
    let color = u64::from(u32::from_le_bytes([0, red, green, blue]));
    head.store(u64::from(opening.site.0) << 32 | color | flags, Release);
}

fn write_name(words: &[AtomicU64], name: &str) {
    let (whole, tail) = name.as_bytes().as_chunks();
    for (word, &bytes) in words.iter().zip(whole) {
        word.store(u64::from_le_bytes(bytes), Relaxed);
    }
    if !tail.is_empty() {
        let pack = |word: u64, &byte: &u8| word << 8 | u64::from(byte);
        words[whole.len()].store(tail.iter().rev().fold(0, pack), Relaxed);
    }
}

/// The collector's view of a part of a tape.
pub(crate) struct Stretch {
    tape: Arc<Tape>,
    words: Range<usize>,
}

impl Stretch {
    /// The entries that have been written so far.
    #[inline]
    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        let mut words = &self.tape.words[self.words.clone()];
        std::iter::from_fn(move || {
            let (fixed, after) = words.split_first_chunk::<FIXED_WORDS>()?;
            let head = fixed[0].load(Acquire);
            if head == 0 {
                return None;
            }
            let len = entry_len(head & (BYTES | ITEMS) != 0, name_len(fixed));
            let (rest, after) = after.split_at(len - FIXED_WORDS);
            words = after;
            Some(Entry { head, fixed, rest })
        })
    }

    /// Leaves out this many entries from now on.
    pub fn skip(&mut self, count: usize) {
        let skipped = self.entries().take(count);
        self.words.start += skipped.map(|it| FIXED_WORDS + it.rest.len()).sum::<usize>();
    }
}

#[inline]
fn name_len(fixed: &[AtomicU64; FIXED_WORDS]) -> usize {
    (fixed[PLAN].load(Relaxed) >> NAME_LEN_SHIFT) as usize
}

#[derive(Clone, Copy)]
pub(crate) struct Entry<'a> {
    head: u64,
    fixed: &'a [AtomicU64; FIXED_WORDS],
    rest: &'a [AtomicU64],
}

impl Entry<'_> {
    #[inline(always)]
    pub fn opening(self) -> Opening {
        let [_, _, id, parent, parent_path, start, _] = self.fixed;
        debug_assert!(id.load(Relaxed) != 0, "the head is written after the id");
        let non_zero = |word: &AtomicU64| NonZeroU64::new(word.load(Relaxed));
        let has = |flag: u64| self.head & flag != 0;
        let amount = |flag: u64, index: usize| has(flag).then(|| self.rest[index].load(Relaxed));
        let [_, red, green, blue] = (self.head as u32).to_le_bytes();
        Opening {
            id: ScopeId(non_zero(id).unwrap_or(NonZeroU64::MAX)),
            parent: non_zero(parent).map(ScopeId),
            parent_path: non_zero(parent_path).map(PathKey),
            site: SiteId((self.head >> 32) as u32),
            color: Color::rgb(red, green, blue),
            plan: self.plan(),
            shown: if has(WITHOUT_TIME) {
                Shown::WithoutTime
            } else {
                Shown::Whole
            },
            is_covered: has(COVERED),
            is_summed: has(SUMMED),
            start: start.load(Relaxed),
            bytes: amount(BYTES, 0),
            items: amount(ITEMS, 1),
        }
    }

    /// A closing's failure has taken the place of the plan that the scope opened with.
    #[inline]
    pub fn plan(self) -> Plan {
        let word = self.fixed[PLAN].load(Relaxed);
        let (stride, slot) = (u32::from((word >> 32) as u16), word as u32);
        if stride == 0 {
            return Plan::Untimed(*Timing::ALL.get(slot as usize).unwrap_or(&Timing::Other));
        }
        Plan::Measure { slot, stride }
    }

    /// `None` while the scope is open.
    #[inline]
    pub fn end(self) -> Option<u64> {
        self.fixed[END].load(Acquire).checked_sub(1)
    }

    #[inline]
    pub fn formatted_name(self, buffer: &mut NameBuffer) -> &str {
        let len = name_len(self.fixed);
        if len == 0 {
            return "";
        }
        let words = &self.rest[self.rest.len() - len.div_ceil(8)..];
        for (bytes, word) in buffer.iter_mut().zip(words) {
            *bytes = word.load(Relaxed).to_le_bytes();
        }
        str::from_utf8(&buffer.as_flattened()[..len]).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests;
