//! Scopes on the queue: their times, and that their own submissions do no harm.

use std::{
    ops::Range,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    thread,
    time::Duration,
};

use gpu_scope::{
    Config, Level, Profiler, Scope, TimedPasses, Timing, Trace, report::Diff, scope, set_level,
};
use support::{
    gpu::{Gpu, Tier},
    process::child,
    renderdoc::capture,
    tree::{self, lines},
};

use crate::{assert_warned, count, validated, without_hanging};

/// A timestamp on an encoder, and one in an empty pass.
const PLAIN: [Tier; 2] = [Tier::Encoders, Tier::PassBoundaries];

fn span(trace: &Trace, name: &str) -> Range<Duration> {
    let scope = tree::scope(trace, name);
    (scope.gpu_span()).unwrap_or_else(|| panic!("{name}: {}", scope.timing()))
}

fn time(trace: &Trace, name: &str) -> Duration {
    tree::scope(trace, name).gpu_time().unwrap()
}

/// A labelled pass, which has a time on both plain tiers.
fn recorded(gpu: &Gpu, name: &str) -> wgpu::CommandBuffer {
    let mut encoder = gpu.encoder();
    let descriptor = wgpu::ComputePassDescriptor {
        label: Some(name),
        timestamp_writes: None,
    };
    gpu.dispatch(&mut encoder.begin_timed_compute_pass(&descriptor), 4);
    encoder.finish()
}

fn wait(gpu: &Gpu) {
    let until_idle = wgpu::PollType::wait_indefinitely();
    gpu.device.poll(until_idle).unwrap();
}

#[test]
fn it_holds_what_any_thread_submits_meanwhile() {
    let warnings = validated(|| {
        for gpu in PLAIN.map(Gpu::new) {
            let trace = gpu.trace(|| {
                let [before, early, after] =
                    ["before", "early", "after"].map(|name| recorded(&gpu, name));
                gpu.queue.submit([before]);
                {
                    scope!(gpu.queue, "job");
                    gpu.queue.submit([recorded(&gpu, "child")]);
                    thread::scope(|threads| {
                        threads.spawn(|| gpu.queue.submit([early]));
                    });
                }
                gpu.queue.submit([after]);
            });
            let expected = ["before", "early", "after", "job", "  child"];
            assert_eq!(tree::names(&trace), lines(&expected));
            assert_eq!(tree::scope(&trace, "job").timing(), Timing::Measured);
            let [before, job, child, early, after] =
                ["before", "job", "child", "early", "after"].map(|name| span(&trace, name));
            let ends = [
                before.end,
                job.start,
                child.start,
                early.end,
                job.end,
                after.start,
            ];
            assert!(ends.is_sorted(), "{ends:?}");
        }
    });
    assert_warned(&warnings, &[]);
}

#[test]
fn it_is_read_only_after_both_ends_and_holds_the_gaps() {
    const GAP: Duration = Duration::from_millis(50);
    for gpu in PLAIN.map(Gpu::new) {
        let trace = gpu.trace(|| {
            scope!("group");
            scope!(gpu.queue, "outer");
            assert!(gpu.profiler.flush().unwrap().is_empty());
            thread::sleep(GAP);
            scope!(gpu.queue, "inner");
            wait(&gpu);
            thread::sleep(GAP);
        });
        let expected = [
            "group: incomplete",
            "  outer: measured",
            "    inner: measured",
        ];
        assert_eq!(tree::timings(&trace), lines(&expected));
        let [outer, inner] = ["outer", "inner"].map(|name| time(&trace, name));
        let least = GAP.mul_f64(0.99);
        assert!(
            inner >= least && outer >= inner + least,
            "{inner:?} {outer:?}"
        );
        let open = tree::scope(&trace, "outer").cpu_span().unwrap();
        assert!(open.end - open.start >= 2 * GAP);
    }
}

