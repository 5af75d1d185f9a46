//! Beginning passes, and the steps in them.

use std::slice;

use gpu_scope::{Recorder, TimedPasses};
use wgpu::{CommandEncoder, ComputePass, RenderPass};

use super::{Run, encoder::Recording};
use crate::{
    host::{on_threads, scoped},
    program::{Fate, Id, Op, Pass, Query, Stamp, Step, label_name},
};

/// What a pass has to end before it ends itself.
#[derive(Default)]
struct Open {
    groups: u32,
    query: Option<Query>,
}

impl Run<'_> {
    pub fn crowd(&self, steps: &[Step]) {
        let mut encoders: Vec<_> = steps.iter().map(|_| self.device.gpu.encoder()).collect();
        let mut passes = Vec::new();
        for (step, encoder) in steps.iter().zip(&mut encoders) {
            let Op::Pass(pass) = step.op else {
                unreachable!()
            };
            self.stamp(encoder, Stamp::Before.of(step.id));
            passes.push(self.begin_compute(encoder, step.id, pass));
        }
        (passes.into_iter().zip(steps)).for_each(|(pass, step)| self.fill(pass, step));
        for (step, mut encoder) in steps.iter().zip(encoders) {
            self.stamp(&mut encoder, Stamp::After.of(step.id));
            self.end(encoder, Recording::new(step.id, Fate::Submitted));
        }
    }

    pub fn compute_descriptor<'b>(
        &'b self,
        label: &'b str,
        id: Id,
        pass: Pass,
    ) -> wgpu::ComputePassDescriptor<'b> {
        wgpu::ComputePassDescriptor {
            label: pass.is_labelled.then_some(label),
            timestamp_writes: pass
                .has_own_writes
                .then(|| wgpu::ComputePassTimestampWrites {
                    query_set: &self.stamps,
                    beginning_of_pass_write_index: Some(Stamp::First.of(id)),
                    end_of_pass_write_index: Some(Stamp::Last.of(id)),
                }),
        }
    }

    pub fn begin_compute<'e>(
        &self,
        encoder: &'e mut CommandEncoder,
        id: Id,
        pass: Pass,
    ) -> ComputePass<'e> {
        encoder.begin_timed_compute_pass(&self.compute_descriptor(&id.to_string(), id, pass))
    }

    pub fn begin_render<'e>(
        &self,
        encoder: &'e mut CommandEncoder,
        id: Id,
        pass: Pass,
    ) -> RenderPass<'e> {
        encoder.begin_timed_render_pass(&wgpu::RenderPassDescriptor {
            label: pass.is_labelled.then_some(&id.to_string()),
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &self.pixel,
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations {
                    load: wgpu::LoadOp::Load,
                    store: wgpu::StoreOp::Store,
                },
            })],
            timestamp_writes: pass
                .has_own_writes
                .then(|| wgpu::RenderPassTimestampWrites {
                    query_set: &self.stamps,
                    beginning_of_pass_write_index: Some(Stamp::First.of(id)),
                    end_of_pass_write_index: Some(Stamp::Last.of(id)),
                }),
            occlusion_query_set: Some(&self.occlusion),
            ..Default::default()
        })
    }

    pub fn fill(&self, mut pass: impl AnyPass, step: &Step) {
        self.balanced(&mut pass, step);
    }

    /// Runs a step's body in a pass, and ends the groups and the query that it leaves open.
    pub fn balanced(&self, pass: &mut impl AnyPass, step: &Step) {
        let stamps = !matches!(step.op, Op::Pass(pass) if pass.has_own_writes);
        let mut open = Open::default();
        self.stamp_in(pass, stamps.then(|| Stamp::First.of(step.id)));
        self.in_pass(pass, &mut open, &step.body);
        self.stamp_in(pass, stamps.then(|| Stamp::Last.of(step.id)));
        open.query.inspect(|&query| pass.end_query(query));
        (0..open.groups).for_each(|_| pass.pop());
    }

    fn in_pass<P: AnyPass>(&self, pass: &mut P, open: &mut Open, steps: &[Step]) {
        for step @ &Step { id, op, ref body } in steps {
            match op {
                Op::Scope(form) => {
                    self.stamp_in(pass, Some(Stamp::Before.of(id)));
                    scoped(form, id, pass, |pass| {
                        self.stamp_in(pass, Some(Stamp::First.of(id)));
                        self.in_pass(pass, open, body);
                        self.stamp_in(pass, Some(Stamp::Last.of(id)));
                    });
                    self.stamp_in(pass, Some(Stamp::After.of(id)));
                }
                Op::Thread { has_parent } => {
                    on_threads(has_parent, [|| self.in_pass(pass, open, body)])
                }
                Op::Work => pass.work(self, id),
                Op::Fail => pass.fail(),
                Op::Push => {
                    pass.push(&label_name(id));
                    open.groups += 1;
                }
                Op::Pop if open.groups == 0 => {}
                Op::Pop => {
                    pass.pop();
                    open.groups -= 1;
                }
                Op::Query(query) => match open.query.take() {
                    Some(running) => pass.end_query(running),
                    None => pass.begin_query(self, *open.query.insert(query), id),
                },
                _ => self.steps(slice::from_ref(step)),
            }
        }
    }

    fn stamp_in(&self, pass: &mut impl AnyPass, index: Option<u32>) {
        if let Some(index) = index.filter(|_| self.device.has_all_timestamps) {
            pass.stamp(&self.stamps, index);
        }
    }
}

pub trait AnyPass: Recorder + Send {
    fn push(&mut self, name: &str);
    fn pop(&mut self);
    fn stamp(&mut self, set: &wgpu::QuerySet, index: u32);
    fn work(&mut self, run: &Run<'_>, id: Id);
    fn fail(&mut self);
    fn begin_query(&mut self, run: &Run<'_>, query: Query, id: Id);
    fn end_query(&mut self, query: Query);
}

macro_rules! common_commands {
    () => {
        fn push(&mut self, name: &str) {
            self.push_debug_group(name);
        }

        fn pop(&mut self) {
            self.pop_debug_group();
        }

        fn stamp(&mut self, set: &wgpu::QuerySet, index: u32) {
            self.write_timestamp(set, index);
        }

        fn fail(&mut self) {
            self.set_bind_group(99, None, &[]);
        }
    };
}

impl AnyPass for ComputePass<'_> {
    common_commands!();

    fn work(&mut self, run: &Run<'_>, id: Id) {
        self.set_pipeline(&run.device.fold);
        self.set_bind_group(0, &run.bindings, &[]);
        self.dispatch_workgroups(id, 1, 1);
    }

    fn begin_query(&mut self, run: &Run<'_>, _: Query, id: Id) {
        self.begin_pipeline_statistics_query(&run.statistics, id);
    }

    fn end_query(&mut self, _: Query) {
        self.end_pipeline_statistics_query();
    }
}

impl AnyPass for RenderPass<'_> {
    common_commands!();

    fn work(&mut self, run: &Run<'_>, id: Id) {
        self.set_pipeline(&run.device.blend);
        self.draw(0..3, id..id + 1);
    }

    fn begin_query(&mut self, run: &Run<'_>, query: Query, id: Id) {
        match query {
            Query::Occlusion => self.begin_occlusion_query(id),
            Query::Statistics => self.begin_pipeline_statistics_query(&run.statistics, id),
        }
    }

    fn end_query(&mut self, query: Query) {
        match query {
            Query::Occlusion => self.end_occlusion_query(),
            Query::Statistics => self.end_pipeline_statistics_query(),
        }
    }
}
