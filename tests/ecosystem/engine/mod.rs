//! wgpu-profiler as the timing engine.

mod conversion;
mod frames;
mod nesting;

use gpu_scope::{Trace, WgpuProfiler};
use support::gpu::{Gpu, Tier};
use wgpu_profiler::{GpuProfiler, GpuTimerQueryResult};

fn hand_over(tier: Tier) -> (Gpu, WgpuProfiler) {
    let gpu = Gpu::new(tier);
    let settings = wgpu_profiler::GpuProfilerSettings {
        // Old Mesa would crash on wgpu-profiler's own labels.
        enable_debug_groups: labels_span_passes(&gpu),
        ..Default::default()
    };
    let existing = GpuProfiler::new(&gpu.device, settings).unwrap();
    let profiler = WgpuProfiler::new(existing, &gpu.device, &gpu.queue);
    (gpu, profiler)
}

fn labels_span_passes(gpu: &Gpu) -> bool {
    (gpu.profiler.capabilities().labels_across_passes).is_available()
}

/// Records, resolves and submits one encoder, and ends the frame.
fn frame(
    gpu: &Gpu,
    profiler: &mut WgpuProfiler,
    record: impl FnOnce(&WgpuProfiler, &mut wgpu::CommandEncoder),
) {
    gpu.submit(|encoder| {
        record(profiler, encoder);
        profiler.resolve_queries(encoder);
    });
    profiler.end_frame().unwrap();
}

/// Waits, and processes every frame.
fn finish(gpu: &Gpu, profiler: &mut WgpuProfiler) -> (Vec<GpuTimerQueryResult>, Trace) {
    gpu.device
        .poll(wgpu::PollType::wait_indefinitely())
        .unwrap();
    let period = gpu.queue.get_timestamp_period();
    let frames = std::iter::from_fn(|| profiler.process_finished_frame(period));
    (frames.flatten().collect(), profiler.collect())
}

/// A line for each result, indented two spaces a level.
fn outline(results: &[GpuTimerQueryResult]) -> String {
    let mut text = String::new();
    for result in results {
        let time = if result.time.is_some() {
            ""
        } else {
            " (no time)"
        };
        text += &format!("{}{time}\n", result.label);
        for line in outline(&result.nested_queries).lines() {
            text += &format!("  {line}\n");
        }
    }
    text
}
