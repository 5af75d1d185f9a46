//! The attribute asks the compiler only about fields that are sure to be valid where it asks.

#![allow(dead_code, reason = "most of this has only to compile")]

use std::{ops::Deref, sync::Mutex};

use gpu_scope::gpu_scope;
use support::gpu::Gpu;
use wgpu::CommandEncoder;

use crate::{Slot, check_on, leaf, unseen_begin};

#[derive(Clone, Copy)]
struct Settings {
    radius: u32,
}

struct Blur<S> {
    settings: S,
}

impl<S: Deref<Target = Settings>> Blur<S> {
    fn radius(&self) -> u32 {
        self.settings.radius
    }
}

#[gpu_scope]
impl<S> Blur<S> {
    fn diameter(&self) -> u32
    where
        S: Deref<Target = Settings>,
    {
        2 * self.settings.radius
    }

    fn clear(&self, encoder: &mut CommandEncoder) -> &S {
        leaf(encoder);
        &self.settings
    }
}

union Bits {
    settings: Settings,
    all: u32,
}

struct Odd {
    #[deprecated]
    old: Settings,
    #[cfg(any())]
    debug: Settings,
    bits: Bits,
    count: u32,
}

macro_rules! never {
    ($($item:item)*) => { $(#[cfg(any())] $item)* };
}

#[deny(deprecated)]
impl Odd {
    never! {
        fn in_macro(&self) -> u32 { self.debug.radius }
    }

    fn inner_attribute(&self) -> u32 {
        #![cfg(any())]
        let radius = 1;
        radius + self.debug.radius
    }

    #[allow(deprecated)]
    const fn old(&self) -> u32 {
        self.old.radius
    }

    #[gpu_scope]
    #[allow(unsafe_op_in_unsafe_fn)]
    unsafe fn in_union(&self, _: &mut CommandEncoder) -> u32 {
        self.bits.settings.radius
    }

    #[gpu_scope]
    fn record(&self, _: &mut CommandEncoder) -> u32 {
        #[allow(deprecated)]
        let radius = self.old.radius;
        radius + self.count
    }
}

macro_rules! lock {
    ($name:ident) => {
        let $name = $name.lock().unwrap();
    };
}

#[gpu_scope]
fn bound_by_macro(settings: &Mutex<Settings>, _: &mut CommandEncoder) -> u32 {
    lock!(settings);
    settings.radius
}

struct Kept {
    pass: Option<wgpu::ComputePass<'static>>,
}

#[gpu_scope]
fn in_slice(all: &[Kept], _: &mut CommandEncoder) -> usize {
    all.len()
}

struct Shadowed {
    pass: Option<wgpu::ComputePass<'static>>,
}

#[gpu_scope]
fn generic<Shadowed: ToString>(value: &Shadowed, _: &mut CommandEncoder) -> String {
    value.to_string()
}

#[test]
fn a_declared_field_that_only_another_method_names_is_looked_at() {
    struct State(Slot);
    struct Painter {
        state: State,
        count: u32,
    }
    impl Painter {
        fn open(&mut self, encoder: &mut CommandEncoder) {
            self.state.0 = Some(unseen_begin(encoder));
        }

        #[gpu_scope]
        fn tally(&mut self, _: &mut CommandEncoder) {
            self.count += 1;
        }
    }
    let record = |_: &Gpu, encoder: &mut CommandEncoder| {
        let (state, count) = (State(None), 0);
        let mut painter = Painter { state, count };
        painter.open(encoder);
        painter.tally(encoder);
    };
    check_on(record, &["tally: pass-kept-open"]);
}

#[test]
fn an_engines_own_type_with_the_name_of_a_pass_is_none() {
    type Commands = CommandEncoder;
    struct ComputePass(u32);
    #[gpu_scope]
    fn lent(_: &mut CommandEncoder, pass: &mut ComputePass) {
        pass.0 += 1;
    }
    #[gpu_scope]
    fn aliased(_commands: &mut Commands, pass: &mut ComputePass) {
        pass.0 += 1;
    }
    #[gpu_scope]
    fn owned(_: &mut CommandEncoder, pass: ComputePass) -> u32 {
        pass.0
    }
    let record = |_: &Gpu, encoder: &mut CommandEncoder| {
        lent(encoder, &mut ComputePass(0));
        aliased(encoder, &mut ComputePass(0));
        owned(encoder, ComputePass(0));
    };
    check_on(record, &["lent", "aliased", "owned"]);
}
