//! Waiting for the GPU where nothing may block.

use std::{
    future::poll_fn,
    sync::Arc,
    task::{Poll, Waker},
};

use super::{FlushError, Profiler};
use crate::{Trace, lock::Lock};

impl Profiler {
    /// [`flush`](Self::flush) for code that also runs in browsers, where it awaits WebGPU and has
    /// no timeout. Everywhere else it blocks, as `flush` does.
    ///
    /// ```
    /// # async fn run(profiler: gpu_scope::Profiler) -> Result<(), gpu_scope::FlushError> {
    /// let json: Vec<u8> = profiler.flush_async().await?.to_json();
    /// # Ok(()) }
    /// ```
    pub async fn flush_async(&self) -> Result<Trace, FlushError> {
        if !cfg!(target_family = "wasm") {
            return self.flush();
        }
        let shared = self.shared();
        // First for the program's work, then for the reading of its timestamps. WebGPU settles a
        // buffer's mapping before any later promise of finished work.
        for _ in 0..2 {
            let state = Arc::new(Lock::new(State::Waiting(None)));
            shared.driver.drop_when_idle(Signal(state.clone()));
            poll_fn(|context| match &mut *state.lock() {
                State::Done => Poll::Ready(()),
                State::Waiting(waker) => {
                    *waker = Some(context.waker().clone());
                    Poll::Pending
                }
            })
            .await;
            self.advance();
        }
        shared.outlet.flush(shared.config.flush_timeout);
        Ok(shared.take_collected())
    }
}

enum State {
    Waiting(Option<Waker>),
    Done,
}

/// Ends a wait by being dropped, so that a callback which never runs cannot hang it.
pub(crate) struct Signal(Arc<Lock<State>>);

impl Drop for Signal {
    fn drop(&mut self) {
        let before = std::mem::replace(&mut *self.0.lock(), State::Done);
        if let State::Waiting(Some(waker)) = before {
            waker.wake();
        }
    }
}
