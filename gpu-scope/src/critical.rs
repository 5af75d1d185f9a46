//! Critical sections, in which the host program's code must not run.
//!
//! A logger, a wgpu callback or a destructor may do anything, including calling the profiler. So
//! while a thread holds one of our locks, has its own state borrowed or has an error scope open,
//! whatever could run such code goes through `later`. It runs as the outermost section ends.

use std::{
    cell::Cell,
    marker::PhantomData,
    mem::ManuallyDrop,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
};

type Action = Box<dyn FnOnce()>;

const HAS_ACTIONS: u32 = 1;
const SECTION: u32 = 2;

// Neither has a destructor, so both work for as long as the thread does.
thread_local! {
    /// `SECTION` for each open section, and `HAS_ACTIONS`: one word, since every scope reads it.
    static STATE: Cell<u32> = const { Cell::new(0) };
    static ACTIONS: Cell<ManuallyDrop<Vec<Action>>> = const { Cell::new(ManuallyDrop::new(Vec::new())) };
}

/// A section, which lasts until this is dropped.
pub(crate) struct Critical(PhantomData<*const ()>);

impl Critical {
    #[inline(always)]
    pub fn begin() -> Self {
        STATE.set(STATE.get() + SECTION);
        Self(PhantomData)
    }
}

impl Drop for Critical {
    #[inline(always)]
    fn drop(&mut self) {
        let state = STATE.get() - SECTION;
        STATE.set(state);
        if state == HAS_ACTIONS {
            run_actions();
        }
    }
}

pub(crate) fn is_inside() -> bool {
    STATE.get() >= SECTION
}

/// Runs the action as soon as this thread is in no section, which may be at once.
#[cold]
pub(crate) fn later(action: impl FnOnce() + 'static) {
    if !is_inside() {
        return action();
    }
    let mut actions = ACTIONS.take();
    actions.push(Box::new(action));
    ACTIONS.set(actions);
    STATE.set(STATE.get() | HAS_ACTIONS);
}

#[cold]
fn run_actions() {
    STATE.set(0);
    let mut first_panic = None;
    for action in ManuallyDrop::into_inner(ACTIONS.take()) {
        // A logger's panic must not cost a later action, such as a read's submission.
        let panic = catch_unwind(AssertUnwindSafe(action)).err();
        first_panic = first_panic.or(panic);
    }
    if let Some(panic) = first_panic {
        resume_unwind(panic);
    }
}

#[test]
fn actions_wait_for_the_outermost_section_and_keep_their_order() {
    use std::{cell::RefCell, rc::Rc};

    let done = Rc::new(RefCell::new(Vec::new()));
    let note = |number: u32| {
        let done = done.clone();
        later(move || done.borrow_mut().push((number, is_inside())));
    };
    note(1);
    let outer = Critical::begin();
    let inner = Critical::begin();
    note(2);
    drop(inner);
    note(3);
    assert_eq!(done.borrow().len(), 1);
    drop(outer);
    assert_eq!(*done.borrow(), [(1, false), (2, false), (3, false)]);
}

#[test]
fn a_panic_in_one_action_spares_the_next() {
    thread_local!(static HAS_RUN: Cell<bool> = const { Cell::new(false) });
    let section = Critical::begin();
    later(|| resume_unwind(Box::new(())));
    later(|| HAS_RUN.set(true));
    assert!(catch_unwind(AssertUnwindSafe(|| drop(section))).is_err());
    assert!(HAS_RUN.get());
}
