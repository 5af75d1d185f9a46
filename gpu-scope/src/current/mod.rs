//! The only ambient state: each thread's open scopes, and which profiler they go to.

mod announce;
mod close;
mod context;
mod frame;
mod lane;
mod open;
pub(crate) mod pass;
mod reel;
mod registry;
mod session;
mod setting;
mod sites;

use std::{
    cell::RefCell,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

pub use close::Opened;
pub(crate) use close::close;
pub use context::{Parent, in_own_task};
use frame::Frame;
pub(crate) use open::{mark, open, open_group};
pub(crate) use registry::{Gone, install, note_gone, register};
use session::Sessions;

use crate::{profiler::Shared, time, trace::MarkKind};

thread_local! {
    static CURRENT: RefCell<Current> = RefCell::new(Current::default());
}

#[derive(Default)]
struct Current {
    /// Open scopes but for the lane's, oldest first. Those on different recorders need not nest.
    stack: Vec<Frame>,
    passes: pass::Passes,
    sessions: Sessions,
    spare_names: Vec<String>,
    /// The frames whose labels a new scope, or each outermost one in the lane, opens again.
    ancestors: Vec<usize>,
    lane: lane::Lane,
    reel: reel::Reel,
    sites: sites::KnownSites,
    ticker: time::Ticker,
    ids: Ids,
    /// Orders the frames and passes of this thread.
    sequence: u64,
    /// The registry's generation when this thread last looked.
    generation: u64,
}

/// `None` while the thread is ending, or if a scope is opened from within our own calls.
#[inline]
fn with<T>(action: impl FnOnce(&mut Current) -> T) -> Option<T> {
    with_lane(|current| {
        current.end_lane();
        action(current)
    })
}

/// As `with`, for an action that leaves the stack and the sessions alone while there is a lane.
#[inline(always)]
fn with_lane<T>(action: impl FnOnce(&mut Current) -> T) -> Option<T> {
    let borrow = |current: &RefCell<Current>| Some(action(&mut *current.try_borrow_mut().ok()?));
    CURRENT.try_with(borrow).ok().flatten()
}

/// Numbers that are unique within the process, and never zero.
#[derive(Default)]
struct Ids(std::ops::Range<u64>);

impl Ids {
    #[inline]
    fn next(&mut self) -> u64 {
        const CHUNK: u64 = 256;
        static NEXT: AtomicU64 = AtomicU64::new(1);
        if self.0.is_empty() {
            let first = NEXT.fetch_add(CHUNK, Relaxed);
            self.0 = first..first + CHUNK;
        }
        self.0.start += 1;
        self.0.start - 1
    }
}

impl Current {
    #[inline]
    fn next_in_sequence(&mut self) -> u64 {
        self.sequence += 1;
        self.sequence
    }

    /// Catches up with what other threads have done, at the price of one load.
    #[inline]
    fn refresh(&mut self) {
        let generation = registry::generation();
        if self.generation != generation {
            self.generation = generation;
            self.catch_up();
        }
    }

    #[cold]
    fn catch_up(&mut self) {
        self.end_lane();
        self.sessions.set_installed(registry::installed());
        self.sessions.hand_over();
        // Such scopes must not adopt later ones.
        self.stack
            .retain(|frame| frame.is_copy || !registry::is_gone(frame.lineage.id, frame.run));
    }

    #[inline]
    fn recycle_name(&mut self, name: String) {
        if name.capacity() <= 4096 && self.spare_names.len() < 64 {
            self.spare_names.push(name);
        }
    }
}

/// An empty buffer, which has room if one has been used before.
pub(crate) fn spare_name() -> String {
    let mut name = with_lane(|current| current.spare_names.pop())
        .flatten()
        .unwrap_or_default();
    name.clear();
    name
}

/// For a scope that another profiler opened.
#[cfg(feature = "wgpu-profiler")]
pub(crate) fn new_id() -> u64 {
    with(|current| current.ids.next()).unwrap_or_else(|| Ids::default().next())
}

pub(crate) fn recycle_name(name: String) {
    with_lane(|current| current.recycle_name(name));
}

pub(crate) fn enter(profiler: &Arc<Shared>) -> u64 {
    with(|current| current.sessions.enter(profiler)).unwrap_or_default()
}

pub(crate) fn leave(token: u64) {
    // Dropped out here, where a profiler that ends with it may run callbacks that open scopes.
    drop(with(|current| current.sessions.leave(token)));
}

/// Lets the collector see all that this thread has recorded.
pub(crate) fn hand_over() {
    with(|current| current.sessions.hand_over());
}

pub(crate) fn mark_frame(profiler: &Arc<Shared>) {
    with(|current| {
        let index = current.sessions.index_for(profiler);
        current.sessions[index].mark(MarkKind::Frame, "frame", current.ticker.exact());
        current.sessions.release_unused();
    });
}
