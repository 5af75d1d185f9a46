//! A thread's side of a profiler: its log, and the runs that it is recording.

use std::{
    num::NonZeroU64,
    ops::{Index, IndexMut, Range},
    sync::{
        Arc, Weak,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
};

use super::{reel::Cursor, registry};
use crate::{
    Timing,
    profiler::{
        Reach, Shared,
        driver::QueryKind,
        inbox::{Closing, Log, Mailbox, Marking, Opening, Reservation},
        run::{Run, Token},
        slots::BLOCK_SIZE,
    },
    recorder::{Commands, KeyPin},
    trace::MarkKind,
};

/// A log is handed over at this length even if no outermost scope has closed.
const MAX_LOG: usize = 256;
/// At about this many scopes the thread empties its mailbox itself, since nobody else does.
const MAX_MAILBOX: usize = 16_384;
/// Forgetting a run that is still being recorded only costs another token.
const MAX_RUNS: usize = 8;

pub(super) struct OpenRun {
    pub key: u64,
    pub id: Option<NonZeroU64>,
    pub run: Weak<Run>,
    _pin: KeyPin,
    /// For each kind of query: the slots that are left, and the size of the last lease.
    leases: [(Range<u32>, u32); 2],
    pub cursor: Cursor,
}

impl OpenRun {
    /// Leases grow, so that a recorder with one scope wastes no slots and one with thousands takes
    /// the ledger's lock seldom.
    #[inline(always)]
    pub fn take_slots(
        &mut self,
        profiler: &Shared,
        kind: QueryKind,
        count: u32,
    ) -> Result<u32, Timing> {
        let left = &self.leases[kind as usize].0;
        if left.end - left.start < count {
            self.renew_lease(profiler, kind, count)?;
        }
        let left = &mut self.leases[kind as usize].0;
        left.start += count;
        Ok(left.start - count)
    }

    #[cold]
    fn renew_lease(
        &mut self,
        profiler: &Shared,
        kind: QueryKind,
        least: u32,
    ) -> Result<(), Timing> {
        let (left, size) = &mut self.leases[kind as usize];
        *size = (*size * 4).clamp(least, BLOCK_SIZE);
        let run = self.run.upgrade().ok_or(Timing::NotSubmitted)?;
        *left = run.lease(&*profiler.driver, kind, (least, *size), profiler.max_sets)?;
        Ok(())
    }
}

/// Where a scope's opening is, for as long as it has not been handed over.
#[derive(Clone, Copy, Debug)]
pub(super) struct LogPosition(usize);

impl LogPosition {
    pub const FIRST: Self = Self(0);
}

pub(super) struct Session {
    pub id: u64,
    /// Held only while it is in use, so that an idle thread does not keep a device alive.
    pub profiler: Option<Arc<Shared>>,
    weak: Weak<Shared>,
    mailbox: Arc<Mailbox>,
    log: Log,
    pub runs: Vec<OpenRun>,
}

impl Session {
    #[inline]
    pub fn find_run(&self, key: u64) -> Option<usize> {
        self.runs.iter().rposition(|run| run.key == key)
    }

    /// The run with this key, or else the recorder's own: a pass cannot keep its encoder's key from
    /// being given to another.
    #[inline]
    pub fn run_on(&mut self, commands: &mut impl Commands, key: u64) -> Option<usize> {
        let own_key = commands.place().key;
        (self.find_run(key).or_else(|| self.find_run(own_key))).or_else(|| {
            let (index, token) = self.start_run(own_key, commands.pin_key())?;
            commands.watch(token);
            Some(index)
        })
    }

    /// The token has to be tied to the recorder.
    #[cold]
    pub fn start_run(&mut self, key: u64, pin: KeyPin) -> Option<(usize, Token)> {
        let profiler = self.profiler.as_ref()?;
        profiler.nudge(Reach::Quiet);
        if self.runs.len() == MAX_RUNS {
            let over = self.runs.iter().position(|run| run.run.strong_count() == 0);
            self.runs.remove(over.unwrap_or(0));
        }
        let run = Run::new(&profiler.ledger);
        self.runs.push(OpenRun {
            key,
            id: NonZeroU64::new(run.id),
            run: Arc::downgrade(&run),
            _pin: pin,
            leases: Default::default(),
            cursor: Cursor::default(),
        });
        Some((self.runs.len() - 1, Token::for_run(run, profiler)))
    }

    #[inline]
    pub fn add_name(&mut self, name: &str) -> Range<u32> {
        self.log.add_text(name)
    }

    #[inline]
    pub fn open(&mut self, opening: Opening) -> LogPosition {
        // Also bounds a thread that only leaks its guards.
        self.log.openings.push(opening);
        if self.log.openings.len() > MAX_LOG {
            self.hand_over();
        }
        LogPosition(self.log.openings.len().saturating_sub(1))
    }

    #[inline]
    pub fn close(&mut self, position: LogPosition, closing: Closing) {
        match self.log.openings.get_mut(position.0) {
            Some(opening) if opening.id == closing.id && closing.failure.is_none() => {
                opening.end = Some(closing.at);
            }
            _ => self.log.closings.push(closing),
        }
        if self.log.len() >= MAX_LOG {
            self.hand_over();
        }
    }

    /// At once, since the scopes on the stretch will not come through the log.
    pub fn reserve(&mut self, reservation: Reservation) {
        self.log.reservations.push(reservation);
        self.hand_over();
    }

    pub fn mark(&mut self, kind: MarkKind, name: &str, at: u64) {
        let name = self.log.add_text(name);
        self.log.marks.push(Marking { kind, name, at });
        self.hand_over();
    }

    #[inline]
    pub fn hand_over(&mut self) {
        if self.log.len() > 0 {
            self.post();
        }
    }

    fn post(&mut self) {
        let mut mailbox = self.mailbox.log.lock();
        mailbox.take_from(&mut self.log);
        let full = mailbox.len() + 64 * mailbox.reservations.len() >= MAX_MAILBOX;
        drop(mailbox);
        if full && let Some(profiler) = self.weak.upgrade() {
            profiler.pump(Reach::Quiet);
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.mailbox.log.lock().take_from(&mut self.log);
    }
}

#[derive(Default)]
pub(super) struct Sessions {
    /// An index stays valid while its profiler lives.
    all: Vec<Session>,
    entered: Vec<(u64, usize)>,
    installed: Option<usize>,
    last_token: u64,
    identity: Option<(u32, Arc<str>)>,
    /// Some session may hold a profiler that is neither entered nor installed.
    has_guests: bool,
}

impl Sessions {
    /// This thread's profiler, or else the process's.
    #[inline]
    pub fn ambient(&self) -> Option<usize> {
        self.entered
            .last()
            .map(|&(_, index)| index)
            .or(self.installed)
    }

    pub fn entered_profiler(&self) -> Option<Arc<Shared>> {
        self.all[self.entered.last()?.1].profiler.clone()
    }

    pub fn index_for(&mut self, profiler: &Arc<Shared>) -> usize {
        self.has_guests = true;
        if let Some(index) = self
            .all
            .iter()
            .position(|session| session.id == profiler.id)
        {
            self.all[index]
                .profiler
                .get_or_insert_with(|| profiler.clone());
            return index;
        }
        let (thread, thread_name) = self.identity.get_or_insert_with(thread_identity).clone();
        let mailbox = Arc::new(Mailbox {
            thread,
            thread_name,
            log: Default::default(),
        });
        let mailboxes = {
            let mut mailboxes = profiler.inbox.mailboxes.lock();
            mailboxes.push(mailbox.clone());
            mailboxes.len()
        };
        // The collector is what clears away the mailboxes of threads that have ended.
        if mailboxes % 256 == 0 {
            profiler.pump(Reach::Quiet);
        }
        let session = Session {
            id: profiler.id,
            profiler: Some(profiler.clone()),
            weak: Arc::downgrade(profiler),
            mailbox,
            log: Log::default(),
            runs: Vec::new(),
        };
        let index = self
            .all
            .iter()
            .position(|session| session.weak.strong_count() == 0);
        match index {
            Some(index) => self.all[index] = session,
            None => self.all.push(session),
        }
        index.unwrap_or(self.all.len() - 1)
    }

    /// `None` for the id zero, and for a profiler that is gone.
    #[inline]
    pub fn index_for_id(&mut self, id: u64) -> Option<usize> {
        let held = |session: &Session| session.id == id && session.profiler.is_some();
        self.all.iter().position(held).or_else(|| {
            let profiler = registry::find(NonZeroU64::new(id)?.get())?;
            Some(self.index_for(&profiler))
        })
    }

    pub fn enter(&mut self, profiler: &Arc<Shared>) -> u64 {
        let index = self.index_for(profiler);
        self.last_token += 1;
        self.entered.push((self.last_token, index));
        self.last_token
    }

    /// Returns the profiler, for the caller to drop.
    pub fn leave(&mut self, token: u64) -> Option<Arc<Shared>> {
        let position = self
            .entered
            .iter()
            .rposition(|&(entered, _)| entered == token)?;
        let (_, index) = self.entered.remove(position);
        let profiler = self.all[index].profiler.clone();
        self.has_guests = true;
        self.release_unused();
        profiler
    }

    pub fn set_installed(&mut self, profiler: Option<Arc<Shared>>) {
        self.installed = profiler.map(|profiler| self.index_for(&profiler));
        self.has_guests = true;
        self.release_unused();
    }

    #[inline]
    pub fn release_unused(&mut self) {
        if !std::mem::take(&mut self.has_guests) {
            return;
        }
        for (index, session) in self.all.iter_mut().enumerate() {
            if self.installed != Some(index) && self.entered.iter().all(|&(_, used)| used != index)
            {
                session.hand_over();
                session.profiler = None;
            }
        }
    }

    pub fn hand_over(&mut self) {
        self.all.iter_mut().for_each(Session::hand_over);
    }
}

impl Index<usize> for Sessions {
    type Output = Session;

    #[inline]
    fn index(&self, index: usize) -> &Session {
        &self.all[index]
    }
}

impl IndexMut<usize> for Sessions {
    #[inline]
    fn index_mut(&mut self, index: usize) -> &mut Session {
        &mut self.all[index]
    }
}

/// A small number for this thread's track, and its name.
fn thread_identity() -> (u32, Arc<str>) {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    let number = NEXT.fetch_add(1, Relaxed);
    let thread = std::thread::current();
    (
        number,
        thread
            .name()
            .map_or_else(|| format!("thread {number}").into(), Arc::from),
    )
}
