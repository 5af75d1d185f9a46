//! Reading queries through wgpu: resolve, copy, map.

use std::{
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    sync::{Arc, Once, OnceLock},
    task::Poll,
    thread::{self, ThreadId},
};

use super::{
    compat,
    gpu::{AnyThread, Gpu, any_thread},
    wgpu,
};
use crate::{
    Timing, critical,
    gpu::{Read, Values},
};

const MAX_SPARE: usize = 4;

/// A buffer to resolve into, and one to map.
pub type Buffers = [wgpu::Buffer; 2];

/// Neighbouring queries of a set, and how many values they hold.
pub struct QueryRange<'a> {
    pub set: &'a wgpu::QuerySet,
    pub queries: std::ops::Range<u32>,
    pub values: usize,
}

pub struct Readback {
    mapping: Arc<Mapping>,
    /// The offset in bytes of each range, and its number of values.
    layout: Vec<(usize, usize)>,
}

/// Mapping has to follow the submission, within which wgpu runs the program's callbacks. One of those
/// may wait for this very read, or panic, so whoever first finds the submission made asks for it.
struct Mapping {
    gpu: Arc<Gpu>,
    buffers: AnyThread<Buffers>,
    size: u64,
    submitter: OnceLock<ThreadId>,
    requested: Once,
    succeeded: Arc<OnceLock<bool>>,
}

impl Mapping {
    fn submit(&self, commands: wgpu::CommandBuffer) {
        self.submitter.get_or_init(|| thread::current().id());
        let submitted = catch_unwind(AssertUnwindSafe(|| self.gpu.queue.submit([commands])));
        self.request();
        if let Err(callback_panic) = submitted {
            resume_unwind(callback_panic);
        }
    }

    fn request(&self) {
        self.requested.call_once(|| {
            let succeeded = self.succeeded.clone();
            let note = move |result: Result<(), _>| {
                succeeded.get_or_init(|| result.is_ok());
            };
            compat::without_errors(&self.gpu.device, || {
                self.buffers[1].map_async(wgpu::MapMode::Read, ..self.size, note);
            });
        });
    }
}

impl Readback {
    /// The commands that write the queries have completed. Only that order is sound everywhere.
    pub fn start(gpu: &Arc<Gpu>, ranges: &[QueryRange<'_>]) -> Result<Self, Timing> {
        let mut size = 0;
        let place = |range: &QueryRange<'_>| {
            let offset = size;
            size +=
                (8 * range.values as u64).next_multiple_of(wgpu::QUERY_RESOLVE_BUFFER_ALIGNMENT);
            (offset as usize, range.values)
        };
        let layout: Vec<_> = ranges.iter().map(place).collect();

        let record = || {
            let buffers = take_buffers(gpu, size);
            let label = Some("gpu-scope readback");
            let mut encoder = gpu
                .device
                .create_command_encoder(&wgpu::CommandEncoderDescriptor { label });
            for (range, &(offset, _)) in ranges.iter().zip(&layout) {
                encoder.resolve_query_set(
                    range.set,
                    range.queries.clone(),
                    &buffers[0],
                    offset as u64,
                );
            }
            encoder.copy_buffer_to_buffer(&buffers[0], 0, &buffers[1], 0, size);
            (buffers, encoder.finish())
        };
        let recorded = compat::without_errors(&gpu.device, record);
        let (buffers, commands) = recorded.ok_or_else(|| gpu.failure())?;
        let mapping = Arc::new(Mapping {
            gpu: gpu.clone(),
            buffers: any_thread(buffers),
            size,
            submitter: OnceLock::new(),
            requested: Once::new(),
            succeeded: Arc::default(),
        });
        let submitted = mapping.clone();
        critical::later(move || submitted.submit(commands));
        Ok(Self { mapping, layout })
    }

    fn values(&self) -> Option<Vec<Result<u64, Timing>>> {
        let Mapping {
            gpu, buffers, size, ..
        } = &*self.mapping;
        let view = compat::mapped_range(buffers[1].slice(..size))?;
        let mut values = Vec::with_capacity(self.layout.iter().map(|&(_, count)| count).sum());
        for &(offset, count) in &self.layout {
            let (words, _) = view.get(offset..offset + 8 * count)?.as_chunks();
            values.extend(words.iter().map(|&word| Ok(u64::from_le_bytes(word))));
        }
        drop(view);
        compat::without_errors(&gpu.device, || buffers[1].unmap())?;
        let mut spare = gpu.spare_buffers.lock();
        spare.push(buffers.clone());
        let oldest = (spare.len() > MAX_SPARE).then(|| spare.remove(0));
        // wgpu logs as it drops a buffer.
        drop((spare, oldest));
        Some(values)
    }
}

impl Read for Readback {
    fn poll(&mut self) -> Poll<Values> {
        let (mapping, gpu) = (&*self.mapping, &self.mapping.gpu);
        if mapping.submitter.get() == Some(&thread::current().id()) {
            mapping.request();
        }
        let Some(&is_mapped) = mapping.succeeded.get() else {
            return Poll::Pending;
        };
        // A lost device unmaps its buffers, and older versions panic on reading those.
        let is_readable = is_mapped && !(compat::MAPPED_RANGE_PANICS && gpu.is_lost());
        let values = is_readable.then(|| self.values()).flatten();
        Poll::Ready(values.ok_or_else(|| gpu.failure()))
    }
}

fn take_buffers(gpu: &Gpu, size: u64) -> Buffers {
    let mut spare = gpu.spare_buffers.lock();
    if let Some(index) = spare.iter().position(|buffers| buffers[0].size() >= size) {
        return Buffers::clone(&spare.remove(index));
    }
    drop(spare);
    use wgpu::BufferUsages as Usage;
    [
        Usage::QUERY_RESOLVE | Usage::COPY_SRC,
        Usage::MAP_READ | Usage::COPY_DST,
    ]
    .map(|usage| {
        gpu.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some("gpu-scope readback"),
            size: size.next_power_of_two(),
            usage,
            mapped_at_creation: false,
        })
    })
}
