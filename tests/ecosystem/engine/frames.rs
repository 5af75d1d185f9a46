//! What wgpu-profiler's frames do to scopes that know nothing of frames.

use gpu_scope::{Scope, Timing, WgpuProfiler, scope};
use support::{
    gpu::{Gpu, Tier},
    tree::{self, lines},
};
use wgpu_profiler::{EndFrameError, GpuProfiler, GpuProfilerSettings};

use super::{finish, frame, hand_over, outline};

fn work(gpu: &Gpu, encoder: &mut wgpu::CommandEncoder, name: &str) {
    scope!(encoder, "{name}");
    gpu.work(encoder);
}

#[test]
fn scopes_around_and_after_the_resolve_are_timed() {
    let (gpu, mut profiler) = hand_over(Tier::InPasses);
    let _active = profiler.enter();
    gpu.submit(|encoder| {
        scope!(encoder, "around");
        gpu.work(&mut profiler.scope("old", encoder));
        profiler.resolve_queries(encoder);
    });
    profiler.end_frame().unwrap();
    gpu.submit(|encoder| profiler.resolve_queries(encoder));
    gpu.submit(|encoder| work(&gpu, encoder, "after"));
    profiler.end_frame().unwrap();

    let (results, trace) = finish(&gpu, &mut profiler);
    assert_eq!(outline(&results), lines(&["around", "  old", "after"]));
    let expected = ["around: measured", "  old: measured", "after: measured"];
    assert_eq!(tree::timings(&trace), lines(&expected));
}

#[test]
fn a_group_may_span_frames() {
    let (gpu, mut profiler) = hand_over(Tier::Hooked);
    let _active = profiler.enter();
    let group = Scope::new("level").begin_group();
    for _ in 0..2 {
        frame(&gpu, &mut profiler, |_, encoder| {
            work(&gpu, encoder, "draw")
        });
    }
    group.end();

    let (results, trace) = finish(&gpu, &mut profiler);
    assert_eq!(outline(&results), lines(&["level", "  draw"]).repeat(2));
    let expected = ["level: derived", "  draw: measured", "  draw: measured"];
    assert_eq!(tree::timings(&trace), lines(&expected));
}

#[test]
fn commands_that_miss_their_frame_get_no_earlier_scopes_time() {
    let (gpu, mut profiler) = hand_over(Tier::Hooked);
    let _active = profiler.enter();
    frame(&gpu, &mut profiler, |_, encoder| {
        (0..3).for_each(|_| work(&gpu, encoder, "earlier"));
    });
    finish(&gpu, &mut profiler);

    work(&gpu, &mut gpu.encoder(), "dropped");
    let mut late = gpu.encoder();
    work(&gpu, &mut late, "late");
    frame(&gpu, &mut profiler, |_, encoder| {
        work(&gpu, encoder, "in time")
    });
    gpu.device
        .poll(wgpu::PollType::wait_indefinitely())
        .unwrap();
    gpu.queue.submit([late.finish()]);

    let (results, trace) = finish(&gpu, &mut profiler);
    let expected = ["dropped (no time)", "late (no time)", "in time"];
    assert_eq!(outline(&results), lines(&expected));
    let expected = [
        "dropped: not-submitted",
        "late: stale-timestamps",
        "in time: measured",
    ];
    assert_eq!(tree::timings(&trace), lines(&expected));
}

#[test]
fn a_leaked_or_open_scope_does_not_fail_the_frame() {
    let (gpu, mut profiler) = hand_over(Tier::Hooked);
    let _active = profiler.enter();
    let mut unfinished = gpu.encoder();
    let open = Scope::new("open").begin(&mut unfinished);
    frame(&gpu, &mut profiler, |_, encoder| {
        work(&gpu, encoder, "whole");
        std::mem::forget(Scope::new("leaked").begin(encoder));
    });
    open.end();
    gpu.queue.submit([unfinished.finish()]);

    let (_, trace) = finish(&gpu, &mut profiler);
    let expected = [
        "open: stale-timestamps",
        "  whole: measured",
        "  leaked: unclosed",
    ];
    assert_eq!(tree::timings(&trace), lines(&expected));
}

