//! A grouping scope has the work in it that nobody annotated.

use std::{thread, time::Duration};

use gpu_scope::{
    Level, Profiler, Trace, gpu_scope,
    report::{Diff, DiffOptions, Verdict},
    scope,
};
use support::{
    gpu::{Gpu, Tier},
    tree::{self, lines},
};

use super::{assert_adds_up, at, buffer, dispatches, loose, time};
use crate::recorded;

fn library(gpu: &Gpu, encoder: &mut wgpu::CommandEncoder, passes: u32, workgroups: u32) {
    for _ in 0..passes {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        gpu.dispatch(&mut pass, workgroups);
    }
}

#[gpu_scope]
fn frame(gpu: &Gpu) {
    let mut encoder = gpu.encoder();
    gpu.dispatch(&mut encoder.begin_compute_pass(&Default::default()), 4);
    library(gpu, &mut encoder, 9, 4);
    gpu.queue.submit([encoder.finish()]);
}

#[gpu_scope]
fn on_encoder(gpu: &Gpu, encoder: &mut wgpu::CommandEncoder) {
    gpu.dispatch(&mut encoder.begin_compute_pass(&Default::default()), 4);
    library(gpu, encoder, 9, 4);
}

fn unseen_passes(gpu: &Gpu) -> Trace {
    gpu.trace(|| {
        frame(gpu);
        gpu.submit(|encoder| on_encoder(gpu, encoder));
    })
}

#[test]
fn a_scope_has_the_passes_that_a_library_begins() {
    at(Level::Timers, |gpu| {
        let trace = unseen_passes(gpu);
        let expected = ["frame: derived", "on_encoder: measured"];
        assert_eq!(tree::timings(&trace), lines(&expected));
        let summary = trace.summary();
        for row in summary.rows() {
            assert_eq!(row.commands().unwrap().dispatches, 10);
            assert!(!row.is_lower_bound(), "{summary}");
        }
        assert_eq!(summary.gpu_outside_scopes(), Some(Duration::ZERO));
        assert_adds_up(&trace);
    });
}

#[test]
fn with_no_tracker_such_a_time_is_a_stated_lower_bound() {
    let trace = unseen_passes(&Gpu::new(Tier::PassBoundaries));
    let summary = trace.summary();
    let bounds: Vec<_> = summary.rows().map(|row| row.is_lower_bound()).collect();
    assert_eq!(bounds, [true, true]);
    assert!(summary.gpu_busy_is_lower_bound());
    assert_eq!(summary.gpu_outside_scopes(), None);
    assert!(summary.to_string().contains('≥'), "{summary}");
}

#[test]
fn diff_notices_more_work_in_a_library() {
    let gpu = Gpu::new(Tier::Hooked);
    let run = |passes| {
        gpu.trace(|| {
            for _ in 0..30 {
                scope!("step");
                gpu.submit(|encoder| {
                    {
                        scope!(encoder, "mine");
                        gpu.work(encoder);
                    }
                    library(&gpu, encoder, passes, 200);
                });
            }
        })
    };
    let diff = Diff::new(&run(1), &run(40), DiffOptions::default()).unwrap();
    let step = diff.changes().find(|change| change.name() == "step");
    assert_eq!(step.unwrap().verdict(), Verdict::Slower, "{diff}");
    assert!(diff.to_string().contains("dispatches 2 → 41"), "{diff}");
}

#[test]
fn a_write_is_its_groups_though_another_submits_it() {
    at(Level::Timers, |gpu| {
        let target = buffer(gpu, 4096);
        let trace = gpu.trace(|| {
            {
                scope!("upload");
                gpu.queue.write_buffer(&target, 0, &[1; 4096]);
            }
            {
                scope!("second upload");
                gpu.queue.write_buffer(&target, 0, &[1; 1024]);
            }
            scope!("compute");
            gpu.queue.submit([loose(gpu, 1)]);
        });
        let did = |scope: &gpu_scope::trace::TracedScope<'_>| {
            let counts = scope.commands().unwrap_or_default();
            let (bytes, dispatches) = (counts.copied_bytes, counts.dispatches);
            format!("{}: {} {bytes} {dispatches}", scope.name(), scope.timing())
        };
        let expected = [
            "upload: derived 4096 0",
            "second upload: derived 1024 0",
            "compute: derived 0 1",
        ];
        assert_eq!(tree::outline(&trace, did), lines(&expected));
        assert_adds_up(&trace);
    });
}

#[test]
fn loose_work_is_the_finishing_threads_or_else_the_submitters() {
    at(Level::Timers, |gpu| {
        let trace = gpu.trace(|| {
            let in_group = || {
                let _active = gpu.profiler.enter();
                scope!("worker");
                loose(gpu, 3)
            };
            scope!("submitter");
            let buffers = thread::scope(|threads| {
                let workers = [threads.spawn(in_group), threads.spawn(|| loose(gpu, 5))];
                workers.map(|worker| worker.join().unwrap())
            });
            gpu.queue.submit(buffers);
        });
        let counts = ["worker", "submitter"].map(|name| dispatches(&trace, name));
        assert_eq!(counts, [3, 5]);
        let both = time(&trace, "worker") + time(&trace, "submitter");
        assert_eq!(trace.summary().gpu_busy(), Some(both));
        assert_adds_up(&trace);
    });
}

