//! Types that can hold a wgpu pass, which locks its encoder for as long as it lives.

use std::{
    cell::{Cell, OnceCell, RefCell, RefMut},
    collections::{BTreeMap, HashMap, VecDeque},
    marker::PhantomData,
    mem::ManuallyDrop,
    rc::Rc,
    sync::{
        Arc, Mutex, MutexGuard, OnceLock, RwLock, RwLockWriteGuard, TryLockError, TryLockResult,
    },
};

use super::Probe;

/// What is known of whether a pass locks an encoder. A later one overrides an earlier one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum PassSign {
    Unseen,
    /// Syntax shows that the encoder's owner keeps passes.
    Suspected,
    /// The place where the owner keeps them is empty, and will be looked at again.
    Free,
    Held,
}

impl PassSign {
    #[inline]
    pub fn is_held(self) -> bool {
        self == Self::Held
    }
}

pub trait HoldsPass {
    /// Whether a pass can be put in and taken out.
    const IS_SLOT: bool = true;

    /// True in doubt.
    fn holds_pass(&self) -> bool;
}

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        impl<T: HoldsPass + ?Sized> HoldsPass for $pointer {
            const IS_SLOT: bool = T::IS_SLOT;

            fn holds_pass(&self) -> bool {
                T::holds_pass(self)
            }
        }
    )*};
}

pointers!(&T, &mut T, Box<T>, Rc<T>, Arc<T>, ManuallyDrop<T>);
pointers!(RefMut<'_, T>, MutexGuard<'_, T>, RwLockWriteGuard<'_, T>);

macro_rules! containers {
    ($([$($generics:tt)*] $container:ty => |$this:ident| $holds:expr;)*) => {$(
        impl<T: HoldsPass, $($generics)*> HoldsPass for $container {
            fn holds_pass(&self) -> bool {
                let $this = self;
                $holds
            }
        }
    )*};
}

containers! {
    [] Option<T> => |it| it.iter().any(T::holds_pass);
    [E] Result<T, E> => |it| it.iter().any(T::holds_pass);
    [] [T] => |it| it.iter().any(T::holds_pass);
    [const N: usize] [T; N] => |it| it.iter().any(T::holds_pass);
    [] Vec<T> => |it| it.iter().any(T::holds_pass);
    [] VecDeque<T> => |it| it.iter().any(T::holds_pass);
    [K, S] HashMap<K, T, S> => |it| it.values().any(T::holds_pass);
    [K] BTreeMap<K, T> => |it| it.values().any(T::holds_pass);
    [U] (T, U) => |it| it.0.holds_pass();
    [] OnceCell<T> => |it| it.get().is_some_and(T::holds_pass);
    [] OnceLock<T> => |it| it.get().is_some_and(T::holds_pass);
    [] Cell<T> => |_it| true;
    [] RefCell<T> => |it| it.try_borrow().map_or(true, |it| it.holds_pass());
    [] Mutex<T> => |it| unless_taken(it.try_lock()).is_none_or(|it| it.holds_pass());
    [] RwLock<T> => |it| unless_taken(it.try_read()).is_none_or(|it| it.holds_pass());
}

fn unless_taken<G>(attempt: TryLockResult<G>) -> Option<G> {
    match attempt {
        Ok(guard) => Some(guard),
        Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
        Err(TryLockError::WouldBlock) => None,
    }
}

/// What a probe says of a type.
pub trait Holder {
    const CAN_HOLD: bool;
    const IS_SLOT: bool;
}

pub struct Holds<T: ?Sized>(PhantomData<fn(&T)>);
#[derive(Default)]
pub struct HoldsNone;

impl<T: ?Sized> Default for Holds<T> {
    #[inline]
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<T: HoldsPass + ?Sized> Holder for Holds<T> {
    const CAN_HOLD: bool = true;
    const IS_SLOT: bool = T::IS_SLOT;
}

impl Holder for HoldsNone {
    const CAN_HOLD: bool = false;
    const IS_SLOT: bool = false;
}

impl<T: HoldsPass + ?Sized> Holds<T> {
    #[inline]
    pub fn look<'a>(self, place: impl FnOnce() -> &'a T) -> PassSign
    where
        T: 'a,
    {
        if place().holds_pass() {
            PassSign::Held
        } else {
            PassSign::Free
        }
    }
}

impl HoldsNone {
    /// Does not evaluate the place, which may run the user's `Deref`.
    #[inline]
    pub fn look<T>(self, _: impl FnOnce() -> T) -> PassSign {
        PassSign::Unseen
    }
}

/// The methods that expansions call on probes.
pub mod methods {
    use super::*;

    pub trait IsHolder<T: ?Sized> {
        #[inline(always)]
        fn holder(&self) -> Holds<T> {
            Holds::default()
        }
    }

    impl<T: HoldsPass + ?Sized> IsHolder<T> for &Probe<T> {}

    tier!(IsNoHolder<T> for Probe<T> where [T: ?Sized] => holder: HoldsNone);
}
