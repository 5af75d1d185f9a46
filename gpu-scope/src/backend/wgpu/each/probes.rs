//! What the macros' probes can learn of wgpu's passes.

use std::{any::TypeId, marker::PhantomData, mem, ptr};

use super::wgpu::{ComputePass, RenderPass, util::RenderEncoder};
use crate::expansion::{disguised::MayBePass, holders::HoldsPass};

impl HoldsPass for ComputePass<'_> {
    const IS_SLOT: bool = false;

    fn holds_pass(&self) -> bool {
        true
    }
}

impl HoldsPass for RenderPass<'_> {
    const IS_SLOT: bool = false;

    fn holds_pass(&self) -> bool {
        true
    }
}

impl<'a, R: RenderEncoder<'a> + ?Sized> MayBePass<RenderPass<'static>> for R {
    #[inline]
    fn is_pass() -> bool {
        id_without_lifetimes::<R>() == TypeId::of::<RenderPass<'static>>()
    }

    #[inline]
    fn with_pass<T>(&mut self, action: impl FnOnce(&mut RenderPass<'static>) -> T) -> Option<T> {
        // SAFETY: `R` is a `RenderPass` of some lifetime. That lifetime guards no memory: the safe
        // `forget_lifetime` makes it `'static` too.
        Self::is_pass().then(|| action(unsafe { &mut *ptr::from_mut(self).cast() }))
    }
}

/// `TypeId::of` for a type that need not be `'static`.
#[inline]
fn id_without_lifetimes<T: ?Sized>() -> TypeId {
    trait Identified {
        fn id(&self) -> TypeId
        where
            Self: 'static;
    }

    impl<T: ?Sized> Identified for PhantomData<T> {
        fn id(&self) -> TypeId
        where
            Self: 'static,
        {
            TypeId::of::<T>()
        }
    }

    // SAFETY: only a lifetime changes, of a value with no data, and `id` keeps nothing of it.
    unsafe { mem::transmute::<&dyn Identified, &(dyn Identified + 'static)>(&PhantomData::<T>) }
        .id()
}
