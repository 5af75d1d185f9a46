//! Several queues: the device's own, and scripted ones of kinds that it may lack.

use std::collections::BTreeSet;

use ash::vk::{self, QueueFlags as Flags};
use gpu_scope::{Timing, Trace, scope};
use support::tree;

use crate::{
    commands::{allocate, assert_ran_in_order, assert_tree, submit},
    gpu::{Gpu, Setup, on_each},
    script::script,
};

cases!(
    each_real_family_has_a_track,
    each_family_is_timed_as_far_as_it_can_be,
    a_device_with_no_timestamps_says_so,
    a_queue_scope_spans_its_submissions,
    a_group_can_span_queues_and_the_file_keeps_their_tracks,
);

/// Runs a scope on each queue, one after the other.
fn visit_queues(gpu: &Gpu) -> Trace {
    run_on_each_queue(gpu);
    gpu.flush()
}

fn run_on_each_queue(gpu: &Gpu) {
    for (index, queue) in gpu.queues.iter().enumerate() {
        let commands = allocate(&gpu.device, queue.pool, vk::CommandBufferLevel::PRIMARY);
        gpu.record_into(commands, |commands| {
            scope!(commands, "{}", queue.family);
            gpu.work_on(index, commands);
        });
        submit(&gpu.device, queue.handle, &[commands]);
        gpu.wait_idle();
    }
}

fn each_real_family_has_a_track() {
    on_each(Setup::default(), |gpu| {
        let trace = visit_queues(gpu);
        let mut timed = Vec::new();
        for queue in &gpu.queues {
            let (name, properties) = (queue.family.to_string(), queue.properties);
            let scope = tree::scope(&trace, &name);
            println!("{properties:?}: {} on {:?}", scope.timing(), scope.queue());
            let resets = (properties.queue_flags).intersects(Flags::GRAPHICS | Flags::COMPUTE);
            if properties.timestamp_valid_bits > 0 && (resets || gpu.setup.host_reset) {
                assert_eq!(scope.timing(), Timing::Measured);
                timed.push(scope);
            } else {
                assert_eq!(scope.timing(), Timing::Unsupported);
            }
        }
        let tracks: BTreeSet<_> = timed.iter().map(|scope| scope.queue().unwrap()).collect();
        assert!(!tracks.is_empty() && tracks.len() == timed.len());
        let names: Vec<_> = timed.iter().map(|scope| scope.name()).collect();
        assert_ran_in_order(&trace, &names);
    });
}

fn each_family_is_timed_as_far_as_it_can_be() {
    script().slowdown = Some(52.0833);
    script().families = vec![
        (Flags::GRAPHICS | Flags::COMPUTE | Flags::TRANSFER, 64),
        (Flags::COMPUTE | Flags::TRANSFER, 36),
        (Flags::TRANSFER, 40),
        (Flags::COMPUTE, 0),
    ];
    for host_reset in [true, false] {
        let gpu = Gpu::new(Setup {
            host_reset,
            ..Setup::scripted()
        });
        let _active = gpu.profiler().enter();
        let trace = visit_queues(&gpu);
        let tracks = tree::outline(&trace, |scope| {
            (scope.queue()).map_or(scope.timing().to_string(), String::from)
        });
        let (transfer, timed) = match host_reset {
            true => ("GPU transfer queue 2.0", &["0", "1", "2"][..]),
            false => ("unsupported", &["0", "1"][..]),
        };
        let expected = [
            "GPU graphics queue 0.0",
            "GPU compute queue 1.0",
            transfer,
            "unsupported",
        ];
        assert_eq!(tracks, tree::lines(&expected));
        assert_ran_in_order(&trace, timed);
        assert!(tree::scope(&trace, "3").wall_time().is_some());
    }
}

fn a_device_with_no_timestamps_says_so() {
    script().families = vec![(Flags::GRAPHICS | Flags::COMPUTE, 0)];
    let gpu = Gpu::new(Setup::scripted());
    let _active = gpu.profiler().enter();
    assert_tree(&visit_queues(&gpu), &["0: unsupported"]);
    let capabilities = gpu.profiler().capabilities();
    assert!(capabilities.labels.is_available() && !capabilities.encoder_timers.is_available());
}

fn a_queue_scope_spans_its_submissions() {
    on_each(Setup::default(), |gpu| {
        {
            scope!(gpu.queue(), "batch");
            gpu.run(|commands| gpu.work(commands, "a"));
            gpu.run(|commands| gpu.work(commands, "b"));
        }
        let trace = gpu.flush();
        assert_tree(
            &trace,
            &["batch: derived", "  a: measured", "  b: measured"],
        );
        let [batch, a, b] = ["batch", "a", "b"].map(|name| tree::scope(&trace, name));
        let span = a.gpu_span().unwrap().start..b.gpu_span().unwrap().end;
        assert_eq!((batch.gpu_span(), batch.queue()), (Some(span), a.queue()));
    });
}

fn a_group_can_span_queues_and_the_file_keeps_their_tracks() {
    script().families = vec![
        (Flags::GRAPHICS, 64),
        (Flags::COMPUTE, 64),
        (Flags::TRANSFER, 64),
    ];
    let gpu = Gpu::new(Setup::scripted());
    let _active = gpu.profiler().enter();
    {
        scope!("frame");
        run_on_each_queue(&gpu);
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    gpu.flush().save(file.path()).unwrap();
    let trace = Trace::load(file.path()).unwrap();
    let [frame, parts @ ..] = ["frame", "0", "1", "2"].map(|name| tree::scope(&trace, name));
    let tracks = [
        "GPU graphics queue 0.0",
        "GPU compute queue 1.0",
        "GPU transfer queue 2.0",
    ];
    assert_eq!(parts.map(|part| part.queue().unwrap()), tracks);
    let span = parts[0].gpu_span().unwrap().start..parts[2].gpu_span().unwrap().end;
    assert_eq!(frame.gpu_span(), Some(span));
    assert_eq!(frame.gpu_time(), parts.iter().map(|it| it.gpu_time()).sum());
}
