//! One program on every kind of hardware.

use gpu_scope::{Profiler, Timing, Trace, gpu_scope, scope, trace::ClockMethod};
use support::{
    gpu::{Gpu, Tier, adapter},
    process::child,
    programs::{on_system_lavapipe, succeed},
    tree::{self, lines},
};

use crate::{assert_warned, recorded, validated, warnings};

#[gpu_scope]
pub fn frame(gpu: &Gpu) {
    gpu.submit(|encoder| {
        simulate(encoder, gpu);
        blur(encoder, gpu);
    });
    gpu.submit(|encoder| blur(encoder, gpu));
}

#[gpu_scope]
fn simulate(encoder: &mut wgpu::CommandEncoder, gpu: &Gpu) {
    for label in ["forces", "motion"] {
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: Some(label),
            timestamp_writes: None,
        });
        scope!(pass, "batch");
        gpu.dispatch(pass, 16);
    }
}

#[gpu_scope]
fn blur(encoder: &mut wgpu::CommandEncoder, gpu: &Gpu) {
    gpu.dispatch(&mut encoder.begin_compute_pass(&Default::default()), 16);
}

fn expected(tier: Tier) -> String {
    let [group, encoder, pass, inside] = match tier {
        Tier::Hooked | Tier::InPasses => ["derived", "measured", "measured", "measured"],
        Tier::Encoders => ["derived", "measured", "measured", "unsupported"],
        Tier::PassBoundaries => ["derived", "derived", "measured", "unsupported"],
        Tier::Untimed => ["unsupported"; 4],
    };
    lines(&[
        &format!("frame: {group}"),
        &format!("  simulate: {encoder}"),
        &format!("    forces: {pass}"),
        &format!("      batch: {inside}"),
        &format!("    motion: {pass}"),
        &format!("      batch: {inside}"),
        &format!("  blur: {encoder}"),
        &format!("  blur: {encoder}"),
    ])
}

fn trace_on(tier: Tier) -> Trace {
    let gpu = Gpu::new(tier);
    gpu.trace(|| frame(&gpu))
}

fn check_every_tier() {
    for tier in Tier::ALL {
        assert_eq!(tree::timings(&trace_on(tier)), expected(tier), "{tier:?}");
    }
}

#[test]
fn every_tier_gives_the_same_tree() {
    assert_warned(&validated(check_every_tier), &[]);
}

#[test]
fn the_systems_lavapipe_survives_every_tier() {
    let printed = succeed(on_system_lavapipe(&mut child(check_every_tier)));
    assert!(printed.stderr.matches("within passes").count() <= 1);
}

#[test]
fn opengl_gives_the_same_tree() {
    let mut command = child(|| {
        assert_eq!(adapter().get_info().backend, wgpu::Backend::Gl);
        let trace = trace_on(Tier::Hooked);
        assert_eq!(tree::names(&trace), tree::names(&trace_on(Tier::Untimed)));
        assert_eq!(tree::scope(&trace, "forces").timing(), Timing::Measured);
    });
    succeed(
        command
            .env("WGPU_BACKEND", "gl")
            .env("EGL_PLATFORM", "surfaceless"),
    );
}

#[test]
fn a_derived_time_is_the_sum_of_its_passes_without_the_gaps() {
    let trace = trace_on(Tier::PassBoundaries);
    let [simulate, forces, motion] =
        ["simulate", "forces", "motion"].map(|name| tree::scope(&trace, name));
    let sum = forces.gpu_time().unwrap() + motion.gpu_time().unwrap();
    assert_eq!(simulate.gpu_time(), Some(sum));
    let span = forces.gpu_span().unwrap().start..motion.gpu_span().unwrap().end;
    assert_eq!(simulate.gpu_span(), Some(span));
}

#[test]
fn with_no_timestamps_there_is_a_wall_time_and_no_gpu_time() {
    let trace = trace_on(Tier::Untimed);
    for scope in trace.scopes() {
        let recording = scope.cpu_span().unwrap();
        assert!(
            scope.wall_time().unwrap() >= recording.end - recording.start,
            "{scope:?}"
        );
        assert_eq!(scope.gpu_time(), None);
    }
    assert!(
        trace_on(Tier::Hooked)
            .scopes()
            .all(|scope| scope.wall_time().is_none())
    );
}

