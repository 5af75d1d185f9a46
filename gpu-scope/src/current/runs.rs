//! The runs that a thread is recording, each with its leased slots and its place on the tape.

use std::{
    ops::Range,
    sync::{Arc, Weak},
};

use super::{Key, KeyPin, ThisThread, fast_path::Cached};
use crate::{
    Timing,
    gpu::{BLOCK_SIZE, QueryKind, Run},
    hub::{Hub, Token},
    id::{ProfilerId, RunId},
    journal::{
        Closing, Cursor, LogItem, Opening, Reservation, TapeSpot, TapeWriter, Ties, words_needed,
    },
};

/// Forgetting a run that is still being recorded only costs another token.
const MAX_RUNS: usize = 16;

struct OpenRun {
    profiler: ProfilerId,
    key: Key,
    _pin: KeyPin,
    id: RunId,
    run: Weak<Run>,
    /// By the kind of query.
    leases: [Lease; 2],
    cursor: Cursor,
    /// What the scopes on the cursor's stretch share.
    ties: Ties,
}

#[derive(Default)]
struct Lease {
    left: Range<u32>,
    size: u32,
}

/// Valid until a run is started or forgotten.
#[derive(Clone, Copy, Debug)]
pub(super) struct RunIndex(usize);

#[derive(Default)]
pub(super) struct Runs {
    open: Vec<OpenRun>,
    tape: TapeWriter,
}

impl Runs {
    pub fn find(&self, hub: &Hub, key: Key) -> Option<RunIndex> {
        let is_it = |run: &OpenRun| run.key == key && run.profiler == hub.id();
        let index = self.open.iter().rposition(is_it)?;
        // The collector would never look at a scope that joined a run after its end.
        (!hub.has_settled(self.open[index].id)).then_some(RunIndex(index))
    }

    pub fn start(&mut self, hub: &Arc<Hub>, key: Key, pin: KeyPin) -> (RunIndex, Token) {
        if self.open.len() == MAX_RUNS {
            let over = self.open.iter().position(|it| it.run.strong_count() == 0);
            self.open.remove(over.unwrap_or(0));
        }
        let run = hub.new_run();
        self.open.push(OpenRun {
            profiler: hub.id(),
            key,
            _pin: pin,
            id: run.id(),
            run: Arc::downgrade(&run),
            leases: Default::default(),
            cursor: Cursor::default(),
            ties: Ties::default(),
        });
        let token = Token::for_run(run, hub);
        (RunIndex(self.open.len() - 1), token)
    }

    pub fn forget(&mut self, id: RunId) {
        self.open.retain(|run| run.id != id);
    }

    /// No more scopes come on this recorder, so the slots that are left over serve others.
    pub fn end(&mut self, key: Key) {
        for mut open in self.open.extract_if(.., |open| open.key == key) {
            let kind = QueryKind::Timestamp;
            let slots = std::mem::take(&mut open.leases[kind as usize].left);
            if let Some(run) = open.run.upgrade() {
                run.give_back_unused(crate::gpu::Queries { kind, slots });
            }
        }
    }

    pub fn id(&self, index: RunIndex) -> RunId {
        self.open[index.0].id
    }

    /// The first of `count` neighbouring slots.
    #[inline(always)]
    pub fn take_slots(
        &mut self,
        index: RunIndex,
        hub: &Hub,
        kind: QueryKind,
        count: u32,
    ) -> Result<u32, Timing> {
        let run = &mut self.open[index.0];
        let lease = &mut run.leases[kind as usize];
        if lease.left.end - lease.left.start < count {
            lease.renew(&run.run, hub, kind, count)?;
        }
        lease.left.start += count;
        Ok(lease.left.start - count)
    }

    /// Readies the run's cursor for scopes with these ties.
    pub fn tie(&mut self, index: RunIndex, ties: Ties) {
        let run = &mut self.open[index.0];
        if run.ties != ties || !self.tape.has(&run.cursor) {
            run.ties = ties;
            run.cursor.leave_stretch();
        }
    }

    /// `None` if a tape cannot express the scope.
    #[inline(always)]
    pub fn write_on_tape(
        &mut self,
        cached: &Cached,
        thread: &ThisThread,
        opening: &Opening,
        formatted_name: &str,
    ) -> Option<TapeSpot> {
        let words = words_needed(opening, formatted_name)?;
        let run = &mut self.open[cached.run.0];
        if !run.cursor.has_room(words) {
            run.reserve(&mut self.tape, words, &cached.hub, thread);
        }
        run.cursor.write(opening, formatted_name, words)
    }

    #[inline]
    pub fn close_on_tape(&self, spot: TapeSpot, closing: Closing) {
        self.tape.close(spot, closing);
    }
}

impl OpenRun {
    #[cold]
    fn reserve(&mut self, tape: &mut TapeWriter, words: usize, hub: &Hub, thread: &ThisThread) {
        let reservation = Reservation {
            stretch: tape.reserve(&mut self.cursor, words),
            ties: self.ties,
            thread: thread.get(),
        };
        hub.log(LogItem::Reserved(self.id, reservation), "");
    }
}

impl Lease {
    /// Leases grow, so that a recorder with one scope wastes no slots, and one with thousands
    /// seldom takes the ledger's lock.
    #[cold]
    fn renew(
        &mut self,
        run: &Weak<Run>,
        hub: &Hub,
        kind: QueryKind,
        least: u32,
    ) -> Result<(), Timing> {
        self.size = (self.size * 4).clamp(least, BLOCK_SIZE);
        let run = run.upgrade().ok_or(Timing::NotSubmitted)?;
        self.left = run.lease(hub.driver(), kind, least, self.size)?;
        Ok(())
    }
}
