//! Runs a program on wgpu.

mod encoder;
mod forms;
mod pass;

use std::{
    collections::BTreeMap,
    error::Error,
    mem,
    sync::{Arc, Mutex},
};

use gpu_scope::Config;
use support::gpu::{Gpu, Tier};
use wgpu::{BufferUsages as Usage, Features};

use crate::{
    host::Host,
    program::{Id, MAX_STEPS, Op, Outcome, Program, Stamp, Step},
};

const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;
/// The results have a section each for timestamps, the two other kinds of query, and the work.
const SECTION: u64 = 8 * Stamp::COUNT as u64;

pub struct Device {
    gpu: Gpu,
    is_profiled: bool,
    has_all_timestamps: bool,
    fold: wgpu::ComputePipeline,
    blend: wgpu::RenderPipeline,
    uncaptured: Arc<Mutex<Vec<String>>>,
}

impl Device {
    pub fn new(tier: Tier, is_profiled: bool) -> Self {
        // Without scopes, a program would not call `request_device` either.
        let is_unhooked = tier == Tier::Hooked && !is_profiled;
        let tier = if is_unhooked { Tier::InPasses } else { tier };
        let gpu = Gpu::with(tier, Features::PIPELINE_STATISTICS_QUERY, Config::default());
        if is_profiled {
            gpu.profiler.install();
        }
        // The first submission has a copy of wgpu's own.
        gpu.submit(|_| ());
        gpu.profiler.flush().unwrap();
        let uncaptured = Arc::<Mutex<Vec<_>>>::default();
        let errors = Arc::clone(&uncaptured);
        let note = move |error: wgpu::Error| errors.lock().unwrap().push(error.to_string());
        gpu.device.on_uncaptured_error(Arc::new(note));

        let module = &(gpu.device).create_shader_module(wgpu::include_wgsl!("work.wgsl"));
        let blend = wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: wgpu::VertexState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &[],
            },
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                targets: &[Some(wgpu::ColorTargetState {
                    blend: Some(wgpu::BlendState::ALPHA_BLENDING),
                    ..FORMAT.into()
                })],
            }),
            primitive: Default::default(),
            depth_stencil: None,
            multisample: Default::default(),
            multiview_mask: None,
            cache: None,
        };
        Self {
            fold: support::gpu::compute_pipeline(&gpu.device, include_str!("work.wgsl")),
            blend: gpu.device.create_render_pipeline(&blend),
            has_all_timestamps: tier != Tier::PassBoundaries,
            gpu,
            is_profiled,
            uncaptured,
        }
    }

    pub fn run(&self, program: &Program) -> Outcome {
        let run = Run::new(self);
        run.steps(&program.0);
        run.submit(MAX_STEPS);
        let bytes = run.read_back();
        let (ticks, results) = bytes.split_at(SECTION as usize);
        let mut caught = run.caught.into_inner().unwrap();
        caught.sort();
        Outcome {
            trace: run.host.finish(),
            results: results.to_vec(),
            caught,
            uncaptured: mem::take(&mut self.uncaptured.lock().unwrap()),
            ticks: ticks.chunks(8).map(bytemuck::pod_read_unaligned).collect(),
            nanos_per_tick: self.gpu.queue.get_timestamp_period().into(),
            again: None,
        }
    }

    fn buffer(&self, size: u64, usage: Usage) -> wgpu::Buffer {
        self.gpu.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        })
    }
}

struct Run<'a> {
    device: &'a Device,
    host: Host<'a>,
    stamps: wgpu::QuerySet,
    occlusion: wgpu::QuerySet,
    statistics: wgpu::QuerySet,
    hash: wgpu::Buffer,
    bindings: wgpu::BindGroup,
    pixel: wgpu::TextureView,
    results: wgpu::Buffer,
    /// Each with whether it is valid.
    finished: Mutex<BTreeMap<Id, (wgpu::CommandBuffer, bool)>>,
    caught: Mutex<Vec<(Id, String)>>,
}

