//! The CPU's side: the calls that the trace shows, and what the tracker itself does.

use gpu_scope::{Level, Timing, Trace, scope};
use serde_json::Value;
use support::{
    gpu::{Gpu, Tier, compute_pipeline},
    process::child,
    programs::succeed,
    tree,
};

use super::{at, buffer, labels::mixed_frame, loose};
use crate::chosen_tier;

/// The kind and the name of each host event, in the order of time.
fn host_events(trace: &Trace) -> Vec<String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    trace.save(file.path()).unwrap();
    let json: Value = serde_json::from_slice(&std::fs::read(file.path()).unwrap()).unwrap();
    let events = json.get("traceEvents").unwrap_or(&json).as_array().unwrap();
    let timed = |event: &Value| {
        let kind = event["args"]["host_event"].as_str()?;
        Some((
            event["ts"].as_f64()?,
            format!("{kind} {}", event["name"].as_str()?),
        ))
    };
    let mut found: Vec<_> = events.iter().filter_map(timed).collect();
    found.sort_by(|a, b| a.0.total_cmp(&b.0));
    found.into_iter().map(|(_, text)| text).collect()
}

/// Long enough for the CPU to get ahead of a software driver.
fn submit_slow_work(gpu: &Gpu) {
    gpu.submit(|encoder| {
        scope!(encoder, "slow");
        gpu.dispatch(&mut encoder.begin_compute_pass(&Default::default()), 60_000);
    });
}

#[test]
fn pipeline_creation_submissions_and_waits_are_events_and_not_scopes() {
    at(Level::Timers, |gpu| {
        let trace = gpu.trace(|| {
            compute_pipeline(&gpu.device, "@compute @workgroup_size(1) fn other() {}");
            submit_slow_work(gpu);
            let until_idle = wgpu::PollType::wait_indefinitely();
            gpu.device.poll(until_idle).unwrap();
        });
        let expected = [
            "pipeline vkCreateComputePipelines",
            "submit vkQueueSubmit",
            "wait vkWaitSemaphores",
            "wait Profiler::flush",
        ];
        assert_eq!(host_events(&trace), expected);
        assert_eq!(tree::names(&trace), "slow\n");

        // A flush is one wait, whatever calls it makes.
        let trace = gpu.trace(|| submit_slow_work(gpu));
        assert_eq!(host_events(&trace), [expected[1], expected[3]]);
    });
}

#[test]
fn collect_and_stats_return_while_later_work_runs() {
    let gpu = Gpu::new(Tier::Hooked);
    if gpu.device.adapter_info().device_type != wgpu::DeviceType::Cpu {
        return;
    }
    let _active = gpu.profiler.enter();
    gpu.queue.submit([crate::recorded(&gpu, "done")]);
    let until_idle = wgpu::PollType::wait_indefinitely();
    gpu.device.poll(until_idle).unwrap();
    (0..10).for_each(|_| submit_slow_work(&gpu));
    gpu.profiler.stats();
    let early = gpu.profiler.collect();
    let status = gpu.device.poll(wgpu::PollType::Poll).unwrap();
    assert!(!status.is_queue_empty());
    assert_eq!(tree::scope(&early, "done").timing(), Timing::Measured);
    assert_eq!(early.len() + gpu.profiler.flush().unwrap().len(), 11);
}

#[test]
fn when_off_the_driver_runs_the_commands_of_a_plain_device() {
    let mut program = child(|| {
        let gpu = Gpu::new(chosen_tier());
        let target = buffer(&gpu, 256);
        gpu.trace(|| {
            scope!(gpu.queue, "job");
            gpu.queue.write_buffer(&target, 0, &[1; 256]);
            mixed_frame(&gpu);
            gpu.queue.submit([loose(&gpu, 2)]);
        });
        let until_idle = wgpu::PollType::wait_indefinitely();
        gpu.device.poll(until_idle).unwrap();
    });
    if support::gpu::adapter().get_info().device_type != wgpu::DeviceType::Cpu {
        return;
    }
    // Lavapipe then prints each command that it runs.
    program.env("LVP_CMD_DEBUG", "1");
    let commands = |program: &mut std::process::Command| {
        let printed = succeed(program).stderr;
        let commands = printed.lines().filter(|line| line.starts_with("VK_CMD_"));
        commands.map(String::from).collect::<Vec<_>>()
    };
    let timed = commands(&mut program);
    let hooked = commands(program.env("GPU_SCOPE", "off"));
    let is_timestamp = |command: &String| command.contains("TIMESTAMP");
    assert!(timed.iter().any(is_timestamp) && !hooked.iter().any(is_timestamp));
    assert_eq!(hooked, commands(program.env("PLAIN", "1")));
}