#[test]
fn work_runs_between_its_recording_and_its_completion() {
    for (tier, method) in [
        (Tier::Hooked, ClockMethod::Calibrated),
        (Tier::InPasses, ClockMethod::Bracketed),
        (Tier::PassBoundaries, ClockMethod::Bracketed),
    ] {
        let gpu = Gpu::new(tier);
        let trace = gpu.trace(|| {
            scope!("until done");
            frame(&gpu);
            gpu.device
                .poll(wgpu::PollType::wait_indefinitely())
                .unwrap();
        });
        let clock = trace.clock().unwrap();
        assert_eq!(clock.method, method);
        let done = tree::scope(&trace, "until done").cpu_span().unwrap().end;
        for scope in trace
            .scopes()
            .filter(|scope| scope.timing() == Timing::Measured)
        {
            let (recorded, ran) = (scope.cpu_span().unwrap(), scope.gpu_span().unwrap());
            assert!(ran.start + clock.error >= recorded.end, "{scope:?}");
            assert!(ran.end <= done + clock.error, "{scope:?}");
        }
    }
}

#[test]
fn capabilities_say_what_is_missing_and_why() {
    let of = |tier| Gpu::new(tier).profiler.capabilities();
    let hooked = of(Tier::Hooked);
    assert!(
        hooked.colors.is_available() && hooked.host_reset.is_available(),
        "{hooked}"
    );
    assert!(
        of(Tier::InPasses)
            .colors
            .why_not()
            .unwrap()
            .contains("request_device")
    );
    assert!(
        of(Tier::Encoders)
            .in_pass_timers
            .why_not()
            .unwrap()
            .contains("INSIDE_PASSES")
    );
    assert!(
        of(Tier::Untimed)
            .pass_timers
            .why_not()
            .unwrap()
            .contains("TIMESTAMP_QUERY")
    );
}

#[test]
fn without_the_debug_flag_timing_works_and_one_warning_names_it() {
    let mut command = child(|| {
        for tier in Tier::READERS {
            let gpu = Gpu::new(tier);
            assert!(!gpu.profiler.capabilities().labels.is_available());
            assert_eq!(tree::timings(&gpu.trace(|| frame(&gpu))), expected(tier));
        }
    });
    let printed = succeed(command.env("WGPU_DEBUG", "0"));
    assert_warned(&warnings(&printed.stderr), &["InstanceFlags::DEBUG"]);
}

#[test]
fn with_labels_discarded_timing_works_and_one_warning_names_the_flag() {
    let mut command = child(|| {
        for tier in Tier::READERS {
            let gpu = Gpu::new(tier);
            let trace = gpu.trace(|| _ = gpu.queue.submit([recorded(&gpu, "work")]));
            assert_eq!(tree::timings(&trace), "work: measured\n");
            let capabilities = gpu.profiler.capabilities();
            assert!(!capabilities.labels.is_available() && !capabilities.all_work.is_available());
        }
    });
    let printed = succeed(command.env("WGPU_DISCARD_HAL_LABELS", "1"));
    assert_warned(&warnings(&printed.stderr), &["DISCARD_HAL_LABELS"]);
}

#[test]
fn the_profiler_is_the_named_one_then_the_threads_then_the_processs() {
    validated(|| {
        let [named, entered, installed] = [(); 3].map(|()| Gpu::new(Tier::Hooked));
        installed.profiler.install();
        installed.queue.submit([recorded(&installed, "installed")]);
        let active = entered.profiler.enter();
        entered.queue.submit([recorded(&entered, "entered")]);
        named.submit(|encoder| {
            scope!(encoder, "named", profiler = &named.profiler);
            named.work(encoder);
        });
        drop(active);
        Profiler::uninstall();
        installed.queue.submit([recorded(&installed, "nobody's")]);

        for (gpu, name) in [
            (named, "named"),
            (entered, "entered"),
            (installed, "installed"),
        ] {
            let trace = gpu.profiler.flush().unwrap();
            assert_eq!(tree::timings(&trace), format!("{name}: measured\n"));
        }
    });
}

#[test]
fn request_device_refuses_what_wgpu_refuses() {
    let adapter = adapter();
    let too_much = wgpu::DeviceDescriptor {
        required_limits: wgpu::Limits {
            max_bind_groups: 1000,
            ..Default::default()
        },
        ..Default::default()
    };
    let ours = pollster::block_on(gpu_scope::request_device(&adapter, &too_much));
    let theirs = pollster::block_on(adapter.request_device(&too_much));
    assert_eq!(
        ours.unwrap_err().to_string(),
        theirs.unwrap_err().to_string()
    );
}
