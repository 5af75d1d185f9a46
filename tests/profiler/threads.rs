//! Many threads, and encoders that take turns on one.

use std::thread;

use gpu_scope::{Parent, Scope, Timing, Trace, scope};
use support::{
    gpu::{Gpu, Tier},
    tree::{self, lines},
};

use crate::{count, recorded, validated};

#[test]
fn interleaved_encoders_keep_their_own_parents() {
    validated(|| {
        let gpu = Gpu::new(Tier::Hooked);
        let trace = gpu.trace(|| {
            let (mut first, mut second) = (gpu.encoder(), gpu.encoder());
            let mut a = Scope::new("a").begin(&mut first);
            let mut b = Scope::new("b").begin(&mut second);
            gpu.work(&mut Scope::new("in a").begin(&mut a));
            gpu.work(&mut Scope::new("in b").begin(&mut b));
            a.end();
            gpu.work(&mut Scope::new("still in b").begin(&mut b));
            b.end();
            gpu.queue.submit([second.finish(), first.finish()]);
        });
        let expected = ["a", "  b", "    in b", "    still in b", "  in a"];
        assert_eq!(tree::names(&trace), lines(&expected));
        assert_eq!(count(&trace, Timing::Measured), 5);
    });
}

#[test]
fn threads_record_submit_and_collect_at_once() {
    const THREADS: usize = 8;
    const FRAMES: usize = 40;
    validated(|| {
        for tier in Tier::READERS {
            let gpu = &Gpu::new(tier);
            let work = move |worker: usize| {
                let _active = gpu.profiler.enter();
                let frame = |_| {
                    gpu.submit(|encoder| {
                        scope!(encoder, "worker {worker}");
                        scope!(encoder, "inside {worker}");
                        gpu.work(encoder);
                    });
                    gpu.profiler.collect()
                };
                (0..FRAMES).map(frame).collect::<Trace>()
            };
            let mut trace: Trace = thread::scope(|threads| {
                let spawn = |worker| {
                    let builder = thread::Builder::new().name(format!("worker {worker}"));
                    builder.spawn_scoped(threads, move || work(worker)).unwrap()
                };
                let workers: Vec<_> = (0..THREADS).map(spawn).collect();
                workers
                    .into_iter()
                    .map(|worker| worker.join().unwrap())
                    .collect()
            });
            trace.append(gpu.profiler.flush().unwrap());

            assert_eq!(
                count(&trace, Timing::Measured),
                2 * THREADS * FRAMES,
                "{}",
                trace.summary()
            );
            for scope in trace.scopes() {
                let parent = trace
                    .scopes()
                    .find(|other| Some(other.id()) == scope.parent());
                assert_eq!(parent.is_some(), scope.name().starts_with("inside"));
                assert_eq!(scope.thread(), Some(parent.unwrap_or(scope).name()));
            }
        }
    });
}

#[test]
fn each_threads_flush_sees_its_own_work_done() {
    let gpu = &Gpu::new(Tier::InPasses);
    let work = |worker: usize| {
        let _active = gpu.profiler.enter();
        for frame in 1..=25 {
            let name = format!("worker {worker}");
            gpu.queue.submit([recorded(gpu, &name)]);
            gpu.profiler.flush().unwrap();
            let own = gpu
                .profiler
                .stats()
                .into_iter()
                .find(|path| path.name == name);
            assert_eq!(own.unwrap().count, frame);
        }
    };
    thread::scope(|threads| {
        for worker in 0..4 {
            threads.spawn(move || work(worker));
        }
    });
}

#[test]
fn a_group_takes_in_the_work_of_other_threads() {
    let gpu = &Gpu::new(Tier::Hooked);
    let trace = gpu.trace(|| {
        scope!("frame");
        let parent = Parent::current();
        for name in ["shadows", "main"] {
            let record = || parent.run(|| recorded(gpu, name));
            gpu.queue.submit([thread::scope(|threads| {
                threads.spawn(record).join().unwrap()
            })]);
        }
    });
    let expected = ["frame: derived", "  shadows: measured", "  main: measured"];
    assert_eq!(tree::timings(&trace), lines(&expected));
}
