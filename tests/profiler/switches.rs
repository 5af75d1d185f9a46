//! `GPU_SCOPE`, the run-time setter, and the maximum depth for timers.

use gpu_scope::{Config, Level, Timing, gpu_scope, scope, set_level};
use support::{
    gpu::{Gpu, Tier},
    process::child,
    programs::succeed,
    tree::{self, lines},
};

use crate::{assert_warned, recorded, tiers::frame, validated, warnings};

#[test]
fn the_variable_sets_how_much_is_recorded() {
    let mut command = child(|| {
        let gpu = Gpu::new(Tier::Hooked);
        let trace = gpu.trace(|| _ = gpu.queue.submit([recorded(&gpu, "work")]));
        println!("[{}]", tree::timings(&trace).trim());
    });
    for (value, tree, warned) in [
        ("off", "[]", &[][..]),
        ("labels", "[work: labels-only]", &[]),
        ("Timers", "[work: measured]", &[]),
        (
            "yes",
            "[work: measured]",
            &["must be off, labels, timers or all"],
        ),
    ] {
        let printed = succeed(command.env("GPU_SCOPE", value));
        assert!(printed.stdout.contains(tree), "{value}: {printed:?}");
        assert_warned(&warnings(&printed.stderr), warned);
    }
}

#[test]
fn scopes_end_as_they_began_when_the_level_changes_inside_them() {
    const LEVELS: [(Level, Option<Timing>); 3] = [
        (Level::Off, None),
        (Level::Labels, Some(Timing::LabelsOnly)),
        (Level::Timers, Some(Timing::Measured)),
    ];
    validated(|| {
        let gpu = Gpu::new(Tier::Hooked);
        for (before, outer) in LEVELS {
            for (after, inner) in LEVELS {
                let trace = gpu.trace(|| {
                    gpu.submit(|encoder| {
                        set_level(before);
                        scope!(encoder, "outer");
                        set_level(after);
                        scope!(encoder, "inner");
                        gpu.work(encoder);
                    });
                });
                let timing = |name| {
                    let scope = trace.scopes().find(|scope| scope.name() == name);
                    scope.map(|scope| scope.timing())
                };
                assert_eq!((timing("outer"), timing("inner")), (outer, inner));
            }
        }
    });
}

#[test]
fn scopes_below_the_timer_depth_are_labels_only() {
    validated(|| {
        for (tier, second) in [
            (Tier::Hooked, "measured"),
            (Tier::PassBoundaries, "derived"),
        ] {
            for (depth, second) in [(1, "below-timer-depth"), (2, second)] {
                let config = Config::default().max_timer_depth(depth);
                let gpu = Gpu::with(tier, wgpu::Features::empty(), config);
                let expected = lines(&[
                    "frame: derived",
                    &format!("  simulate: {second}"),
                    "    forces: below-timer-depth",
                    "      batch: below-timer-depth",
                    "    motion: below-timer-depth",
                    "      batch: below-timer-depth",
                    &format!("  blur: {second}"),
                    &format!("  blur: {second}"),
                ]);
                assert_eq!(
                    tree::timings(&gpu.trace(|| frame(&gpu))),
                    expected,
                    "{tier:?}"
                );
            }
        }
    });
}

#[test]
fn an_untimed_pass_is_recorded_for_as_long_as_the_scopes_in_it() {
    #[gpu_scope]
    fn outer(encoder: &mut wgpu::CommandEncoder) {
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: Some("pass"),
            timestamp_writes: None,
        });
        scope!(pass, "inner");
    }
    validated(|| {
        for (level, depth) in [(Level::Labels, 3), (Level::Timers, 1)] {
            gpu_scope::set_level(level);
            let config = Config::default().max_timer_depth(depth);
            let gpu = Gpu::with(Tier::Hooked, wgpu::Features::empty(), config);
            let trace = gpu.trace(|| gpu.submit(outer));
            let ends = ["inner", "pass", "outer"]
                .map(|name| tree::scope(&trace, name).cpu_span().unwrap().end);
            assert!(ends.is_sorted(), "{level:?}: {ends:?}");
        }
    });
}
