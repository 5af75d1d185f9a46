//! Several devices and profilers in one process.

use gpu_scope::{Profiler, TimedPasses, scope};
use support::{
    gpu::{Gpu, Tier},
    process::child,
    programs::succeed,
    tree::{self, lines},
};

use crate::{assert_warned, recorded, validated, warnings};

#[test]
fn encoders_of_two_instances_are_told_apart() {
    let open = || {
        let adapter = wgpu::Instance::default().request_adapter(&Default::default());
        let adapter = pollster::block_on(adapter).unwrap();
        let descriptor = Default::default();
        let opened = gpu_scope::request_device(&adapter, &descriptor);
        let (device, queue) = pollster::block_on(opened).unwrap();
        let profiler = Profiler::new(&device, &queue);
        (
            device.create_command_encoder(&Default::default()),
            queue,
            profiler,
        )
    };
    let (mut first, first_queue, first_profiler) = open();
    let (mut second, second_queue, second_profiler) = open();
    assert_eq!(first, second, "wgpu gives both the same id");
    let _active = second_profiler.enter();
    {
        scope!(first, "first", profiler = first_profiler);
        scope!(second, "second");
        second.begin_timed_compute_pass(&wgpu::ComputePassDescriptor {
            label: Some("pass"),
            timestamp_writes: None,
        });
    }
    first_queue.submit([first.finish()]);
    second_queue.submit([second.finish()]);
    let timings = |profiler: Profiler| tree::timings(&profiler.flush().unwrap());
    assert_eq!(timings(first_profiler), "first: measured\n");
    let expected = ["second: measured", "  pass: measured"];
    assert_eq!(timings(second_profiler), lines(&expected));
}

#[test]
fn a_scope_on_another_devices_encoder_says_so() {
    let warnings = validated(|| {
        let (own, other) = (Gpu::new(Tier::Hooked), Gpu::new(Tier::Hooked));
        let trace = own.trace(|| {
            other.submit(|encoder| {
                scope!(encoder, "astray");
                encoder.begin_timed_compute_pass(&wgpu::ComputePassDescriptor {
                    label: Some("pass"),
                    timestamp_writes: None,
                });
            });
            other
                .device
                .poll(wgpu::PollType::wait_indefinitely())
                .unwrap();
            own.queue.submit([recorded(&own, "at home")]);
        });
        let expected = [
            "astray: other-device",
            "  pass: other-device",
            "at home: measured",
        ];
        assert_eq!(tree::timings(&trace), lines(&expected));
    });
    assert_warned(&warnings, &["another device"]);
}

#[test]
fn installing_in_the_place_of_another_devices_profiler_warns() {
    let printed = succeed(&mut child(|| {
        let (first, second) = (Gpu::new(Tier::InPasses), Gpu::new(Tier::InPasses));
        first.profiler.install();
        first.profiler.install();
        Profiler::uninstall();
        second.profiler.install();
        eprintln!("gpu-scope: none so far");
        first.profiler.install();
    }));
    assert_warned(
        &warnings(&printed.stderr),
        &["none so far", "in the place of another"],
    );
}

#[test]
fn profilers_that_come_and_go_pass_their_queries_on() {
    validated(|| {
        let gpu = Gpu::new(Tier::Hooked);
        // More than the process could have pools.
        for round in 0..4200 {
            let profiler = Profiler::new(&gpu.device, &gpu.queue);
            let _active = profiler.enter();
            let commands = recorded(&gpu, "short-lived");
            if round % 1000 == 199 {
                gpu.queue.submit([commands]);
                let trace = profiler.flush().unwrap();
                assert_eq!(tree::timings(&trace), "short-lived: measured\n");
            }
        }
    });
}
