//! The steps that are alike on every API: scopes on any recorder, threads, and calls to the profiler.

use std::{slice, sync::Mutex, thread};

use gpu_scope::{Parent, Profiler, Recorder, Scope, Trace, gpu_scope, scope};

use crate::program::{Form, Id, Op, Step};

pub fn scoped<R: Recorder>(form: Form, id: Id, recorder: &mut R, body: impl FnOnce(&mut R)) {
    match form {
        Form::Parameter => with_parameter(recorder, id, body),
        Form::On => Owner { recorder }.method(id, body),
        Form::Statement => {
            scope!(recorder, "{id}");
            body(recorder);
        }
        Form::Guard => body(&mut Scope::new(id).begin(recorder)),
        _ => grouped(form, id, || body(recorder)),
    }
}

fn grouped(form: Form, id: Id, body: impl FnOnce()) {
    if form == Form::GroupFunction {
        without_recorder(id, body);
    } else {
        scope!("{id}");
        body();
    }
}

#[gpu_scope("{id}")]
fn with_parameter<R: Recorder>(recorder: &mut R, id: Id, body: impl FnOnce(&mut R)) {
    body(recorder);
}

#[gpu_scope("{id}")]
fn without_recorder(id: Id, body: impl FnOnce()) {
    body();
}

struct Owner<'a, R> {
    recorder: &'a mut R,
}

impl<R: Recorder> Owner<'_, R> {
    #[gpu_scope("{id}", on = self.recorder)]
    fn method(&mut self, id: Id, body: impl FnOnce(&mut R)) {
        body(self.recorder);
    }
}

/// Runs the jobs at once, and waits for them.
pub fn on_threads(has_parent: bool, jobs: impl IntoIterator<Item = impl FnOnce() + Send>) {
    let parent = &has_parent.then(Parent::current);
    thread::scope(|threads| {
        for job in jobs {
            threads.spawn(move || match parent {
                Some(parent) => parent.run(job),
                None => job(),
            });
        }
    });
}

/// Gathers one run's trace.
pub struct Host<'a> {
    profiler: Option<&'a Profiler>,
    trace: Mutex<Trace>,
}

impl<'a> Host<'a> {
    pub fn new(profiler: Option<&'a Profiler>) -> Self {
        let trace = Mutex::default();
        Self { profiler, trace }
    }

    /// Runs a step that needs no recorder. `run` is the interpreter, for the steps inside.
    pub fn step(&self, step: &Step, run: &(dyn Fn(&[Step]) + Sync)) {
        match (step.op, self.profiler) {
            (Op::Scope(form), _) => grouped(form, step.id, || run(&step.body)),
            (Op::Thread { has_parent }, _) => on_threads(has_parent, [|| run(&step.body)]),
            (Op::Fork { has_parent }, _) => {
                let jobs = step.body.iter().map(|step| || run(slice::from_ref(step)));
                on_threads(has_parent, jobs);
            }
            (Op::Collect, Some(profiler)) => {
                let trace = profiler.collect();
                self.trace.lock().unwrap().append(trace);
            }
            (Op::Stats, Some(profiler)) => drop(profiler.stats()),
            (Op::Collect | Op::Stats, None) => {}
            (op, _) => unreachable!("{op:?} is not valid here"),
        }
    }

    /// All since the last call.
    pub fn finish(&self) -> Trace {
        let mut trace = std::mem::take(&mut *self.trace.lock().unwrap());
        trace.extend(self.profiler.map(|profiler| profiler.flush().unwrap()));
        trace
    }
}
