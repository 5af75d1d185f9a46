//! Finding the recorder among a function's parameters, and opening a scope on it.

use std::{ops::DerefMut, sync::LockResult};

use super::{Opened, Probe};
use crate::{Guard, RawRecorder, Recorder, Scope, recorder::Sealed, scope::close_on};

/// A recorder that is passed by value, as Vulkan's are.
#[diagnostic::on_unimplemented(
    message = "`scope!` needs a variable for a recorder that it borrows",
    label = "this would stay borrowed until the end of the block",
    note = "bind it first, as in `let encoder = &mut self.encoder;`, and use that variable from then on"
)]
pub trait Handle: Copy {
    type Raw: RawRecorder;

    fn raw(self) -> Self::Raw;
}

#[diagnostic::do_not_recommend]
impl<H: Handle> Handle for &H {
    type Raw = H::Raw;

    #[inline]
    fn raw(self) -> H::Raw {
        H::raw(*self)
    }
}

/// A handle that a parameter makes the recorder without `on`. A queue is not: it needs a lock.
pub trait Automatic: Handle {}

impl<H: Automatic> Automatic for &H {}

pub struct HandleGuard<R: RawRecorder>(R, Opened);

impl<R: RawRecorder> Drop for HandleGuard<R> {
    #[inline]
    fn drop(&mut self) {
        if self.1.is_open() {
            self.0.close_scope(&mut self.1);
        }
    }
}

/// A scope between the two evaluations of `on`.
pub trait Pending {
    /// False if dropping it is all that is left to do.
    fn needs_recorder(&self) -> bool;
}

impl Pending for Opened {
    #[inline]
    fn needs_recorder(&self) -> bool {
        self.is_open()
    }
}

impl<R: RawRecorder> Pending for HandleGuard<R> {
    /// By now `on` may give another handle, as `self.buffers[self.frame]` does.
    #[inline]
    fn needs_recorder(&self) -> bool {
        false
    }
}

#[inline]
pub fn unclosed<P: Pending>(opened: &mut Option<P>) -> Option<&mut P> {
    opened.as_mut().filter(|opened| opened.needs_recorder())
}

/// `&mut` to a recorder.
#[derive(Clone, Copy)]
pub struct Direct;
/// `&mut` to something that dereferences to a recorder.
#[derive(Clone, Copy)]
pub struct Indirect;
/// `&mut` to an `Option` of a recorder.
#[derive(Clone, Copy)]
pub struct InOption;
/// An `Option` of `&mut` to a recorder.
#[derive(Clone, Copy)]
pub struct Optional;
#[derive(Clone, Copy)]
pub struct Copied;
#[derive(Clone, Copy)]
pub struct NoRecorder;

macro_rules! borrowed {
    ($kind:ident, [$($bounds:tt)*], |$recorder:ident| $reach:expr) => {
        impl $kind {
            #[inline]
            pub fn count<T: ?Sized>(self, _: &T) -> usize {
                1
            }

            #[inline]
            pub fn lend<'a, 'g, R>(
                self,
                recorder: &'a mut R,
                guard: &'g mut Option<Guard<'a, R>>,
                scope: &mut Option<Scope>,
            ) -> &'g mut R
            where
                $($bounds)*
            {
                let opened = scope.as_mut().map_or(Opened::NONE, |scope| self.open(recorder, scope));
                &mut **guard.insert(Guard::new(recorder, opened, |recorder, opened| Self.close(recorder, opened)))
            }

            #[inline]
            pub fn open<R>(self, $recorder: &mut R, scope: &mut Scope) -> Opened
            where
                $($bounds)*
            {
                match $reach {
                    Some(recorder) => scope.open_on(recorder),
                    None => scope.open_group(),
                }
            }

            #[inline]
            pub fn close<R>(self, $recorder: &mut R, opened: &mut Opened)
            where
                $($bounds)*
            {
                if let Some(recorder) = $reach {
                    close_on(recorder, opened);
                }
            }

            #[inline]
            pub fn mark<R>(self, $recorder: &mut R, scope: Scope)
            where
                $($bounds)*
            {
                if let Some(recorder) = $reach {
                    scope.mark(recorder);
                }
            }
        }
    };
}

borrowed!(Direct, [R: Recorder + ?Sized], |recorder| Some(recorder));
borrowed!(Indirect, [R: DerefMut<Target: Recorder> + ?Sized], |recorder| Some(&mut **recorder));
borrowed!(InOption, [R: OptionalRecorder], |recorder| recorder.get());

pub trait OptionalRecorder {
    type Recorder: Recorder;

    fn get(&mut self) -> Option<&mut Self::Recorder>;
}

impl<R: Recorder> OptionalRecorder for Option<R> {
    type Recorder = R;

    #[inline]
    fn get(&mut self) -> Option<&mut R> {
        self.as_mut()
    }
}

impl Optional {
    #[inline]
    pub fn count<T>(self, recorder: &Option<T>) -> usize {
        recorder.is_some().into()
    }

    #[inline]
    pub fn lend<'a, 'g, R: Recorder + ?Sized>(
        self,
        recorder: Option<&'a mut R>,
        guard: &'g mut Option<Guard<'a, R>>,
        scope: &mut Option<Scope>,
    ) -> Option<&'g mut R> {
        Some(Direct.lend(recorder?, guard, scope))
    }
}

impl Copied {
    #[inline]
    pub fn count<T: ?Sized>(self, _: &T) -> usize {
        1
    }

