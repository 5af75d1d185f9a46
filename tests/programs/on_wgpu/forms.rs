//! The forms of scope that depend on what the attribute sees. Each takes the step that matters
//! in its own text, and leaves the others to the interpreter.

use std::mem;

use gpu_scope::gpu_scope;
use wgpu::{CommandEncoder, ComputePass};

use super::{
    Run,
    encoder::{Notes, Recording},
};
use crate::program::{Id, Op, Pass, Stamp, Step};

#[gpu_scope("{id}")]
pub fn beginning(
    run: &Run<'_>,
    encoder: &mut CommandEncoder,
    notes: &mut Notes<'_>,
    id: Id,
    body: &[Step],
) {
    let mut kept = None;
    for step in body {
        match step.op {
            Op::Pass(pass) if !pass.is_render => {
                run.release(encoder, &mut kept, notes);
                run.stamp(encoder, Stamp::Before.of(step.id));
                let label = step.id.to_string();
                let descriptor = run.compute_descriptor(&label, step.id, pass);
                run.fill(encoder.begin_compute_pass(&descriptor), step);
                run.stamp(encoder, Stamp::After.of(step.id));
            }
            _ => run.on_encoder(encoder, &mut kept, notes, step),
        }
    }
    run.release(encoder, &mut kept, notes);
}

#[gpu_scope("{id}")]
pub fn holding(
    run: &Run<'_>,
    encoder: &mut CommandEncoder,
    kept: &mut Option<ComputePass<'static>>,
    notes: &mut Notes<'_>,
    id: Id,
    body: &[Step],
) {
    run.stamp_unless_locked(encoder, kept, Stamp::First.of(id));
    for step in body {
        run.on_encoder(encoder, kept, notes, step);
    }
    run.stamp_unless_locked(encoder, kept, Stamp::Last.of(id));
}

pub struct Keeper<'a> {
    pub encoder: &'a mut CommandEncoder,
    pub pass: Option<ComputePass<'static>>,
}

#[gpu_scope(on = self.encoder)]
impl Keeper<'_> {
    #[gpu_scope("{id}")]
    pub fn method(&mut self, run: &Run<'_>, notes: &mut Notes<'_>, id: Id, body: &[Step]) {
        for step in body {
            if let (Op::Kept(pass), None) = (step.op, &self.pass) {
                notes.own.kept_id = step.id;
                self.begin(run, step.id, pass);
            }
            run.on_encoder(self.encoder, &mut self.pass, notes, step);
        }
    }

    #[gpu_scope(skip)]
    fn begin(&mut self, run: &Run<'_>, id: Id, pass: Pass) {
        run.stamp(self.encoder, Stamp::Before.of(id));
        self.pass = Some(run.begin_compute(self.encoder, id, pass).forget_lifetime());
    }
}

#[gpu_scope("{id}")]
pub fn replacing(
    run: &Run<'_>,
    encoder: &mut CommandEncoder,
    notes: &mut Notes<'_>,
    id: Id,
    body: &[Step],
) {
    let mut kept = None;
    for step in body {
        if let Op::Replace(fate) = step.op {
            run.release(encoder, &mut kept, notes);
            let old = mem::replace(encoder, run.device.gpu.encoder());
            run.end(old, mem::replace(notes.own, Recording::new(step.id, fate)));
        } else {
            run.on_encoder(encoder, &mut kept, notes, step);
        }
    }
    run.release(encoder, &mut kept, notes);
}

pub struct Batcher<'a> {
    pub encoder: &'a mut CommandEncoder,
}

#[gpu_scope(on = self.encoder)]
impl Batcher<'_> {
    #[gpu_scope("{id}")]
    pub fn method(&mut self, run: &Run<'_>, notes: &mut Notes<'_>, id: Id, body: &[Step]) {
        let mut kept = None;
        for step in body {
            if let Op::Replace(fate) = step.op {
                run.release(self.encoder, &mut kept, notes);
                self.kick(run, notes, Recording::new(step.id, fate));
            } else {
                run.on_encoder(self.encoder, &mut kept, notes, step);
            }
        }
        run.release(self.encoder, &mut kept, notes);
    }

    #[gpu_scope(skip)]
    fn kick(&mut self, run: &Run<'_>, notes: &mut Notes<'_>, next: Recording) {
        let old = mem::replace(self.encoder, run.device.gpu.encoder());
        run.end(old, mem::replace(notes.own, next));
    }
}
