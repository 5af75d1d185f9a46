//! Random sequences of steps, against a model that knows only the rules.

use std::{collections::HashMap, panic::Location, sync::Arc};

use proptest::{collection::vec, prelude::*};

use super::{
    scripted::{Encoder, Gpu, start},
    seeded,
};
use crate::{
    Color, Config, Profiler, Scope, Timing, Trace,
    api::recorder::Sealed,
    color::scheme,
    current::{Name, Opened},
    lock::Lock,
    trace::TracedScope,
};

#[derive(Clone, Copy, Debug)]
enum Step {
    /// On one of three encoders, or as a group.
    Open(Option<usize>),
    Close(Option<usize>),
    Siblings(usize, usize),
    Finish(usize),
    Submit(usize),
    Discard(usize),
    Execute,
    Collect,
    LoseDevice,
}

fn step() -> impl Strategy<Value = Step> {
    let target = || proptest::option::weighted(0.8, 0..3_usize);
    prop_oneof![
        60 => target().prop_map(Step::Open),
        50 => target().prop_map(Step::Close),
        8 => (0..3_usize, 1..200_usize).prop_map(|(on, count)| Step::Siblings(on, count)),
        16 => (0..3_usize).prop_map(Step::Finish),
        12 => any::<usize>().prop_map(Step::Submit),
        4 => any::<usize>().prop_map(Step::Discard),
        12 => Just(Step::Execute),
        16 => Just(Step::Collect),
        1 => Just(Step::LoseDevice),
    ]
}

/// What the model says of a scope. Its index is in its `items`.
struct Expected {
    name: String,
    parent: Option<usize>,
    depth: u32,
    is_group: bool,
}

struct World {
    profiler: Profiler,
    gpu: Arc<Lock<Gpu>>,
    encoders: [Encoder; 3],
    finished: Vec<Encoder>,
    open: Vec<(usize, Option<usize>, Opened)>,
    expected: Vec<Expected>,
    trace: Trace,
}

impl World {
    fn take(&mut self, step: Step) {
        match step {
            Step::Open(on) => self.open(on),
            Step::Close(on) => _ = self.close(on),
            Step::Siblings(on, count) => (0..count).for_each(|_| {
                self.open(Some(on));
                self.close(Some(on));
            }),
            Step::Finish(on) => {
                while self.close(Some(on)) {}
                assert!(self.encoders[on].open_labels.is_empty());
                self.finished
                    .push(std::mem::replace(&mut self.encoders[on], Encoder::new()));
            }
            Step::Submit(_) | Step::Discard(_) if self.finished.is_empty() => {}
            Step::Submit(pick) => {
                let encoder = self.finished.remove(pick % self.finished.len());
                self.gpu.lock().queue.push_back(encoder);
            }
            Step::Discard(pick) => drop(self.finished.remove(pick % self.finished.len())),
            Step::Execute if self.gpu.lock().is_lost => {}
            Step::Execute => _ = self.gpu.lock().execute_next(),
            Step::Collect => self.trace.append(self.profiler.collect()),
            Step::LoseDevice => self.gpu.lock().is_lost = true,
        }
    }

    fn open(&mut self, on: Option<usize>) {
        let has_own = on.is_some() && self.open.iter().any(|&(_, other, _)| other == on);
        let is_kin = |other: Option<usize>| !has_own || other.is_none() || other == on;
        let parent = self
            .open
            .iter()
            .rfind(|open| is_kin(open.1))
            .map(|open| open.0);
        let depth = parent.map_or(0, |parent| self.expected[parent].depth + 1);
        let index = self.expected.len();
        let name = match index % 3 {
            0 => Name::Fixed("fixed"),
            _ => Name::Formatted(format!("é{index:0width$}", width = index % 19)),
        };
        self.expected.push(Expected {
            name: name.as_str().into(),
            parent,
            depth,
            is_group: on.is_none(),
        });
        let mut scope = Scope::with_name(Some(name), Location::caller()).items(index);
        let mut opened = Opened::NONE;
        match on.map(|on| &mut self.encoders[on]) {
            Some(encoder) => {
                encoder.owner = index as u64;
                encoder.open_scope(&mut scope, &mut opened);
                let label: (String, Color) =
                    (self.expected[index].name.clone(), scheme::by_depth(depth));
                assert_eq!(encoder.open_labels.last(), Some(&label));
            }
            None => scope.open_group(&mut opened),
        }
        self.open.push((index, on, opened));
    }