#[test]
fn work_outside_every_scope_is_in_gpu_busy_and_adds_no_scope() {
    at(Level::Timers, |gpu| {
        let alone = gpu.trace(|| _ = gpu.queue.submit([loose(gpu, 3)]));
        let summary = alone.summary();
        assert!(alone.is_empty() && summary.gpu_busy() > Some(Duration::ZERO));
        assert_eq!(summary.gpu_outside_scopes(), summary.gpu_busy());
        let text = summary.to_string();
        assert!(text.contains("GPU_SCOPE=all"), "{text}");

        let beside = gpu.trace(|| {
            (gpu.queue).submit([loose(gpu, 3), recorded(gpu, "mine"), loose(gpu, 3)]);
        });
        assert_eq!(tree::timings(&beside), lines(&["mine: measured"]));
        assert!(beside.summary().gpu_busy() > Some(time(&beside, "mine")));
        assert_adds_up(&beside);
    });
}

#[test]
fn a_group_that_closed_before_finish_beside_loose_work_is_a_lower_bound() {
    at(Level::Timers, |gpu| {
        for has_loose_work in [false, true] {
            let trace = gpu.trace(|| {
                gpu.submit(|encoder| {
                    scope!("group");
                    {
                        scope!(encoder, "mine");
                        gpu.work(encoder);
                    }
                    library(gpu, encoder, has_loose_work.into(), 4);
                });
            });
            let summary = trace.summary();
            let group = summary.get(&["group"]).unwrap();
            assert_eq!(group.is_lower_bound(), has_loose_work, "{summary}");
            assert_eq!(time(&trace, "group"), time(&trace, "mine"));
        }
    });
}

#[test]
fn a_group_that_closed_before_finish_with_only_loose_work_does_not_look_whole() {
    at(Level::Timers, |gpu| {
        let trace = gpu.trace(|| {
            scope!("frame");
            gpu.submit(|encoder| {
                scope!("library");
                library(gpu, encoder, 3, 4);
            });
        });
        assert_eq!(dispatches(&trace, "frame"), 3);
        assert_eq!(tree::scope(&trace, "library").gpu_time(), None);
        assert_adds_up(&trace);
    });
}

#[test]
fn commands_that_are_dropped_are_in_no_sum() {
    at(Level::Timers, |gpu| {
        let trace = gpu.trace(|| {
            scope!("job");
            drop(loose(gpu, 7));
            gpu.queue.submit([loose(gpu, 2)]);
        });
        assert_eq!(tree::timings(&trace), lines(&["job: derived"]));
        assert_eq!(dispatches(&trace, "job"), 2);
    });
}

#[test]
fn each_profiler_of_a_device_sees_all_of_its_work() {
    at(Level::Timers, |gpu| {
        let second = Profiler::new(&gpu.device, &gpu.queue);
        let ours = gpu.trace(|| {
            {
                scope!("first");
                gpu.queue.submit([loose(gpu, 2), recorded(gpu, "in first")]);
            }
            let _active = second.enter();
            scope!("second");
            (gpu.queue).submit([loose(gpu, 4), recorded(gpu, "in second")]);
        });
        let theirs = second.flush().unwrap();
        assert_eq!(tree::names(&ours), lines(&["first", "  in first"]));
        assert_eq!(tree::names(&theirs), lines(&["second", "  in second"]));
        assert_eq!(dispatches(&ours, "first"), 3);
        assert_eq!(dispatches(&theirs, "second"), 5);
        for trace in [ours, theirs] {
            assert!(trace.summary().gpu_outside_scopes() > Some(Duration::ZERO));
            assert_adds_up(&trace);
        }
    });
}

#[test]
fn uploads_stay_siblings_among_wgpus_own_rows() {
    at(Level::All, |gpu| {
        let target = buffer(gpu, 4096);
        let trace = gpu.trace(|| {
            for size in [4096, 1024] {
                scope!("upload {size}");
                gpu.queue.write_buffer(&target, 0, &vec![1; size]);
            }
            gpu.queue.submit([]);
        });
        for size in [4096, 1024] {
            let upload = tree::scope(&trace, &format!("upload {size}"));
            let bytes = upload.commands().unwrap().copied_bytes;
            assert_eq!((upload.parent(), bytes), (None, size));
        }
        assert_adds_up(&trace);
    });
}

#[test]
fn a_last_write_that_is_never_submitted_leaves_its_scopes_their_time() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("trace.json");
    let gpu = Gpu::new(Tier::Hooked);
    let profiler = Profiler::new(&gpu.device, &gpu.queue);
    profiler.add_sink(gpu_scope::sink::TraceFile::create(&path).unwrap());
    let target = buffer(&gpu, 4);
    {
        let _active = profiler.enter();
        scope!("job");
        scope!("frame");
        gpu.queue.submit([loose(&gpu, 1)]);
        gpu.queue.write_buffer(&target, 0, &[1; 4]);
    }
    drop(profiler);
    let trace = Trace::load(&path).unwrap();
    assert_eq!(
        tree::timings(&trace),
        lines(&["job: derived", "  frame: derived"])
    );
}
