//! Timestamps by hand, as a careful programmer writes them, to compare ours with.

use wgpu::BufferUsages as Usage;

const SET: u32 = wgpu::QUERY_SET_MAX_QUERIES;

/// Query sets and buffers that are made once.
pub struct Timestamps {
    sets: Vec<wgpu::QuerySet>,
    resolved: wgpu::Buffer,
    readable: wgpu::Buffer,
}

impl Timestamps {
    /// Room for `count` timestamps, which are read in pairs.
    pub fn new(device: &wgpu::Device, count: u32) -> Self {
        let set = wgpu::QuerySetDescriptor {
            label: None,
            ty: wgpu::QueryType::Timestamp,
            count: count.min(SET),
        };
        let buffer = |usage| {
            device.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size: 8 * u64::from(count),
                usage,
                mapped_at_creation: false,
            })
        };
        Self {
            sets: (0..count.div_ceil(SET))
                .map(|_| device.create_query_set(&set))
                .collect(),
            resolved: buffer(Usage::QUERY_RESOLVE | Usage::COPY_SRC),
            readable: buffer(Usage::MAP_READ | Usage::COPY_DST),
        }
    }

    /// The set that holds a timestamp, and its index there.
    pub fn slot(&self, index: u32) -> (&wgpu::QuerySet, u32) {
        (&self.sets[(index / SET) as usize], index % SET)
    }

    /// Records one resolve for each set, and one copy.
    pub fn resolve(&self, encoder: &mut wgpu::CommandEncoder) {
        let count = (self.resolved.size() / 8) as u32;
        for (set, first) in self.sets.iter().zip((0..count).step_by(SET as usize)) {
            let queries = 0..SET.min(count - first);
            encoder.resolve_query_set(set, queries, &self.resolved, 8 * u64::from(first));
        }
        encoder.copy_buffer_to_buffer(&self.resolved, 0, &self.readable, 0, None);
    }

    /// Comes after the submission, and before the poll that lets `read` follow.
    pub fn map(&self) {
        self.readable.map_async(wgpu::MapMode::Read, .., |_| {});
    }

    /// The sum of the ticks within each pair.
    pub fn read(&self) -> u64 {
        let view = self.readable.get_mapped_range(..).unwrap();
        let (pairs, _) = view.as_chunks::<8>().0.as_chunks();
        let elapsed = |pair: &[_; 2]| u64::from_le_bytes(pair[1]) - u64::from_le_bytes(pair[0]);
        let ticks = pairs.iter().map(elapsed).sum();
        drop(view);
        self.readable.unmap();
        ticks
    }
}
