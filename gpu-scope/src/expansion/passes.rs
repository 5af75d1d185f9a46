//! Wrapping calls to `begin_compute_pass` and `begin_render_pass`, whoever's methods they are.

use std::{
    mem,
    ops::{Deref, DerefMut},
    panic::Location,
};

use super::{COMPILED_IN, Probe, enabled};
use crate::{RawRecorder, Recorder, api::recorder::Sealed, current::pass};

pub trait PassDescriptor {
    type Storage: Default;
    type Filled<'a>
    where
        Self: 'a;

    /// `None` if it is to stay as it is.
    fn fill<'a>(
        &'a self,
        storage: &'a mut Self::Storage,
        location: &'static Location<'static>,
    ) -> Option<Self::Filled<'a>>;
}

impl<D: PassDescriptor> PassDescriptor for &D {
    type Storage = D::Storage;
    type Filled<'a>
        = D::Filled<'a>
    where
        Self: 'a;

    fn fill<'a>(
        &'a self,
        storage: &'a mut D::Storage,
        location: &'static Location<'static>,
    ) -> Option<D::Filled<'a>> {
        D::fill(self, storage, location)
    }
}

/// Lasts from noting an encoder until its pass has begun, so that no later pass is taken for it.
pub struct Expected;

impl Expected {
    #[inline]
    pub fn met(self) {
        mem::forget(self);
    }
}

impl Drop for Expected {
    #[inline]
    fn drop(&mut self) {
        if COMPILED_IN {
            pass::expect_none();
        }
    }
}

pub struct Direct;
pub struct Indirect;
pub struct Foreign;

impl Direct {
    #[inline]
    pub fn expect_pass<R: RawRecorder>(self, encoder: &R) -> Expected {
        if enabled() {
            encoder.expect_pass();
        }
        Expected
    }

    #[inline]
    pub fn fill<'a, D: PassDescriptor>(
        self,
        descriptor: &&'a D,
        storage: &'a mut D::Storage,
        filled: &'a mut Option<D::Filled<'a>>,
        location: &'static Location<'static>,
    ) -> Option<&'a D::Filled<'a>> {
        if enabled() {
            *filled = D::fill(descriptor, storage, location);
        }
        filled.as_ref()
    }

    /// Not behind `enabled`, which may have changed since `fill`.
    #[inline]
    pub fn began<R: Recorder + ?Sized>(self, pass: &mut R) {
        if COMPILED_IN {
            pass.raw_recorder().begin_pass();
        }
    }
}

impl Indirect {
    #[inline]
    pub fn expect_pass<R: Deref<Target: RawRecorder + Sized>>(self, encoder: &R) -> Expected {
        Direct.expect_pass(&**encoder)
    }

    #[inline]
    pub fn began<R: DerefMut<Target: Recorder>>(self, pass: &mut R) {
        Direct.began(&mut **pass);
    }
}

impl Foreign {
    #[inline]
    pub fn expect_pass<T: ?Sized>(self, _: &T) -> Expected {
        Expected
    }

    #[inline]
    pub fn fill<T>(self, _: &T, (): &mut (), _: &mut Option<()>, _: &Location<'_>) -> Option<T> {
        None
    }

    #[inline]
    pub fn began<T>(self, _: &mut T) {
        if COMPILED_IN {
            pass::abandon();
        }
    }
}

/// The methods that expansions call on probes.
pub mod methods {
    use super::*;

    tier!(IsEncoder<R> for &&Probe<R> where [R: RawRecorder] => encoder: Direct);
    tier!(PointsToEncoder<R> for &Probe<R> where [R: Deref<Target: RawRecorder + Sized>] => encoder: Indirect);
    tier!(IsDescriptor<D> for &&Probe<&D> where [D: PassDescriptor] => descriptor: Direct);
    tier!(IsPass<R> for &&Probe<R> where [R: Recorder] => pass: Direct);
    tier!(PointsToPass<R> for &Probe<R> where [R: DerefMut<Target: Recorder>] => pass: Indirect);
    tier!(IsForeign<T> for Probe<T> where [T: ?Sized] => encoder, descriptor, pass: Foreign);
}
