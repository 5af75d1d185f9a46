//! The trees that come out, and where they go.

use gpu_scope::{Timing, Trace, gpu_scope, scope};
use support::{
    gpu::{Gpu, Tier},
    process::child,
    renderdoc,
    tree::{self, lines},
    validation,
};

use super::{finish, frame, hand_over, outline};
use crate::captures::distinct_outline;

#[gpu_scope(bytes = 64)]
fn shadows(encoder: &mut wgpu::CommandEncoder, gpu: &Gpu) {
    for cascade in 0..2 {
        scope!(encoder, "cascade {cascade}");
        gpu.dispatch(&mut encoder.begin_compute_pass(&Default::default()), 64);
    }
    let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
        label: Some("filter"),
        timestamp_writes: None,
    });
    scope!(pass, "blur");
    gpu.dispatch(pass, 64);
}

fn scene(encoder: &mut wgpu::CommandEncoder, gpu: &Gpu) {
    scope!("scene");
    shadows(encoder, gpu);
}

const SCENE: [&str; 6] = [
    "scene",
    "  shadows",
    "    cascade 0",
    "    cascade 1",
    "    filter",
    "      blur",
];

#[test]
fn both_engines_give_the_same_tree_and_timings_on_every_tier() {
    for tier in Tier::ALL {
        let (gpu, mut profiler) = hand_over(tier);
        let own = gpu.trace(|| gpu.submit(|encoder| scene(encoder, &gpu)));

        let _active = profiler.enter();
        frame(&gpu, &mut profiler, |_, encoder| scene(encoder, &gpu));
        let (results, trace) = finish(&gpu, &mut profiler);

        assert_eq!(tree::names(&trace), lines(&SCENE), "{tier:?}");
        assert_eq!(tree::timings(&trace), tree::timings(&own), "{tier:?}");
        assert_eq!(tree::scope(&trace, "shadows").bytes(), Some(64));
        let timed = match tier {
            Tier::Hooked | Tier::InPasses => &SCENE[..],
            Tier::Encoders | Tier::PassBoundaries => &SCENE[..5],
            Tier::Untimed => &[],
        };
        assert_eq!(outline(&results), lines(timed), "{tier:?}");
    }
}

#[test]
fn the_traces_times_are_wgpu_profilers() {
    let (gpu, mut profiler) = hand_over(Tier::Hooked);
    let _active = profiler.enter();
    frame(&gpu, &mut profiler, |_, encoder| shadows(encoder, &gpu));
    let (results, trace) = finish(&gpu, &mut profiler);

    let theirs = results[0].time.clone().unwrap();
    let ours = tree::scope(&trace, "shadows").gpu_time().unwrap();
    let difference = (theirs.end - theirs.start - ours.as_secs_f64()).abs();
    // The clock's corrections stretch a duration by at most a thousandth.
    assert!(
        difference <= ours.as_secs_f64() / 1000.0 + 1e-6,
        "{theirs:?} {ours:?}"
    );
    assert!(
        trace
            .device()
            .unwrap()
            .api
            .ends_with("timed by wgpu-profiler")
    );
}

