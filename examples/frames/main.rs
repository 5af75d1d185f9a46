//! An offscreen render loop whose shadow, main and post passes are recorded on three threads:
//! `cargo run --release --example frames -- --trace frames.json`.

mod renderer;
mod resources;

use std::{collections::VecDeque, path::PathBuf};

use anyhow::{Context as _, Result};
use clap::Parser;
use gpu_scope::{Profiler, Trace};

use renderer::Renderer;

const FRAMES_IN_FLIGHT: usize = 2;

/// Renders frames offscreen, and collects their GPU times on the way.
#[derive(Parser)]
struct Args {
    /// The trace to write [default: frames.json in the temporary directory]
    #[arg(long)]
    trace: Option<PathBuf>,
    /// How many frames to render
    #[arg(long, default_value_t = 120, value_parser = clap::value_parser!(u32).range(1..))]
    frames: u32,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let mut options = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
    // Without this flag, a release build sends no labels to debuggers.
    options.flags |= wgpu::InstanceFlags::DEBUG;
    let instance = wgpu::Instance::new(options);
    let adapter = wgpu::util::initialize_adapter_from_env_or_default(&instance, None);
    let adapter = pollster::block_on(adapter)
        .context("found no GPU adapter; install a driver, or a software one such as lavapipe")?;
    let descriptor = wgpu::DeviceDescriptor {
        required_limits: adapter.limits(),
        ..Default::default()
    };
    let (device, queue) = pollster::block_on(gpu_scope::request_device(&adapter, &descriptor))?;
    let profiler = Profiler::new(&device, &queue);
    let _active = profiler.enter();

    let renderer = Renderer::new(&device, &queue)?;
    let mut trace = Trace::default();
    let mut in_flight = VecDeque::new();
    for frame in 1..=args.frames {
        in_flight.push_back(renderer.frame(frame as f32 / 60.0));
        profiler.mark_frame();

        // This returns at once, with the frames that the GPU has finished by now.
        trace.append(profiler.collect());
        if frame % 30 == 0 {
            print_overlay(frame, &profiler);
        }

        // With a window, its swapchain would hold the loop back like this.
        if in_flight.len() > FRAMES_IN_FLIGHT {
            device.poll(wgpu::PollType::Wait {
                submission_index: in_flight.pop_front(),
                timeout: None,
            })?;
        }
    }
    let collected = trace.scopes().filter(|it| it.name() == "frame").count();
    trace.append(profiler.flush()?);

    let path = (args.trace).unwrap_or_else(|| std::env::temp_dir().join("frames.json"));
    trace.save(&path)?;
    println!("{}\n", trace.summary());
    println!(
        "{collected} of {} frames came in while the loop ran",
        args.frames
    );
    println!("trace: {}", path.display());
    Ok(())
}

/// What an on-screen overlay would show: the recent medians of the frame and its stages.
fn print_overlay(frame: u32, profiler: &Profiler) {
    let times: Vec<_> = (profiler.stats().iter())
        .filter(|path| path.depth <= 1)
        .filter_map(|path| Some(format!("{} {:.2?}", path.name, path.median?)))
        .collect();
    if !times.is_empty() {
        println!("after {frame} frames: {}", times.join(", "));
    }
}
