//! Query sets that all the profilers of a process have to share.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::{
    Timing,
    backend::hardware::{self, Api},
    lock::Lock,
    warn::warn_once,
};

/// How many more sets may be made.
static LEFT_ON_METAL: AtomicU32 = AtomicU32::new(hardware::METAL_SETS);

/// One profiler's part of the budget, which it gives back when dropped.
pub(crate) struct Share {
    /// `None` where sets are not scarce.
    left: Option<&'static AtomicU32>,
    kept: Lock<Vec<Permit>>,
}

/// Stands for one set, and is to be dropped after it.
pub(crate) struct Permit(Option<&'static AtomicU32>);

impl Share {
    pub fn new(api: Api) -> Self {
        Self::of(hardware::has_set_budget(api).then_some(&LEFT_ON_METAL))
    }

    fn of(left: Option<&'static AtomicU32>) -> Self {
        Self {
            left,
            kept: Lock::default(),
        }
    }

    pub fn is_limited(&self) -> bool {
        self.left.is_some()
    }

    /// For a set that is soon dropped again.
    pub fn borrow(&self) -> Option<Permit> {
        if let Some(left) = self.left {
            left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1))
                .ok()?;
        }
        Some(Permit(self.left))
    }

    /// Makes a set that lives as long as the profiler, if there is room for it.
    pub fn make_set<T>(&self, create: impl FnOnce() -> Option<T>) -> Result<Option<T>, Timing> {
        let Some(permit) = self.borrow() else {
            warn_once!(
                "this process's profilers hold the {} query sets that Metal can spare, so some \
                 scopes get labels only; collect more often, or drop unused profilers",
                hardware::METAL_SETS
            );
            return Err(Timing::OutOfQueries);
        };
        Ok(create().inspect(|_| self.kept.lock().push(permit)))
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        if let Some(left) = self.0 {
            left.fetch_add(1, Relaxed);
        }
    }
}

#[test]
fn profilers_share_one_budget_and_give_it_back() {
    static LEFT: AtomicU32 = AtomicU32::new(3);
    let [first, second] = [(); 2].map(|()| Share::of(Some(&LEFT)));
    let make = |share: &Share| share.make_set(|| Some("set"));
    assert_eq!([make(&first), make(&first)], [Ok(Some("set")); 2]);
    let bracket = second.borrow().unwrap();
    assert_eq!(make(&second), Err(Timing::OutOfQueries));
    assert!(first.borrow().is_none());

    drop(bracket);
    assert_eq!(second.make_set(|| None::<()>), Ok(None));
    assert_eq!(make(&second), Ok(Some("set")));
    drop(first);
    assert_eq!(LEFT.load(Relaxed), 2);

    let unlimited = Share::new(Api::Vulkan);
    assert!((0..100).all(|_| make(&unlimited).is_ok()));
}
