//! Streams millions of scopes to a file, and prints the process's memory on the way (Linux only):
//! `cargo run --release --example stream -- TRACE.json`.

use std::{fs, path::PathBuf, time::Instant};

use anyhow::{Context, Result};
use clap::Parser;
use gpu_scope::{scope, sink::TraceFile};
use support::gpu::{Gpu, Tier};

const SCOPES_PER_FRAME: u64 = 1000;

/// Streams scopes to a file and prints the memory in use after each million.
#[derive(Parser)]
struct Args {
    /// The trace to write
    trace: PathBuf,
    /// How many millions of scopes
    #[arg(long, default_value_t = 10)]
    millions: u64,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let gpu = Gpu::new(Tier::Hooked);
    gpu.profiler.add_sink(TraceFile::create(&args.trace)?);
    let _active = gpu.profiler.enter();
    let start = Instant::now();
    for million in 1..=args.millions {
        for _ in 0..1_000_000 / SCOPES_PER_FRAME {
            gpu.submit(|encoder| {
                scope!(encoder, "frame");
                let mut pass = encoder.begin_compute_pass(&Default::default());
                for step in 1..SCOPES_PER_FRAME {
                    scope!(pass, "step {step}");
                }
            });
            gpu.device.poll(wgpu::PollType::wait_indefinitely())?;
        }
        let status = fs::read_to_string("/proc/self/status")?;
        let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
        let resident = resident.context("the system does not tell the memory in use")?;
        println!(
            "{million:>3} million after {:>5.1?}: {}",
            start.elapsed(),
            resident.trim()
        );
    }
    Ok(())
}
