//! Carrying open scopes to other threads, and across `.await`.

use std::{
    fmt,
    future::poll_fn,
    pin::{Pin, pin},
    sync::Arc,
    task::Poll,
};

use super::{Frame, with};
use crate::{Level, level, profiler::Shared};

/// The scopes that were open, and the profiler that was entered, at some point: for work that
/// carries on elsewhere.
///
/// A scope that derives its time takes in only the work that was recorded before it closed.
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
    frames: Vec<Frame>,
    profiler: Option<Arc<Shared>>,
    /// Tells the thread that the frames were last on.
    thread: usize,
}

impl Parent {
    /// Where this thread or task stands now.
    pub fn current() -> Self {
        if cfg!(feature = "off") {
            return Self::default();
        }
        let snapshot = with(|current| {
            current.refresh();
            // The collector has to know a parent before its children.
            current.sessions.hand_over();
            let copy = |frame: &Frame| Frame {
                is_copy: true,
                capture: None,
                taped: None,
                ..frame.clone()
            };
            let frames = current.stack.iter().map(copy).collect();
            let thread = std::ptr::from_ref(current).addr();
            Self {
                frames,
                profiler: current.sessions.entered_profiler(),
                thread,
            }
        });
        snapshot.unwrap_or_default()
    }

    /// Runs `work` inside this parent. Scopes that are open on the running thread are out of sight
    /// meanwhile, so a stolen job does not adopt a stranger's.
    pub fn run<T>(&self, work: impl FnOnce() -> T) -> T {
        let mut context = self.clone();
        let _inside = context.enter();
        work()
    }

    /// Runs a future inside this parent, on whichever thread polls it. The scopes that it opens
    /// stay its own across `.await`. An annotated `async fn` does this by itself.
    pub async fn wrap<F: IntoFuture>(self, future: F) -> F::Output {
        let future = pin!(Some(future.into_future()));
        let mut task = Task {
            context: self,
            future,
        };
        poll_fn(|waker| {
            let _inside = task.context.enter();
            task.future
                .as_mut()
                .as_pin_mut()
                .map_or(Poll::Pending, |future| future.poll(waker))
        })
        .await
    }

    #[inline]
    fn enter(&mut self) -> Inside<'_> {
        if cfg!(feature = "off") {
            return Inside {
                context: self,
                token: None,
            };
        }
        let token = with(|current| {
            std::mem::swap(&mut current.stack, &mut self.frames);
            // Sequence numbers from another thread mean nothing on this one.
            let thread = std::ptr::from_ref(current).addr();
            if std::mem::replace(&mut self.thread, thread) != thread {
                for index in 0..current.stack.len() {
                    current.stack[index].sequence = current.next_in_sequence();
                }
            }
            self.profiler
                .as_ref()
                .map(|profiler| current.sessions.enter(profiler))
        });
        Inside {
            context: self,
            token,
        }
    }
}

impl fmt::Debug for Parent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Parent")
            .field(&self.frames.last().map(|frame| frame.name.as_str()))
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

/// While it lives, the context holds the thread's own stack.
struct Inside<'a> {
    context: &'a mut Parent,
    /// `None` if the stacks could not be swapped.
    token: Option<Option<u64>>,
}

impl Drop for Inside<'_> {
    fn drop(&mut self) {
        let Some(token) = self.token else { return };
        with(|current| {
            std::mem::swap(&mut current.stack, &mut self.context.frames);
            // The task may go on, and close its scopes, on another thread.
            current.sessions.hand_over();
            token.and_then(|token| current.sessions.leave(token))
        });
    }
}

/// Drops a cancelled future inside its context, where its guards find their scopes.
struct Task<'a, F> {
    context: Parent,
    future: Pin<&'a mut Option<F>>,
}

impl<F> Drop for Task<'_, F> {
    fn drop(&mut self) {
        let _inside = self.context.enter();
        self.future.set(None);
    }
}
