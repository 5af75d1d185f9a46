//! The two timing engines. The scopes are the same for both.

use anyhow::Result;
use gpu_scope::{Profiler, Trace, WgpuProfiler};
use wgpu_profiler::GpuProfiler;

use crate::Timer;

pub enum Engine {
    Own(Profiler),
    WgpuProfiler(WgpuProfiler),
}

impl Engine {
    pub fn new(timer: Timer, device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Self> {
        Ok(match timer {
            Timer::GpuScope => Self::Own(Profiler::new(device, queue)),
            Timer::WgpuProfiler => {
                let existing = GpuProfiler::new(device, Default::default())?;
                Self::WgpuProfiler(WgpuProfiler::new(existing, device, queue))
            }
        })
    }

    pub fn profiler(&self) -> &Profiler {
        match self {
            Self::Own(profiler) => profiler,
            Self::WgpuProfiler(profiler) => profiler.as_profiler(),
        }
    }

    /// The scopes that have finished. To wgpu-profiler, all since the last call is one frame.
    pub fn collect(&mut self, device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Trace> {
        if let Self::WgpuProfiler(profiler) = self {
            profiler.end_frame()?;
            device.poll(wgpu::PollType::wait_indefinitely())?;
            profiler.process_finished_frame(queue.get_timestamp_period());
        }
        Ok(self.profiler().collect())
    }
}