#[test]
fn its_idle_time_is_stated_and_is_in_no_other_figure() {
    for gpu in PLAIN.map(Gpu::new) {
        let recorded = gpu.trace(|| {
            scope!("outer");
            scope!("group");
            scope!(gpu.queue, "job");
            gpu.queue.submit([recorded(&gpu, "child")]);
            wait(&gpu);
            thread::sleep(Duration::from_millis(20));
        });
        let file = tempfile::NamedTempFile::new().unwrap();
        recorded.save(file.path()).unwrap();
        for trace in [Trace::load(file.path()).unwrap(), recorded] {
            let [outer, group, job, child] =
                ["outer", "group", "job", "child"].map(|name| time(&trace, name));
            assert!(job > child && [outer, group] == [child; 2]);
            let summary = trace.summary();
            assert_eq!(summary.gpu_busy(), Some(child));
            let rows: Vec<_> = summary.rows().collect();
            assert!(rows[0].is_lower_bound() && rows[1].is_lower_bound());
            assert!(rows[2].includes_idle() && rows[2].share().is_none());
            let self_times: Vec<_> = rows.iter().map(|row| row.self_time()).collect();
            let zero = Some(Duration::ZERO);
            assert_eq!(self_times, [zero, zero, None, Some(child)]);
            let diff = Diff::new(&trace, &trace, Default::default()).unwrap();
            for text in [summary.to_string(), diff.to_string()] {
                assert!(text.contains("includes idle time"), "{text}");
            }
        }
    }
}

#[test]
fn it_holds_the_writes_made_inside_it_and_no_earlier_ones() {
    const SIZE: usize = 64 << 20;
    let gpu = Gpu::new(Tier::Encoders);
    let buffer = gpu.device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: SIZE as u64,
        usage: wgpu::BufferUsages::COPY_DST,
        mapped_at_creation: false,
    });
    let bytes = vec![1; SIZE];
    let size = wgpu::BufferSize::new(SIZE as u64).unwrap();
    // Filled outside both scopes, and queued as it is dropped.
    let staged = || {
        let mut view = gpu.queue.write_buffer_with(&buffer, 0, size).unwrap();
        view.copy_from_slice(&bytes);
        view
    };
    let trace = gpu.trace(|| {
        for _ in 0..5 {
            drop(staged());
            Scope::new("after").begin(&mut &gpu.queue).end();
            wait(&gpu);
            let write = staged();
            {
                scope!(gpu.queue, "around");
                drop(write);
            }
            wait(&gpu);
        }
    });
    let [after, around] = ["after", "around"].map(|name| {
        let named = trace.scopes().filter(|scope| scope.name() == name);
        named.map(|scope| scope.gpu_time().unwrap()).min().unwrap()
    });
    assert!(around > 2 * after, "{around:?} {after:?}");
}

#[test]
fn on_a_hooked_device_it_has_its_children_and_without_timestamps_it_groups() {
    let run = |tier| {
        let gpu = Gpu::new(tier);
        gpu.trace(|| {
            scope!(gpu.queue, "job");
            gpu.queue.submit([recorded(&gpu, "child")]);
        })
    };
    let hooked = run(Tier::Hooked);
    assert_eq!(tree::names(&hooked), lines(&["job", "  child"]));
    assert!(time(&hooked, "job") >= time(&hooked, "child"));
    let expected = ["job: unsupported", "  child: unsupported"];
    assert_eq!(tree::timings(&run(Tier::Untimed)), lines(&expected));
}

#[test]
fn it_is_measured_however_it_ends() {
    let warnings = without_hanging(|| {
        let gpu = Gpu::new(Tier::Encoders);
        let trace = gpu.trace(|| {
            let panicked = catch_unwind(AssertUnwindSafe(|| {
                scope!(gpu.queue, "panic");
                // On top of that, a callback panics in the closing submission.
                wait(&gpu);
                (gpu.queue).on_submitted_work_done(|| resume_unwind(Box::new(())));
                resume_unwind(Box::new(()));
            }));
            assert!(panicked.is_err());
            wait(&gpu);

            let mut queue = &gpu.queue;
            let guard = Scope::new("elsewhere").begin(&mut queue);
            thread::scope(|threads| drop(threads.spawn(|| guard.end())));
            {
                scope!(gpu.queue, "switched off");
                set_level(Level::Off);
            }
            set_level(Level::Labels);
            scope!(gpu.queue, "switched on");
            set_level(Level::Timers);
        });
        // wgpu drops the callbacks behind one that panics, and ours may be among them.
        let panic = tree::scope(&trace, "panic").timing();
        assert!(matches!(panic, Timing::Measured | Timing::Unreadable));
        let expected = [
            &format!("panic: {panic}"),
            "elsewhere: measured",
            "switched off: measured",
            "switched on: labels-only",
        ];
        assert_eq!(tree::timings(&trace), lines(&expected));

        let trace = gpu.trace(|| {
            let _ = catch_unwind(AssertUnwindSafe(|| {
                scope!(gpu.queue, "panic");
                resume_unwind(Box::new(()));
            }));
        });
        assert_eq!(tree::timings(&trace), lines(&["panic: measured"]));
    });
    assert_warned(&warnings, &[]);
}