    #[inline]
    pub fn lend<H: Handle>(
        self,
        handle: H,
        guard: &mut Option<HandleGuard<H::Raw>>,
        scope: &mut Option<Scope>,
    ) -> H {
        *guard = self.guard(&handle, scope);
        handle
    }

    #[inline]
    pub fn guard<H: Handle>(
        self,
        handle: &H,
        scope: &mut Option<Scope>,
    ) -> Option<HandleGuard<H::Raw>> {
        Some(self.open(*handle, scope.as_mut()?))
    }

    #[inline]
    pub fn open<H: Handle>(self, handle: H, scope: &mut Scope) -> HandleGuard<H::Raw> {
        let opened = match scope.name {
            Some(_) => handle.raw().open_scope(scope),
            None => Opened::NONE,
        };
        HandleGuard(handle.raw(), opened)
    }

    #[inline]
    pub fn close<H: Handle>(self, _: H, _: &mut HandleGuard<H::Raw>) {}

    #[inline]
    pub fn mark<H: Handle>(self, handle: H, mut scope: Scope) {
        handle.raw().insert_marker(&mut scope);
    }
}

impl NoRecorder {
    #[inline]
    pub fn count<T: ?Sized>(self, _: &T) -> usize {
        0
    }

    #[inline]
    pub fn lend<T>(self, value: T, _: &mut Option<()>, _: &mut Option<Scope>) -> T {
        value
    }

    #[inline]
    pub fn guard<T: ?Sized>(self, _: &T, _: &mut Option<Scope>) {}

    #[inline]
    pub fn open<T>(self, _: T, scope: &mut Scope) -> Opened {
        scope.open_group()
    }

    #[inline]
    pub fn close<T>(self, _: T, _: &mut Opened) {}
}

/// The result of locking one of the standard library's locks.
pub struct Poisonable;
pub struct Unpoisonable;

impl Poisonable {
    #[inline]
    pub fn ignore<G>(self, locked: LockResult<G>) -> LockResult<G> {
        locked.or_else(|poisoned| Ok(poisoned.into_inner()))
    }
}

impl Unpoisonable {
    #[inline]
    pub fn ignore<T>(self, locked: T) -> T {
        locked
    }
}

/// The methods that expansions call on users' values and on probes.
pub mod methods {
    use super::*;

    // `maybe` is for a parameter that can be bound again, `maybe_handle` for one that cannot, and
    // `required` for what the user has named.
    tier!(IsDirect<R> for &&&Probe<&mut R> where [R: Recorder + ?Sized] => maybe, required: Direct);
    tier!(IsIndirect<R> for &&Probe<&mut R> where [R: DerefMut<Target: Recorder> + ?Sized] => maybe, required: Indirect);
    tier!(IsInOption<R> for &&Probe<&mut Option<R>> where [R: Recorder] => required: InOption);
    tier!(IsOptional<R> for &&Probe<Option<&mut R>> where [R: Recorder + ?Sized] => maybe, required: Optional);
    tier!(IsAutomatic<H> for &Probe<H> where [H: Automatic] => maybe, maybe_handle: Copied);
    tier!(IsHandle<H> for &Probe<H> where [H: Handle] => required, maybe_any_handle: Copied);
    tier!(IsNothing<T> for Probe<T> where [T: ?Sized] => maybe, maybe_handle, maybe_any_handle: NoRecorder);
    // `Direct` then fails on its bound, with the message that names the fixes.
    tier!(IsMistake<T> for Probe<T> where [T: ?Sized] => required: Direct);

    tier!(IsPoisonable<G> for &Probe<LockResult<G>> where [G: Sized] => poison: Poisonable);
    tier!(IsUnpoisonable<T> for Probe<T> where [T: ?Sized] => poison: Unpoisonable);

    /// Method syntax borrows an owned recorder, reborrows a borrowed one and copies a handle.
    pub trait Reborrow {
        #[inline(always)]
        fn __gpu_scope_recorder(&mut self) -> &mut Self {
            self
        }
    }

    impl<T: ?Sized> Reborrow for T {}

    pub trait CopyHandle: Sized {
        #[inline(always)]
        fn __gpu_scope_recorder(self) -> Self {
            self
        }
    }

    impl<H: Handle> CopyHandle for H {}
}

/// Stands in for a method of wgpu's recorders, to tell them from other types of the same name.
pub trait NotFromWgpu {
    fn on_submitted_work_done(&self, _: fn()) -> NoRecorder {
        NoRecorder
    }
}

impl<T: ?Sized> NotFromWgpu for T {}

/// Holds for a kind and the result of `on_submitted_work_done`, unless the type is wgpu's and yet
/// no recorder.
#[diagnostic::on_unimplemented(
    message = "gpu-scope has no feature on for this type's API or version",
    label = "this recorder is unknown to gpu-scope",
    note = "enable `wgpu-27`, `wgpu-28`, `wgpu-29`, `wgpu-30`, `wgpu-31` or `ash` in Cargo.toml, as in `gpu-scope = {{ version = \"0.1\", features = [\"wgpu-30\"] }}`"
)]
pub trait FeatureIsOn {}

#[diagnostic::do_not_recommend]
impl<T> FeatureIsOn for (Direct, T) {}
#[diagnostic::do_not_recommend]
impl<T> FeatureIsOn for (Indirect, T) {}
#[diagnostic::do_not_recommend]
impl FeatureIsOn for (NoRecorder, NoRecorder) {}

pub fn check_feature(_: impl FeatureIsOn) {}