    fn close(&mut self, on: Option<usize>) -> bool {
        let Some(position) = self.open.iter().rposition(|open| open.1 == on) else {
            return false;
        };
        let (index, _, mut opened) = self.open.remove(position);
        if let Some(encoder) = on.map(|on| &mut self.encoders[on]) {
            encoder.owner = index as u64;
            encoder.close_scope(&mut opened);
        }
        true
    }

    fn check(&self) {
        let index_of = |scope: &TracedScope<'_>| scope.items().unwrap() as usize;
        let mut scopes: Vec<_> = self.trace.scopes().collect();
        scopes.sort_by_key(index_of);
        assert!(
            scopes.iter().map(index_of).eq(0..self.expected.len()),
            "each comes once"
        );

        let gpu = self.gpu.lock();
        let mut inside = HashMap::<usize, Vec<_>>::new();
        // Children first.
        for (index, (scope, expected)) in scopes.iter().zip(&self.expected).enumerate().rev() {
            assert_eq!(scope.name(), expected.name);
            assert_eq!(
                scope.parent(),
                expected.parent.map(|parent| scopes[parent].id())
            );
            let mut spans = inside.remove(&index).unwrap_or_default();
            let time = scope.gpu_time().map(|time| time.as_nanos() as u64);
            match (
                scope.timing(),
                gpu.written.get(&(index as u64)).map(|it| &it[..]),
            ) {
                (Timing::Measured, Some(&[start, end])) => {
                    assert!(time.unwrap().abs_diff(end - start) <= 1 + (end - start) / 1000);
                    spans.push(scope.record.gpu.unwrap());
                }
                (Timing::Derived, _) if expected.is_group => {
                    spans.sort_unstable();
                    let (mut busy, mut reached) = (0, 0);
                    for span in &spans {
                        busy += span.end.saturating_sub(span.start.max(reached));
                        reached = reached.max(span.end);
                    }
                    assert!(time == Some(busy) || gpu.is_lost, "scope {index}");
                }
                (Timing::DeviceLost | Timing::Incomplete, _) => assert!(gpu.is_lost),
                (Timing::NotSubmitted, None) => assert!(!expected.is_group || spans.is_empty()),
                (Timing::NothingTimed, _) if expected.is_group => {
                    assert!(spans.is_empty() || gpu.is_lost)
                }
                other => panic!("scope {index}: {other:?}"),
            }
            assert_eq!(time.is_some(), scope.timing().has_time());
            if let Some(parent) = expected.parent {
                inside.entry(parent).or_default().append(&mut spans);
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn every_scope_comes_once_with_its_parent_and_its_own_time(steps in vec(step(), 0..120)) {
        let (profiler, gpu) = start(Config::default(), |_| {});
        let _active = profiler.enter();
        let mut world = World {
            profiler,
            gpu,
            encoders: std::array::from_fn(|_| Encoder::new()),
            finished: Vec::new(),
            open: Vec::new(),
            expected: Vec::new(),
            trace: Trace::default(),
        };
        steps.into_iter().chain((0..3).map(Step::Finish)).for_each(|step| world.take(step));
        while world.close(None) {}
        world.gpu.lock().queue.extend(world.finished.drain(..));
        world.trace.append(world.profiler.flush().unwrap());
        world.check();
    }
}
