//! Very deep, very many, and more than there are queries for.

use gpu_scope::{Config, Timing, gpu_scope, trace::Loss};
use support::{
    gpu::{Gpu, Tier},
    process::child,
    programs::succeed,
};
use wgpu::Features;

use crate::{assert_warned, count, lost, recorded_many, validated, warnings};

/// The guards are on the heap, so that only gpu-scope's own use of the stack is tested.
fn nest(depth: usize) {
    let guards: Vec<_> = (0..depth)
        .map(|_| gpu_scope::Scope::new("deep").begin_group())
        .collect();
    guards.into_iter().rev().for_each(drop);
}

#[gpu_scope("deep")]
fn recurse(encoder: &mut wgpu::CommandEncoder, left: u32) {
    if left > 1 {
        recurse(encoder, left - 1);
    }
}

fn on_small_stack(test: impl FnOnce() + Send + 'static) {
    let thread = std::thread::Builder::new().stack_size(2 << 20).spawn(test);
    thread.unwrap().join().unwrap();
}

#[test]
fn scopes_past_the_depth_limit_are_counted() {
    let warnings = validated(|| {
        on_small_stack(|| {
            let gpu = Gpu::new(Tier::Hooked);
            let trace = gpu.trace(|| gpu.submit(|encoder| recurse(encoder, 10_000)));
            assert_eq!(count(&trace, Timing::Measured), 256);
            assert_eq!(lost(&trace, Loss::TooDeep), 10_000 - 256);
            assert!(trace.summary().to_string().contains("too-deep"));
        });
    });
    assert_warned(&warnings, &["Config::max_depth"]);
}

#[test]
fn a_raised_depth_limit_overflows_no_stack() {
    on_small_stack(|| {
        let gpu = Gpu::with(
            Tier::Hooked,
            Features::empty(),
            Config::default().max_depth(10_000),
        );
        let trace = gpu.trace(|| nest(10_000));
        assert_eq!((trace.len(), trace.losses().count()), (10_000, 0));
        assert_eq!(gpu.profiler.stats().len(), 4096);
        assert!(trace.summary().to_string().contains("deep"));
        trace.write_json(std::io::sink()).unwrap();
    });
}

#[test]
fn a_hundred_thousand_scopes_fit_in_one_submission() {
    let mut command = child(|| {
        for tier in Tier::READERS {
            let gpu = Gpu::new(tier);
            let trace = gpu.trace(|| _ = gpu.queue.submit([recorded_many(&gpu, 100_000)]));
            assert_eq!(count(&trace, Timing::Measured), 100_000);
        }
    });
    // With threads, each timestamp takes lavapipe 60 µs.
    assert_warned(
        &warnings(&succeed(command.env("LP_NUM_THREADS", "0")).stderr),
        &[],
    );
}

#[test]
fn surplus_scopes_go_untimed_until_queries_are_free_again() {
    let warnings = validated(|| {
        for tier in Tier::READERS {
            let gpu = Gpu::with(tier, Features::empty(), Config::default().max_query_sets(1));
            let trace = gpu.trace(|| {
                let held: Vec<_> = (0..3).map(|_| recorded_many(&gpu, 1000)).collect();
                gpu.queue.submit(held);
            });
            let measured = count(&trace, Timing::Measured);
            assert!((2000..=2048).contains(&measured), "{measured}");
            assert_eq!(count(&trace, Timing::OutOfQueries), 3000 - measured);

            let trace = gpu.trace(|| _ = gpu.queue.submit([recorded_many(&gpu, 1000)]));
            assert_eq!(count(&trace, Timing::Measured), 1000);
        }
    });
    assert_warned(&warnings, &["Config::max_query_sets"]);
}

#[test]
fn queries_are_recycled_in_a_program_that_never_collects() {
    let mut command = child(|| {
        for tier in Tier::READERS {
            let config = Config::default()
                .max_query_sets(4)
                .max_pending_scopes(10_000);
            let gpu = Gpu::with(tier, Features::empty(), config);
            let trace = gpu.trace(|| {
                for _ in 0..60 {
                    gpu.queue.submit([recorded_many(&gpu, 500)]);
                    gpu.device
                        .poll(wgpu::PollType::wait_indefinitely())
                        .unwrap();
                }
            });
            assert_eq!(count(&trace, Timing::Measured), 10_000);
            assert_eq!(lost(&trace, Loss::NotCollected), 20_000);
            assert_eq!(gpu.profiler.stats()[0].count, 30_000);
        }
    });
    let printed = succeed(command.env("LP_NUM_THREADS", "0"));
    assert_warned(&warnings(&printed.stderr), &["Profiler::collect"]);
}
