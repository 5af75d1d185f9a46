//! Reading queries through wgpu: resolve, copy, map.

use std::{
    sync::{Arc, OnceLock},
    task::Poll,
};

use super::{compat, gpu::Gpu, wgpu};
use crate::{
    Timing,
    gpu::{Read, Values},
};

/// A buffer to resolve into, and one to map.
pub type Buffers = [wgpu::Buffer; 2];

/// Neighbouring queries of a set, and how many values they hold.
pub struct QueryRange<'a> {
    pub set: &'a wgpu::QuerySet,
    pub queries: std::ops::Range<u32>,
    pub values: usize,
}

pub struct Readback {
    gpu: Arc<Gpu>,
    buffers: Option<super::gpu::AnyThread<Buffers>>,
    /// The offset in bytes of each range, and its number of values.
    layout: Vec<(usize, usize)>,
    size: u64,
    mapped: Arc<OnceLock<bool>>,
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
        let mapped = Arc::new(OnceLock::new());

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
        let submit = |(buffers, commands): (Buffers, wgpu::CommandBuffer)| {
            gpu.queue.submit([commands]);
            let mapped = mapped.clone();
            buffers[1].map_async(wgpu::MapMode::Read, ..size, move |result| {
                mapped.get_or_init(|| result.is_ok());
            });
            buffers
        };
        let buffers = compat::without_errors(&gpu.device, || submit(record()))
            .ok_or_else(|| gpu.failure())?;
        Ok(Self {
            gpu: gpu.clone(),
            buffers: Some(super::gpu::any_thread(buffers)),
            layout,
            size,
            mapped,
        })
    }

    fn values(&mut self) -> Option<Vec<Option<u64>>> {
        let buffers = self.buffers.take()?;
        let view = compat::mapped_range(buffers[1].slice(..self.size))?;
        let mut values = Vec::with_capacity(self.layout.iter().map(|&(_, count)| count).sum());
        for &(offset, count) in &self.layout {
            let (words, _) = view.get(offset..offset + 8 * count)?.as_chunks();
            values.extend(words.iter().map(|&word| Some(u64::from_le_bytes(word))));
        }
        drop(view);
        compat::without_errors(&self.gpu.device, || buffers[1].unmap())?;
        let mut spare = self.gpu.spare_buffers.lock();
        if spare.len() == 4 {
            spare.remove(0);
        }
        spare.push(buffers);
        Some(values)
    }
}

impl Read for Readback {
    fn poll(&mut self) -> Poll<Values> {
        let Some(&is_mapped) = self.mapped.get() else {
            return Poll::Pending;
        };
        // A lost device unmaps its buffers, and older versions panic on reading those.
        let is_readable = is_mapped && !(compat::MAPPED_RANGE_PANICS && self.gpu.is_lost());
        Poll::Ready(
            is_readable
                .then(|| self.values())
                .flatten()
                .ok_or_else(|| self.gpu.failure()),
        )
    }
}

fn take_buffers(gpu: &Gpu, size: u64) -> Buffers {
    let mut spare = gpu.spare_buffers.lock();
    if let Some(index) = spare.iter().position(|buffers| buffers[0].size() >= size) {
        return Buffers::clone(&spare.remove(index));
    }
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
