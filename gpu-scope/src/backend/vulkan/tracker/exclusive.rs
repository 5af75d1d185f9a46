//! State that Vulkan's own rules keep to one thread at a time.

use std::cell::RefCell;

/// Part of a command buffer or a command pool. It costs no lock, since every command reaches it.
#[derive(Default)]
pub(super) struct Exclusive<T>(RefCell<T>);

// SAFETY: it is reached only within a Vulkan call that records, begins, ends or resets. The caller of
// such a call has to keep all other threads from the buffer's pool.
unsafe impl<T: Send> Sync for Exclusive<T> {}

impl<T> Exclusive<T> {
    /// `None` within another call of this, as from a logger that the validation layer calls.
    #[inline(always)]
    pub fn with<R>(&self, action: impl FnOnce(&mut T) -> R) -> Option<R> {
        Some(action(&mut *self.0.try_borrow_mut().ok()?))
    }
}
