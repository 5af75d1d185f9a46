//! Every way out of a scope. wgpu refuses an encoder whose labels do not balance.

use std::{
    panic::{self, AssertUnwindSafe},
    sync::{Mutex, PoisonError},
};

use anyhow::{Result, bail};
use gpu_scope::{Level, gpu_scope, scope, set_level};
use support::{gpu::Gpu, process::child, programs::succeed};
use wgpu::CommandEncoder;

use crate::{check, check_on, labelled, leaf};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Return,
    Question,
    Macro,
    Panic,
}

macro_rules! leave {
    ($exit:ident) => {
        match $exit {
            Exit::Return => return Ok(1),
            Exit::Question => "no number".parse::<u32>()?,
            Exit::Macro => bail!("left"),
            Exit::Panic => panic::resume_unwind(Box::new(Exit::Panic)),
        }
    };
}

struct Frame<'a> {
    encoder: &'a mut CommandEncoder,
}

impl Frame<'_> {
    #[gpu_scope("outer", on = self.encoder)]
    fn on_field(&mut self, exit: Exit) -> Result<u32> {
        leaf(self.encoder);
        Ok(leave!(exit))
    }
}

#[gpu_scope("outer")]
fn on_parameter(encoder: &mut CommandEncoder, exit: Exit) -> Result<u32> {
    leaf(encoder);
    Ok(leave!(exit))
}

fn as_statement(encoder: &mut CommandEncoder, exit: Exit) -> Result<u32> {
    scope!(encoder, "outer");
    leaf(encoder);
    Ok(leave!(exit))
}

#[test]
fn return_question_mark_macro_and_panic() {
    let forms: [fn(&mut CommandEncoder, Exit) -> Result<u32>; 3] =
        [on_parameter, as_statement, |encoder, exit| {
            Frame { encoder }.on_field(exit)
        }];
    let record = |_: &Gpu, encoder: &mut CommandEncoder| {
        for form in forms {
            assert_eq!(form(encoder, Exit::Return).unwrap(), 1);
            assert!(form(encoder, Exit::Question).is_err());
            assert_eq!(form(encoder, Exit::Macro).unwrap_err().to_string(), "left");
            let caught = panic::catch_unwind(AssertUnwindSafe(|| form(encoder, Exit::Panic)));
            assert_eq!(caught.unwrap_err().downcast_ref(), Some(&Exit::Panic));
        }
    };
    check_on(record, &["outer", "  leaf"].repeat(12));
}

#[test]
fn break_and_continue() {
    let record = |_: &Gpu, encoder: &mut CommandEncoder| {
        'rounds: for round in 0.. {
            scope!(encoder, "round {round}");
            for _ in 0..2 {
                scope!(encoder, "step");
                match round {
                    0 => continue 'rounds,
                    1 => leaf(encoder),
                    _ => break 'rounds,
                }
            }
        }
        leaf(encoder);
    };
    let tree = [
        "round 0", "  step", "round 1", "  step", "    leaf", "  step", "    leaf", "round 2",
        "  step", "leaf",
    ];
    check_on(record, &tree);
}

#[gpu_scope]
fn never(encoder: &mut CommandEncoder, gpu: &Gpu) -> ! {
    let mut pass = encoder.begin_compute_pass(&labelled("pass"));
    scope!(pass, "dispatch");
    pass.set_pipeline(&gpu.pipeline);
    panic::resume_unwind(Box::new(()))
}

impl Frame<'_> {
    #[gpu_scope(on = self.encoder)]
    fn never(&mut self, gpu: &Gpu) -> ! {
        never(self.encoder, gpu)
    }
}

#[test]
fn a_function_that_never_returns_and_panics_inside_a_pass() {
    let record = |gpu: &Gpu, encoder: &mut CommandEncoder| {
        let work = AssertUnwindSafe(|| Frame { encoder }.never(gpu));
        assert!(panic::catch_unwind(work).is_err());
        leaf(encoder);
    };
    let tree = [
        "never: derived",
        "  never",
        "    pass",
        "      dispatch",
        "leaf",
    ];
    check_on(record, &tree);
}

#[test]
fn a_panic_that_poisons_the_lock() {
    #[gpu_scope(on = shared.lock().unwrap())]
    fn poisons(shared: &Mutex<CommandEncoder>) {
        let mut encoder = shared.lock().unwrap();
        leaf(&mut encoder);
        panic::resume_unwind(Box::new(()));
    }
    let work = |gpu: &Gpu| {
        let shared = Mutex::new(gpu.encoder());
        assert!(panic::catch_unwind(|| poisons(&shared)).is_err());
        assert!(shared.is_poisoned());
        let encoder = shared.into_inner().unwrap_or_else(PoisonError::into_inner);
        gpu.queue.submit([encoder.finish()]);
    };
    check(work, &["poisons", "  leaf"]);
}

impl Frame<'_> {
    #[gpu_scope("{level:?} on a field", on = self.encoder)]
    fn switch(&mut self, level: Level) {
        let pass = self.encoder.begin_compute_pass(&labelled("pass"));
        set_level(level);
        drop(pass);
        leaf(self.encoder);
    }
}

#[test]
fn recording_is_switched_inside_a_scope() {
    #[gpu_scope("{level:?} on a parameter")]
    fn switch(encoder: &mut CommandEncoder, level: Level) {
        Frame { encoder }.switch(level);
    }
    let record = |_: &Gpu, encoder: &mut CommandEncoder| {
        switch(encoder, Level::Off);
        switch(encoder, Level::Timers);
    };
    let tree = ["Off on a parameter", "  Off on a field", "    pass", "leaf"];
    succeed(&mut child(|| drop(check_on(record, &tree))));
}