#[test]
fn existing_scopes_and_ours_nest_in_each_other() {
    #[gpu_scope]
    fn post(encoder: &mut wgpu::CommandEncoder, gpu: &Gpu, profiler: &wgpu_profiler::GpuProfiler) {
        let mut old = profiler.scope("old inside", encoder);
        let encoder = &mut *old;
        scope!(encoder, "new innermost");
        gpu.work(encoder);
    }
    let (gpu, mut profiler) = hand_over(Tier::Hooked);
    let _active = profiler.enter();
    frame(&gpu, &mut profiler, |profiler, encoder| {
        {
            let mut old = profiler.scope("old frame", encoder);
            gpu.work(&mut old.scope("old child"));
            post(&mut old, &gpu, profiler);
        }
        scope!(encoder, "new beside");
        gpu.work(encoder);
    });
    let (results, trace) = finish(&gpu, &mut profiler);

    let expected = [
        "old frame",
        "  old child",
        "  post",
        "    old inside",
        "      new innermost",
        "new beside",
    ];
    assert_eq!(outline(&results), lines(&expected));
    let parent = |name| tree::scope(&trace, name).parent();
    let id = |name| Some(tree::scope(&trace, name).id());
    assert_eq!((parent("old frame"), parent("new beside")), (None, None));
    assert_eq!(parent("old child"), id("old frame"));
    assert_eq!(parent("post"), id("old frame"));
    assert_eq!(parent("old inside"), id("post"));
    assert_eq!(parent("new innermost"), id("old inside"));
    assert!(
        trace
            .scopes()
            .all(|scope| scope.timing() == Timing::Measured)
    );

    let read = Trace::read(&trace.to_json()[..]).unwrap();
    assert_eq!(tree::timings(&read), tree::timings(&trace));
}

#[cfg(feature = "puffin-bridge")]
#[test]
fn scopes_reach_wgpu_profilers_puffin_bridge() {
    use std::sync::{Arc, Mutex};

    let (gpu, mut profiler) = hand_over(Tier::Hooked);
    let _active = profiler.enter();
    frame(&gpu, &mut profiler, |_, encoder| scene(encoder, &gpu));
    let (results, _) = finish(&gpu, &mut profiler);

    let (mut viewer, shown) = (
        puffin::GlobalProfiler::default(),
        Arc::new(Mutex::new(None)),
    );
    let sink = shown.clone();
    viewer.add_sink(Box::new(move |frame| *sink.lock().unwrap() = Some(frame)));
    wgpu_profiler::puffin::output_frame_to_puffin(&mut viewer, &results);
    viewer.new_frame();

    let shown = shown.lock().unwrap().take().unwrap();
    let names: Vec<_> = (shown.scope_delta.iter())
        .map(|scope| scope.name().to_string())
        .collect();
    assert_eq!(names, SCENE.map(str::trim));
    assert_eq!(shown.meta().num_scopes, SCENE.len());
}

#[test]
fn threads_record_at_once() {
    let (gpu, mut profiler) = hand_over(Tier::Hooked);
    std::thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| {
                let _active = profiler.enter();
                (0..5).for_each(|_| gpu.submit(|encoder| scene(encoder, &gpu)));
            });
        }
    });
    frame(&gpu, &mut profiler, |_, _| {});
    let (results, trace) = finish(&gpu, &mut profiler);

    assert_eq!(outline(&results), lines(&SCENE).repeat(20));
    assert_eq!(tree::names(&trace), lines(&SCENE).repeat(20));
    assert!(trace.scopes().all(|scope| scope.timing().has_time()));
}

#[test]
fn labels_come_once_in_colour_and_the_commands_are_valid() {
    let mut program = child(|| {
        let (gpu, mut profiler) = hand_over(Tier::Hooked);
        let _active = profiler.enter();
        for _ in 0..3 {
            frame(&gpu, &mut profiler, |_, encoder| scene(encoder, &gpu));
            finish(&gpu, &mut profiler);
        }
    });
    let capture = renderdoc::capture(&program, "scene");
    assert_eq!(distinct_outline(&capture), lines(&SCENE));
    assert!((capture.descendants().iter()).all(|(_, marker)| marker.color.is_some()));
    validation::succeed_silently(&mut program);
}

#[test]
fn a_scope_on_the_queue_is_a_grouping_scope() {
    let (gpu, mut profiler) = hand_over(Tier::InPasses);
    let _active = profiler.enter();
    {
        scope!(gpu.queue, "job");
        frame(&gpu, &mut profiler, |_, encoder| {
            scope!(encoder, "work");
            gpu.work(encoder);
        });
    }
    let (_, trace) = finish(&gpu, &mut profiler);
    let expected = ["job: derived", "  work: measured"];
    assert_eq!(tree::timings(&trace), lines(&expected));
}
