//! Carrying open scopes to other threads, and across `.await`.

use std::{
    fmt,
    future::poll_fn,
    pin::{Pin, pin},
    sync::Arc,
    task::Poll,
};

use super::{Current, Visit, stack::Stack, with};
use crate::{Level, hub::Hold, level};

/// The scopes that were open, and the profiler that was entered, at some point: for work that
/// carries on elsewhere.
///
/// A scope that derives its time is sure to take in only the work that was recorded before it closed.
/// Later work counts if the scope has not finished by then.
///
/// ```
/// # fn record_shadows() {}
/// gpu_scope::scope!("frame");
/// let parent = gpu_scope::Parent::current();
/// std::thread::scope(|threads| {
///     threads.spawn(|| parent.run(record_shadows));
/// });
/// ```
#[derive(Clone, Default)]
pub struct Parent {
    scopes: Stack,
    profiler: Option<Arc<Hold>>,
}

impl Parent {
    /// Where this thread or task stands now.
    pub fn current() -> Self {
        if cfg!(feature = "off") {
            return Self::default();
        }
        let snapshot = with(|current| {
            current.read_notices();
            Self {
                scopes: current.stack.copy(),
                profiler: current.profilers.entered().and_then(|hub| Hold::on(hub)),
            }
        });
        snapshot.unwrap_or_default()
    }

    /// Runs `work` inside this parent. Scopes that are open on the running thread are out of sight
    /// meanwhile, so a stolen job does not adopt a stranger's.
    pub fn run<T>(&self, work: impl FnOnce() -> T) -> T {
        let mut parent = self.clone();
        let _inside = parent.enter();
        work()
    }

    /// Runs a future inside this parent, on whichever thread polls it. The scopes that it opens
    /// stay its own across `.await`. An annotated `async fn` does this by itself.
    pub async fn wrap<F: IntoFuture>(self, future: F) -> F::Output {
        let future = pin!(Some(future.into_future()));
        let mut task = Task {
            parent: self,
            future,
        };
        poll_fn(|waker| {
            let _inside = task.parent.enter();
            task.future
                .as_mut()
                .as_pin_mut()
                .map_or(Poll::Pending, |future| future.poll(waker))
        })
        .await
    }

    #[inline]
    fn enter(&mut self) -> Option<Inside<'_>> {
        if cfg!(feature = "off") {
            return None;
        }
        let visit = self.profiler.as_ref().map(|hold| super::enter(hold.hub()));
        let has_swapped = self.swap_scopes();
        Some(Inside {
            parent: self,
            visit,
            has_swapped,
        })
    }

    /// False if the thread's state is out of reach.
    fn swap_scopes(&mut self) -> bool {
        let swap = |current: &mut Current| {
            std::mem::swap(&mut current.stack, &mut self.scopes);
            current.update_owner();
        };
        with(swap).is_some()
    }
}

impl fmt::Debug for Parent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Parent")
            .field(&self.scopes.last().map(|open| self.scopes.name_of(open)))
            .finish()
    }
}

/// Gives the body of an annotated `async fn` a stack of its own.
pub async fn in_own_task<F: Future>(body: F) -> F::Output {
    let parent = if level() == Level::Off {
        Parent::default()
    } else {
        Parent::current()
    };
    parent.wrap(body).await
}

/// While this lives, the parent holds the thread's own scopes.
struct Inside<'a> {
    parent: &'a mut Parent,
    visit: Option<Visit>,
    has_swapped: bool,
}

impl Drop for Inside<'_> {
    fn drop(&mut self) {
        if self.has_swapped {
            self.parent.swap_scopes();
        }
        if let Some(visit) = self.visit {
            super::leave(visit);
        }
    }
}

/// Drops a cancelled future inside its parent, where its guards find their scopes.
struct Task<'a, F> {
    parent: Parent,
    future: Pin<&'a mut Option<F>>,
}

impl<F> Drop for Task<'_, F> {
    fn drop(&mut self) {
        let _inside = self.parent.enter();
        self.future.set(None);
    }
}
