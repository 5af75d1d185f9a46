//! A device and its queue, polled without panics and watched for their loss.

use std::{
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use super::{compat, idle_dispatch::IdleDispatch, readback::Buffers, wgpu};
use crate::{
    Timing,
    backend::{
        hardware::{self, Api},
        wgpu::budget::Share,
    },
    critical,
    gpu::Progress,
    lock::Lock,
};

/// In a browser wgpu's objects are not `Send`, and there is only the one thread.
#[cfg(target_family = "wasm")]
pub type AnyThread<T> = send_wrapper::SendWrapper<T>;
#[cfg(not(target_family = "wasm"))]
pub type AnyThread<T> = T;

pub fn any_thread<T>(value: T) -> AnyThread<T> {
    #[cfg(target_family = "wasm")]
    let value = AnyThread::new(value);
    value
}

pub struct Gpu {
    pub device: AnyThread<wgpu::Device>,
    pub queue: AnyThread<wgpu::Queue>,
    pub spare_buffers: Lock<Vec<AnyThread<Buffers>>>,
    pub(super) idle_dispatch: AnyThread<IdleDispatch>,
    /// Whoever has a query set also has this, and drops the set first.
    pub(super) budget: Share,
    lost: AtomicBool,
}

impl Gpu {
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue, api: Api) -> Self {
        Self {
            device: any_thread(device.clone()),
            queue: any_thread(queue.clone()),
            spare_buffers: Lock::default(),
            idle_dispatch: any_thread(IdleDispatch::new(hardware::skips_empty_passes(api))),
            budget: Share::new(api),
            lost: AtomicBool::new(false),
        }
    }

    /// With `wait`, until all work submitted so far is done.
    pub fn poll(&self, wait: Option<Duration>) -> Result<wgpu::PollStatus, Progress> {
        if self.lost.load(Relaxed) {
            return Err(Progress::DeviceLost);
        }
        let kind = match wait {
            Some(_) => wgpu::PollType::Wait {
                submission_index: None,
                timeout: wait,
            },
            None => wgpu::PollType::Poll,
        };
        match catch_unwind(AssertUnwindSafe(|| self.device.poll(kind))) {
            Ok(Ok(status)) => Ok(status),
            Ok(Err(_)) => Err(Progress::TimedOut),
            // That is how wgpu reports a loss that it meets while polling.
            Err(_) if self.is_lost() => Err(Progress::DeviceLost),
            Err(callback_panic) => resume_unwind(callback_panic),
        }
    }

    /// The device's own callback for this is the program's to set, so a buffer is tried instead.
    pub fn is_lost(&self) -> bool {
        if !self.lost.load(Relaxed) && !cfg!(target_family = "wasm") {
            let refused = Arc::new(AtomicBool::new(false));
            compat::without_errors(&self.device, || {
                let usage = wgpu::BufferUsages::MAP_READ;
                let probe = wgpu::BufferDescriptor {
                    label: None,
                    size: 8,
                    usage,
                    mapped_at_creation: false,
                };
                let (probe, answer) = (self.device.create_buffer(&probe), refused.clone());
                probe.map_async(wgpu::MapMode::Read, .., move |result| {
                    answer.store(result.is_err(), Relaxed)
                });
                // Read before the buffer goes, which would fail the mapping too.
                self.lost.fetch_or(refused.load(Relaxed), Relaxed);
            });
        }
        self.lost.load(Relaxed)
    }

    /// The reason for a read that has failed.
    pub fn failure(&self) -> Timing {
        if self.is_lost() {
            Timing::DeviceLost
        } else {
            Timing::Unreadable
        }
    }
}

impl Drop for Gpu {
    /// Dropping the last handle to a queue or a device runs the program's callbacks.
    fn drop(&mut self) {
        let handles = (self.queue.clone(), self.device.clone());
        critical::later(move || drop(handles));
    }
}
