//! wgpu's queues, which take a scope through a shared reference and are not needed to end it.

use std::{marker::PhantomData, ops::Deref, rc::Rc, sync::Arc};

use super::{Doubts, Held, Probe, recorders::Copied};
use crate::{
    Scope,
    current::{GroupCommands, Opened},
};

pub trait Queue {
    fn open(&self, scope: &mut Scope, opened: &mut Opened);

    fn close(opened: &mut Opened);
}

/// A queue, or any number of pointers to one. `Via` counts them, which keeps the two impls apart.
pub trait ReachesQueue<Via> {
    type Queue: Queue;

    fn queue(&self) -> &Self::Queue;
}

pub struct Here;
pub struct Behind<Via>(PhantomData<Via>);

impl<Q: Queue> ReachesQueue<Here> for Q {
    type Queue = Q;

    #[inline]
    fn queue(&self) -> &Q {
        self
    }
}

impl<P: Deref<Target: ReachesQueue<Via>> + ?Sized, Via> ReachesQueue<Behind<Via>> for P {
    type Queue = <P::Target as ReachesQueue<Via>>::Queue;

    #[inline]
    fn queue(&self) -> &Self::Queue {
        P::Target::queue(self)
    }
}

/// The kind of a value that reaches a queue. No doubt about an encoder applies to it.
#[derive(Clone, Copy, Default)]
pub struct Shared;

impl Shared {
    #[inline]
    pub fn count<T: ?Sized>(self, _: &T) -> usize {
        1
    }

    #[inline]
    pub fn open<Via>(self, value: impl ReachesQueue<Via>, scope: &mut Scope, _: Doubts) -> Held {
        Held::on_queue(value.queue(), scope)
    }

    #[inline]
    pub fn try_open<Via>(
        self,
        value: &mut impl ReachesQueue<Via>,
        scope: &mut Scope,
        _: Doubts,
        held: &mut Held,
    ) {
        *held = Held::on_queue(ReachesQueue::<Via>::queue(&*value), scope);
    }

    #[inline]
    pub fn lend<T>(self, value: T, _: &mut Option<()>, _: &mut Held) -> T {
        value
    }

    #[inline]
    pub fn close<T>(self, _: T, _: &mut Held) {}

    #[inline]
    pub fn mark<T>(self, _: T, mut scope: Scope, _: Doubts) {
        scope.insert(&mut GroupCommands(None));
    }
}

/// `scope!` has to bind its variable again. A clone keeps the type of one that owns its queue.
#[derive(Default)]
pub struct Cloned;
#[derive(Default)]
pub struct AsLent;

impl Cloned {
    #[inline]
    pub fn bind<T: Clone>(self, lent: &T) -> T {
        lent.clone()
    }
}

impl AsLent {
    #[inline(always)]
    pub fn bind<T>(self, lent: T) -> T {
        lent
    }
}

/// The methods that expansions call on users' values and on probes.
pub mod methods {
    use super::*;

    /// Has no `maybe`: a queue is the recorder only if the user names it.
    pub trait IsQueue<Via> {
        #[inline(always)]
        fn required(&self) -> Shared {
            Shared
        }

        #[inline(always)]
        fn lenient(&self) -> Shared {
            Shared
        }

        #[inline(always)]
        fn maybe_any_handle(&self) -> Shared {
            Shared
        }

        #[inline(always)]
        fn expression(&self) -> Shared {
            Shared
        }
    }

    impl<T: ReachesQueue<Via> + ?Sized, Via> IsQueue<Via> for &Probe<T> {}

    // `Copied` fails on its bound for all but a handle, with the message that names the fix.
    tier!(IsNoQueue<T> for Probe<T> where [T: ?Sized] => expression: Copied);

    pub trait OwnsQueue<Via> {
        #[inline(always)]
        fn binding(&self) -> Cloned {
            Cloned
        }
    }

    impl<Q: Queue> OwnsQueue<Here> for &Probe<Q> {}
    impl<T: ReachesQueue<Via>, Via> OwnsQueue<Behind<Via>> for &Probe<Arc<T>> {}
    impl<T: ReachesQueue<Via>, Via> OwnsQueue<Behind<Via>> for &Probe<Rc<T>> {}

    tier!(OwnsNoQueue<T> for Probe<T> where [T: ?Sized] => binding: AsLent);

    /// Method syntax tries `&` before `&mut`, so a queue need not be mutable. That is not for the
    /// program's own types, which may be recorders too and then have to get their `&mut`.
    pub trait ShareQueue<Via> {
        #[inline]
        fn __gpu_scope_recorder(&self) -> &Self {
            self
        }
    }

    impl<Q: Queue> ShareQueue<Here> for Q {}
    impl<T: ReachesQueue<Via> + ?Sized, Via> ShareQueue<Behind<Via>> for &T {}
    impl<T: ReachesQueue<Via>, Via> ShareQueue<Behind<Via>> for Arc<T> {}
    impl<T: ReachesQueue<Via>, Via> ShareQueue<Behind<Via>> for Rc<T> {}
}
