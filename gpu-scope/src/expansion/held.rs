//! An open scope in one word, so that annotating a function hardly grows its stack frame.

use std::{cell::RefCell, mem};

use super::{COMPILED_IN, recorders::Handle};
use crate::{Recorder, Scope, current::Opened, recorder::Sealed, scope::close_on};

const MAX_SPARES: usize = 1024;

thread_local! {
    /// Boxes are used again, so that a scope allocates nothing.
    #[allow(clippy::vec_box)]
    static SPARES: RefCell<Vec<Box<State>>> = const { RefCell::new(Vec::new()) };
}

/// An open scope, or none. Dropping it ends the scope.
pub struct Held(Option<Box<State>>);

struct State {
    opened: Opened,
    end: End,
}

/// What ending a scope takes.
enum End {
    Nothing,
    Recorder,
    Handle(u64, fn(u64, &mut Opened)),
}

impl Held {
    pub const NONE: Self = Self(None);

    pub fn group(scope: &mut Scope) -> Self {
        Self::new(scope.open_group(), End::Nothing)
    }

    pub(super) fn on<R: Recorder + ?Sized>(recorder: &mut R, scope: &mut Scope) -> Self {
        Self::new(scope.open_on(recorder), End::Recorder)
    }

    /// The handle is kept, since by the end `self.buffers[self.frame]` may give another.
    pub(super) fn on_handle<H: Handle>(handle: H, scope: &mut Scope) -> Self {
        let bits = handle.to_bits();
        let close = |bits, opened: &mut _| H::from_bits(bits).close_scope(opened);
        let opened = H::from_bits(bits).open_scope(scope);
        Self::new(opened, End::Handle(bits, close))
    }

    fn new(opened: Opened, end: End) -> Self {
        if !opened.is_open() {
            return Self::NONE;
        }
        let state = State { opened, end };
        Self(Some(match SPARES.try_with(|it| it.borrow_mut().pop()) {
            Ok(Some(mut spare)) => {
                *spare = state;
                spare
            }
            _ => Box::new(state),
        }))
    }

    /// False if dropping it is all that is left to do.
    #[inline]
    pub fn needs_recorder(&self) -> bool {
        COMPILED_IN && matches!(&self.0, Some(state) if matches!(state.end, End::Recorder))
    }

    #[inline]
    pub(super) fn take_if_on_recorder(&mut self) -> Self {
        Self(self.0.take_if(|state| matches!(state.end, End::Recorder)))
    }

    #[inline]
    pub(super) fn close_on<R: Recorder + ?Sized>(&mut self, recorder: &mut R) {
        if let Some(state) = &mut self.0 {
            close_on(recorder, &mut state.opened);
        }
    }
}

impl Drop for Held {
    #[inline]
    fn drop(&mut self) {
        if COMPILED_IN && let Some(state) = self.0.take() {
            release(state);
        }
    }
}

fn release(mut state: Box<State>) {
    if let End::Handle(bits, close) = state.end {
        close(bits, &mut state.opened);
    }
    // If it is still open, this ends it without its recorder.
    drop(mem::replace(&mut state.opened, Opened::NONE));
    let _ = SPARES.try_with(|spares| {
        let mut spares = spares.borrow_mut();
        if spares.len() < MAX_SPARES {
            spares.push(state);
        }
    });
}
