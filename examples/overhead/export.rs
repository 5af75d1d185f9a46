//! How fast each profiler writes its results as a Chrome trace.

use std::{io, time::Instant};

use anyhow::Result;
use gpu_scope::Trace;
use wgpu_profiler::{GpuTimerQueryResult, chrometrace::write_chrometrace};

use crate::rounds::Samples;

/// Events per second: ours, then theirs. They write one for each scope. We write a CPU event and a
/// GPU event, and arrows, which are not counted.
pub fn run(ours: &Trace, theirs: &[GpuTimerQueryResult], rounds: usize) -> Result<[Samples; 2]> {
    let directory = tempfile::tempdir()?;
    let path = directory.path().join("trace.json");
    let rate = |events: usize, write: &dyn Fn() -> io::Result<()>| -> Result<f64> {
        let start = Instant::now();
        write()?;
        let rate = events as f64 / start.elapsed().as_secs_f64();
        std::fs::remove_file(&path)?;
        Ok(rate)
    };
    let mut rates = [Vec::new(), Vec::new()];
    for _ in 0..rounds {
        rates[0].push(rate(2 * ours.len(), &|| ours.save(&path))?);
        rates[1].push(rate(theirs.len(), &|| write_chrometrace(&path, theirs))?);
    }
    Ok(rates.map(Samples::new))
}
