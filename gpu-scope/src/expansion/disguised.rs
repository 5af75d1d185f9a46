//! A render pass behind `impl RenderEncoder`, which only its type at run time tells from a bundle.

use std::marker::PhantomData;

use super::{Doubts, Held, Probe, recorders::Loan};
use crate::{Recorder, Scope};

/// A type that may be a render pass. `P` is that pass, which tells wgpu's versions apart.
pub trait MayBePass<P> {
    fn is_pass() -> bool;

    /// Calls `action` if this is a pass.
    fn with_pass<T>(&mut self, action: impl FnOnce(&mut P) -> T) -> Option<T>;
}

/// `&mut` to such a type.
pub struct Disguised<P>(PhantomData<fn() -> P>);

impl<P> Default for Disguised<P> {
    #[inline]
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<P: Recorder> Disguised<P> {
    #[inline]
    pub fn count<R: MayBePass<P> + ?Sized>(&self, _: &&mut R) -> usize {
        R::is_pass().into()
    }

    #[inline]
    pub fn try_open<R: MayBePass<P> + ?Sized>(
        &self,
        recorder: &mut &mut R,
        scope: &mut Scope,
        doubts: Doubts,
        held: &mut Held,
    ) {
        R::with_pass(recorder, |pass| *held = Held::on(pass, scope, doubts));
    }

    #[inline]
    pub fn lend<'a, 'l, R: MayBePass<P> + ?Sized>(
        &self,
        recorder: &'a mut R,
        loan: &'l mut Option<Loan<'a, R>>,
        held: &mut Held,
    ) -> &'l mut R {
        if !R::is_pass() {
            return loan
                .insert(Loan::new(recorder, &mut { Held::NONE }, |_, _| {}))
                .recorder;
        }
        let close = |recorder: &mut R, held: &mut Held| {
            recorder.with_pass(|pass| held.close_on(pass));
        };
        loan.insert(Loan::new(recorder, held, close)).recorder
    }
}

/// Comes after the recorders that are known as such, and before the types that are none.
pub trait IsDisguised<P> {
    #[inline(always)]
    fn maybe(&self) -> Disguised<P> {
        Disguised::default()
    }
}

impl<P, R: MayBePass<P> + ?Sized> IsDisguised<P> for &Probe<&mut R> {}