#[test]
fn a_leak_and_the_end_of_its_profiler_or_device_do_no_harm() {
    without_hanging(|| {
        for tier in PLAIN {
            let gpu = Gpu::new(tier);
            let trace = gpu.trace(|| {
                gpu_scope::Parent::current().run(|| {
                    std::mem::forget(Scope::new("leaked").begin(&mut &gpu.queue));
                });
                scope!(gpu.queue, "later");
            });
            assert_eq!(tree::timings(&trace), lines(&["later: measured"]));
            {
                let brief = Profiler::new(&gpu.device, &gpu.queue);
                scope!(gpu.queue, "outlives", profiler = brief);
                drop(brief);
            }
            let trace = gpu.trace(|| {
                scope!(gpu.queue, "lost");
                gpu.device.destroy();
                wait(&gpu);
                scope!(gpu.queue, "after");
            });
            assert_eq!(count(&trace, Timing::DeviceLost), 2);
        }
    });
}

#[test]
fn callbacks_that_its_submissions_run_may_use_the_profiler() {
    let warnings = without_hanging(|| {
        let gpu = Gpu::new(Tier::Encoders);
        let call_back = |name: &'static str| {
            let (queue, profiler) = (gpu.queue.clone(), gpu.profiler.clone());
            wait(&gpu);
            gpu.queue.on_submitted_work_done(move || {
                scope!(queue, "{name}");
                profiler.stats();
            });
        };
        let trace = gpu.trace(|| {
            call_back("as it opens");
            {
                scope!(gpu.queue, "job");
                call_back("as it closes");
            }
            wait(&gpu);
        });
        assert_eq!((trace.len(), count(&trace, Timing::Measured)), (3, 3));
        assert_eq!(trace.losses().count(), 0);
    });
    assert_warned(&warnings, &[]);
}

#[test]
fn without_slots_it_says_why_and_its_slots_are_used_again() {
    validated(|| {
        let with = |config| Gpu::with(Tier::Encoders, wgpu::Features::empty(), config);
        let one = |gpu: &Gpu| Scope::new("job").begin(&mut &gpu.queue).end();
        let gpu = with(Config::default().max_query_sets(0));
        let trace = gpu.trace(|| one(&gpu));
        assert_eq!(tree::timings(&trace), lines(&["job: out-of-queries"]));

        let gpu = with(Config::default().max_query_sets(1));
        for _ in 0..3 {
            let trace = gpu.trace(|| (0..800).for_each(|_| one(&gpu)));
            assert_eq!(count(&trace, Timing::Measured), 800);
        }
    });
}

#[test]
fn another_devices_queue_gets_no_time() {
    let warnings = validated(|| {
        let other = Gpu::new(Tier::Encoders);
        for gpu in Tier::READERS.map(Gpu::new) {
            let trace = gpu.trace(|| {
                scope!(other.queue, "foreign");
                gpu.queue.submit([recorded(&gpu, "own")]);
            });
            let expected = ["foreign: other-device", "  own: measured"];
            assert_eq!(tree::timings(&trace), lines(&expected));
        }
    });
    assert_warned(&warnings, &["does not belong to its profiler's device"]);
}

#[test]
fn a_debugger_shows_its_label_around_each_scope_inside() {
    let program = child(|| {
        let gpu = Gpu::new(Tier::Hooked);
        gpu.trace(|| {
            scope!(gpu.queue, "job");
            for name in ["first", "second"] {
                gpu.queue.submit([crate::recorded(&gpu, name)]);
            }
        });
    });
    let root = capture(&program, "job");
    let markers = root.descendants().into_iter();
    let found: Vec<_> = markers.map(|(depth, it)| (depth, &*it.name)).collect();
    assert_eq!(found, [(0, "job"), (1, "first"), (0, "job"), (1, "second")]);
}
