//! Work on a transfer, a compute and a graphics queue through ash, each on a track of its own:
//! `cargo run --release --example queues -- --trace queues.json`.
//!
//! In each frame a stage waits for the one before it, so different frames overlap. Where the device
//! has no separate queue for a stage, the graphics queue takes it.

mod context;
mod stage;

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use anyhow::Result;
use ash::vk::QueueFlags;
use clap::Parser;
use gpu_scope::{Trace, trace::TracedScope};

use context::Context;
use stage::Stage;

const STAGES: [(&str, QueueFlags); 3] = [
    ("upload", QueueFlags::TRANSFER),
    ("simulate", QueueFlags::COMPUTE),
    ("draw", QueueFlags::GRAPHICS),
];

/// Runs work on several Vulkan queues, writes a trace, and prints its tracks.
#[derive(Parser)]
struct Args {
    /// The trace to write [default: queues.json in the temporary directory]
    #[arg(long)]
    trace: Option<PathBuf>,
    /// How many frames to run
    #[arg(long, default_value_t = 8, value_parser = clap::value_parser!(u64).range(1..=1000))]
    frames: u64,
    /// How many MiB each step writes
    #[arg(long, default_value_t = 64, value_parser = clap::value_parser!(u64).range(1..=1024))]
    mib: u64,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let context = Context::new(&STAGES.map(|(_, ability)| ability))?;
    let profiler = context.vulkan.profiler();
    let _active = profiler.enter();
    let stages = (STAGES.iter().zip(&context.families))
        .map(|(&(name, _), &family)| Stage::new(&context, name, family, args.mib << 20))
        .collect::<Result<Vec<_>>>()?;

    for frame in 1..=args.frames {
        let mut previous = None;
        for stage in &stages {
            stage.submit(frame, previous)?;
            previous = Some(stage);
        }
        profiler.mark_frame();
    }

    let trace = profiler.flush()?;
    let path = (args.trace).unwrap_or_else(|| std::env::temp_dir().join("queues.json"));
    trace.save(&path)?;
    println!("{}\n", trace.summary());
    print_tracks(&trace);
    print_handovers(&trace);
    println!("trace: {}", path.display());
    Ok(())
}

fn runs_of<'a>(trace: &'a Trace, stage: &str) -> Vec<TracedScope<'a>> {
    let mut runs: Vec<_> = trace.scopes().filter(|it| it.name() == stage).collect();
    runs.sort_by_key(|run| run.cpu_span().map(|span| span.start));
    runs
}

fn print_tracks(trace: &Trace) {
    let mut tracks: BTreeMap<&str, (Vec<&str>, Duration)> = BTreeMap::new();
    for (stage, _) in STAGES {
        let runs = runs_of(trace, stage);
        match runs.iter().find_map(|run| run.gpu_time().and(run.queue())) {
            Some(queue) => {
                let (stages, busy) = tracks.entry(queue).or_default();
                stages.push(stage);
                *busy += runs.iter().filter_map(|run| run.gpu_time()).sum();
            }
            None => (runs.iter().take(1))
                .for_each(|run| println!("{stage} has no time: {}", run.timing().explanation())),
        }
    }
    for (queue, (stages, busy)) in tracks {
        println!("{queue}: {}, busy for {busy:.2?}", stages.join(", "));
    }
}

/// A stage cannot start before the one that it waits for has ended. So a negative figure would
/// show that the tracks are out of step.
fn print_handovers(trace: &Trace) {
    for pair in STAGES.windows(2) {
        let (from, to) = (pair[0].0, pair[1].0);
        let frames = runs_of(trace, from).into_iter().zip(runs_of(trace, to));
        let gaps = frames.filter_map(|(earlier, later)| {
            Some(later.gpu_span()?.start.as_secs_f64() - earlier.gpu_span()?.end.as_secs_f64())
        });
        if let Some(gap) = gaps.reduce(f64::min) {
            println!("shortest gap from {from} to {to}: {:.1} µs", gap * 1e6);
        }
    }
}