#[test]
fn the_programs_own_mistakes_are_still_reported() {
    let (gpu, mut profiler) = hand_over(Tier::Hooked);
    let _active = profiler.enter();
    gpu.submit(|encoder| work(&gpu, encoder, "kept"));
    let mut encoder = gpu.encoder();
    let query = profiler.begin_pass_query("unclosed", &mut encoder);
    assert_eq!(profiler.end_frame(), Err(EndFrameError::UnclosedQueries(1)));
    profiler.end_query(&mut encoder, query);
    frame(&gpu, &mut profiler, |_, _| {});
    let (_, trace) = finish(&gpu, &mut profiler);
    assert_eq!(tree::scope(&trace, "kept").timing(), Timing::Measured);
    assert_eq!(tree::scope(&trace, "unclosed").timing(), Timing::Invalid);

    gpu.submit(|encoder| gpu.work(&mut profiler.scope("unresolved", encoder)));
    assert_eq!(
        profiler.end_frame(),
        Err(EndFrameError::UnresolvedQueries(2))
    );
}

#[test]
fn frames_that_wgpu_profiler_drops_say_so() {
    let (gpu, mut profiler) = hand_over(Tier::Hooked);
    let _active = profiler.enter();
    for name in ["a", "b", "c", "d", "e"] {
        frame(&gpu, &mut profiler, |_, encoder| work(&gpu, encoder, name));
    }
    let (results, trace) = finish(&gpu, &mut profiler);
    assert_eq!(outline(&results), lines(&["a", "b", "e"]));
    let expected = [
        "a: measured",
        "b: measured",
        "c: unreadable",
        "d: unreadable",
        "e: measured",
    ];
    assert_eq!(tree::timings(&trace), lines(&expected));
}

#[test]
fn frames_from_before_the_hand_over_still_come_out() {
    let gpu = Gpu::new(Tier::InPasses);
    let mut existing = GpuProfiler::new(&gpu.device, Default::default()).unwrap();
    gpu.submit(|encoder| {
        gpu.work(&mut existing.scope("before", encoder));
        existing.resolve_queries(encoder);
    });
    existing.end_frame().unwrap();

    let mut profiler = WgpuProfiler::new(existing, &gpu.device, &gpu.queue);
    let _active = profiler.enter();
    frame(&gpu, &mut profiler, |_, encoder| {
        work(&gpu, encoder, "after")
    });
    let (results, trace) = finish(&gpu, &mut profiler);
    assert_eq!(outline(&results), lines(&["before", "after"]));
    assert_eq!(trace.len(), 2);
    assert_eq!(tree::scope(&trace, "after").timing(), Timing::Measured);
}

#[test]
fn wgpu_profilers_switch_applies_to_our_scopes() {
    let (gpu, mut profiler) = hand_over(Tier::Hooked);
    let _active = profiler.enter();
    for (name, enable_timer_queries) in [("off", false), ("on", true)] {
        let settings = GpuProfilerSettings {
            enable_timer_queries,
            ..Default::default()
        };
        profiler.change_settings(settings).unwrap();
        frame(&gpu, &mut profiler, |_, encoder| work(&gpu, encoder, name));
        assert_eq!(
            profiler.settings().enable_timer_queries,
            enable_timer_queries
        );
    }
    let (results, trace) = finish(&gpu, &mut profiler);
    assert_eq!(outline(&results), lines(&["off (no time)", "on"]));
    assert_eq!(
        tree::timings(&trace),
        lines(&["off: labels-only", "on: measured"])
    );
}

#[test]
fn nothing_waits_for_frames_that_will_never_be_processed() {
    let (gpu, mut profiler) = hand_over(Tier::Hooked);
    let (core, _active) = (profiler.as_profiler().clone(), profiler.enter());
    frame(&gpu, &mut profiler, |_, encoder| {
        work(&gpu, encoder, "before")
    });
    assert!(core.flush().unwrap().is_empty());

    drop(profiler);
    gpu.submit(|encoder| work(&gpu, encoder, "after"));
    let expected = ["before: unreadable", "after: unreadable"];
    assert_eq!(tree::timings(&core.flush().unwrap()), lines(&expected));
}

#[test]
fn a_long_loop_that_never_waits_loses_no_scope() {
    let (gpu, mut profiler) = hand_over(Tier::Hooked);
    let _active = profiler.enter();
    let mut trace = gpu_scope::Trace::default();
    for _ in 0..100 {
        frame(&gpu, &mut profiler, |_, encoder| {
            for _ in 0..25 {
                scope!(encoder, "empty");
            }
        });
        profiler.process_finished_frame(gpu.queue.get_timestamp_period());
        trace.append(profiler.collect());
    }
    trace.append(finish(&gpu, &mut profiler).1);
    let count = |timing| {
        trace
            .scopes()
            .filter(|scope| scope.timing() == timing)
            .count()
    };
    assert_eq!(count(Timing::Measured) + count(Timing::Unreadable), 2500);
    assert!(count(Timing::Measured) >= 75);
}
