//! The steps on an encoder.

use std::{mem, slice};

use wgpu::{CommandEncoder, ComputePass};

use super::{
    Run, SECTION,
    forms::{Batcher, Keeper, beginning, holding, replacing},
};
use crate::{
    host::{on_threads, scoped},
    program::{Fate, Form, Id, Op, Stamp, Step, label_name},
};

/// What the program knows of an encoder.
pub struct Recording {
    id: Id,
    fate: Fate,
    groups: u32,
    /// The step that began the latest kept pass.
    pub kept_id: Id,
}

impl Recording {
    pub fn new(id: Id, fate: Fate) -> Self {
        Self {
            id,
            fate,
            groups: 0,
            kept_id: 0,
        }
    }
}

/// What goes along with an encoder.
pub struct Notes<'a> {
    pub own: &'a mut Recording,
    /// For `Op::Switch`.
    other: Option<(&'a mut CommandEncoder, &'a mut Recording)>,
}

impl Run<'_> {
    pub fn record(
        &self,
        step: &Step,
        fate: Fate,
        other: Option<(&mut CommandEncoder, &mut Recording)>,
    ) {
        let (mut encoder, mut own) = (self.device.gpu.encoder(), Recording::new(step.id, fate));
        self.encode(
            &mut encoder,
            &mut Notes {
                own: &mut own,
                other,
            },
            &step.body,
        );
        self.end(encoder, own);
    }

    fn encode(&self, encoder: &mut CommandEncoder, notes: &mut Notes<'_>, steps: &[Step]) {
        let mut kept = None;
        for step in steps {
            self.on_encoder(encoder, &mut kept, notes, step);
        }
        self.release(encoder, &mut kept, notes);
    }

    pub fn on_encoder(
        &self,
        encoder: &mut CommandEncoder,
        kept: &mut Option<ComputePass<'static>>,
        notes: &mut Notes<'_>,
        step: &Step,
    ) {
        let (id, body) = (step.id, &step.body[..]);
        match step.op {
            Op::Kept(_) => {}
            Op::Scope(form) if form.sees_kept_pass() => {}
            _ => self.release(encoder, kept, notes),
        }
        match step.op {
            Op::Scope(form) => {
                self.stamp_unless_locked(encoder, kept, Stamp::Before.of(id));
                match form {
                    Form::Beginning => beginning(self, encoder, notes, id, body),
                    Form::Holding => holding(self, encoder, kept, notes, id, body),
                    Form::Keeper => {
                        let mut keeper = Keeper {
                            encoder,
                            pass: kept.take(),
                        };
                        keeper.method(self, notes, id, body);
                        *kept = keeper.pass;
                    }
                    Form::Replacing => replacing(self, encoder, notes, id, body),
                    Form::Batcher => Batcher { encoder }.method(self, notes, id, body),
                    _ => scoped(form, id, encoder, |encoder| {
                        self.stamp(encoder, Stamp::First.of(id));
                        self.encode(encoder, notes, body);
                        self.stamp(encoder, Stamp::Last.of(id));
                    }),
                }
                self.stamp_unless_locked(encoder, kept, Stamp::After.of(id));
            }
            Op::Pass(pass) => {
                self.stamp(encoder, Stamp::Before.of(id));
                if pass.is_render {
                    self.fill(self.begin_render(encoder, id, pass), step);
                } else {
                    self.fill(self.begin_compute(encoder, id, pass), step);
                }
                self.stamp(encoder, Stamp::After.of(id));
            }
            Op::Kept(pass) => {
                let kept = kept.get_or_insert_with(|| {
                    notes.own.kept_id = id;
                    self.stamp(encoder, Stamp::Before.of(id));
                    self.begin_compute(encoder, id, pass).forget_lifetime()
                });
                self.balanced(kept, step);
            }
            Op::Thread { has_parent } => {
                on_threads(has_parent, [|| self.encode(encoder, notes, body)])
            }
            Op::Record(fate) => self.record(step, fate, Some((encoder, notes.own))),
            Op::Switch => {
                let (other_encoder, own) = notes.other.as_mut().unwrap();
                let other = Some((encoder, &mut *notes.own));
                self.encode(other_encoder, &mut Notes { own, other }, body);
            }
            Op::Replace(fate) => {
                let old = mem::replace(encoder, self.device.gpu.encoder());
                self.end(old, mem::replace(notes.own, Recording::new(id, fate)));
            }
            Op::Work => {
                let offset = 3 * SECTION + 4 * u64::from(id);
                encoder.copy_buffer_to_buffer(&self.hash, 0, &self.results, offset, 4);
            }
            Op::Fail => encoder.copy_buffer_to_buffer(&self.hash, 0, &self.results, 1, 4),
            Op::Push => {
                encoder.push_debug_group(&label_name(id));
                notes.own.groups += 1;
            }
            Op::Pop if notes.own.groups == 0 => {}
            Op::Pop => {
                encoder.pop_debug_group();
                notes.own.groups -= 1;
            }
            _ => self.steps(slice::from_ref(step)),
        }
    }

    pub fn release(
        &self,
        encoder: &mut CommandEncoder,
        kept: &mut Option<ComputePass<'_>>,
        notes: &Notes<'_>,
    ) {
        if kept.take().is_some() {
            self.stamp(encoder, Stamp::After.of(notes.own.kept_id));
        }
    }

    /// Where an encoder takes no timestamps, an empty pass that gpu-scope does not see writes one.
    pub fn stamp(&self, encoder: &mut CommandEncoder, index: u32) {
        if self.device.has_all_timestamps {
            return encoder.write_timestamp(&self.stamps, index);
        }
        encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: None,
            timestamp_writes: Some(wgpu::ComputePassTimestampWrites {
                query_set: &self.stamps,
                beginning_of_pass_write_index: Some(index),
                end_of_pass_write_index: None,
            }),
        });
    }

    pub fn stamp_unless_locked(
        &self,
        encoder: &mut CommandEncoder,
        kept: &Option<ComputePass<'_>>,
        index: u32,
    ) {
        if kept.is_none() {
            self.stamp(encoder, index);
        }
    }

    pub fn end(&self, mut encoder: CommandEncoder, recording: Recording) {
        if recording.fate == Fate::DroppedOpen {
            return;
        }
        (0..recording.groups).for_each(|_| encoder.pop_debug_group());
        let finished = self.catch(recording.id, || encoder.finish());
        if recording.fate == Fate::Submitted {
            self.finished.lock().unwrap().insert(recording.id, finished);
        }
    }
}