impl<'a> Run<'a> {
    fn new(device: &'a Device) -> Self {
        let gpu = &device.gpu;
        let queries = |ty, count| {
            let label = None;
            (gpu.device).create_query_set(&wgpu::QuerySetDescriptor { label, ty, count })
        };
        let counted = wgpu::PipelineStatisticsTypes::VERTEX_SHADER_INVOCATIONS
            | wgpu::PipelineStatisticsTypes::COMPUTE_SHADER_INVOCATIONS;
        let hash = device.buffer(4, Usage::STORAGE | Usage::COPY_SRC);
        let bindings = gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &device.fold.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry {
                binding: 0,
                resource: hash.as_entire_binding(),
            }],
        });
        let pixel = gpu.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: Default::default(),
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: FORMAT,
            usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
            view_formats: &[],
        });
        let usage = Usage::QUERY_RESOLVE | Usage::COPY_SRC | Usage::COPY_DST;
        Self {
            device,
            host: Host::new(device.is_profiled.then_some(&gpu.profiler)),
            stamps: queries(wgpu::QueryType::Timestamp, Stamp::COUNT),
            occlusion: queries(wgpu::QueryType::Occlusion, MAX_STEPS),
            statistics: queries(wgpu::QueryType::PipelineStatistics(counted), MAX_STEPS),
            hash,
            bindings,
            pixel: pixel.create_view(&Default::default()),
            results: device.buffer(4 * SECTION, usage),
            finished: Mutex::default(),
            caught: Mutex::default(),
        }
    }

    /// Runs steps that need no recorder.
    fn steps(&self, steps: &[Step]) {
        for step in steps {
            match step.op {
                Op::Record(fate) => self.record(step, fate, None),
                Op::Crowd => self.crowd(&step.body),
                Op::Submit => self.submit(step.id),
                _ => self.host.step(step, &|steps| self.steps(steps)),
            }
        }
    }

    /// Invalid buffers go alone, so as not to take the others with them.
    fn submit(&self, id: Id) {
        let finished = mem::take(&mut *self.finished.lock().unwrap());
        let (queue, mut valid) = (&self.device.gpu.queue, Vec::new());
        for (commands, is_valid) in finished.into_values().rev() {
            if is_valid {
                valid.push(commands);
            } else {
                self.catch(id, || queue.submit([commands]));
            }
        }
        queue.submit(valid);
    }

    /// The result, and whether there was no error. Only an error's root cause is noted, since the
    /// rest quotes labels.
    fn catch<T>(&self, id: Id, call: impl FnOnce() -> T) -> (T, bool) {
        let scope = (self.device.gpu.device).push_error_scope(wgpu::ErrorFilter::Validation);
        let result = call();
        let error = pollster::block_on(scope.pop());
        let causes = std::iter::successors(error.as_ref().map(|it| it as &dyn Error), |it| {
            (*it).source()
        });
        let noted = causes.last().map(|cause| (id, cause.to_string()));
        self.caught.lock().unwrap().extend(noted);
        (result, error.is_none())
    }

    fn read_back(&self) -> Vec<u8> {
        let (gpu, buffer) = (&self.device.gpu, &self.results);
        let readable = (self.device).buffer(buffer.size(), Usage::MAP_READ | Usage::COPY_DST);
        gpu.submit(|encoder| {
            encoder.resolve_query_set(&self.stamps, 0..Stamp::COUNT, buffer, 0);
            encoder.resolve_query_set(&self.occlusion, 0..MAX_STEPS, buffer, SECTION);
            encoder.resolve_query_set(&self.statistics, 0..MAX_STEPS, buffer, 2 * SECTION);
            encoder.copy_buffer_to_buffer(&self.hash, 0, buffer, buffer.size() - 4, 4);
            let layout = wgpu::TexelCopyBufferLayout {
                offset: buffer.size() - 8,
                ..Default::default()
            };
            let (pixel, end) = (
                self.pixel.texture(),
                wgpu::TexelCopyBufferInfo { buffer, layout },
            );
            encoder.copy_texture_to_buffer(pixel.as_image_copy(), end, pixel.size());
            encoder.copy_buffer_to_buffer(buffer, 0, &readable, 0, None);
        });
        readable.map_async(wgpu::MapMode::Read, .., Result::unwrap);
        gpu.device
            .poll(wgpu::PollType::wait_indefinitely())
            .unwrap();
        readable.get_mapped_range(..).unwrap().to_vec()
    }
}
