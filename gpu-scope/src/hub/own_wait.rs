//! Tells a profiler's own waits from the program's. Both reach the tracker through wgpu.

use std::cell::Cell;

thread_local!(static IS_UNDER_WAY: Cell<bool> = const { Cell::new(false) });

pub(crate) fn is_under_way() -> bool {
    IS_UNDER_WAY.get()
}

pub(super) fn during<T>(wait: impl FnOnce() -> T) -> T {
    /// The program's callbacks run in a wait, and may panic.
    struct Restore(bool);

    impl Drop for Restore {
        fn drop(&mut self) {
            IS_UNDER_WAY.set(self.0);
        }
    }

    let _restore = Restore(IS_UNDER_WAY.replace(true));
    wait()
}
