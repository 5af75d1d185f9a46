//! This thread's tape, and how its stretches are shared out among runs.

use crate::profiler::tape::{Stretch, TAPE_WORDS, Tape};

/// In words. Stretches grow, so that a run with few scopes takes little.
const FIRST_STRETCH: usize = 32;
const LARGEST_STRETCH: usize = 1024;

/// Where an entry is. No two tapes in the process have the same number, and none has zero.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Spot {
    pub tape: u64,
    pub word: usize,
}

/// What is left of a run's latest stretch.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cursor {
    pub next: Spot,
    pub end: usize,
    size: usize,
    /// The ids of the heir and the pass that its scopes share.
    owners: (u64, u64),
    pub scopes: u32,
}

#[derive(Default)]
pub(super) struct Reel {
    pub tape: Tape,
    pub number: u64,
    reserved: usize,
}

impl Reel {
    #[inline]
    pub fn has_room(&self, cursor: &Cursor, owners: (u64, u64), words: usize) -> bool {
        cursor.next.word + words <= cursor.end
            && cursor.next.tape == self.number
            && cursor.owners == owners
    }

    /// Moves the cursor to a new stretch. `unique` is a number for a new tape, should one be needed.
    pub fn reserve(
        &mut self,
        cursor: &mut Cursor,
        owners: (u64, u64),
        words: usize,
        unique: u64,
    ) -> Stretch {
        let grown = if cursor.owners == owners {
            4 * cursor.size
        } else {
            0
        };
        let size = grown.clamp(FIRST_STRETCH, LARGEST_STRETCH).max(words);
        if self.number == 0 || self.reserved + words.max(FIRST_STRETCH) > TAPE_WORDS {
            (self.tape, self.number, self.reserved) = (Tape::new(), unique, 0);
        }
        let stretch = self.reserved..TAPE_WORDS.min(self.reserved + size);
        self.reserved = stretch.end;
        *cursor = Cursor {
            next: Spot {
                tape: self.number,
                word: stretch.start,
            },
            end: stretch.end,
            size,
            owners,
            scopes: 0,
        };
        self.tape.stretch(stretch)
    }
}
