//! The program's own queries beside ours, pipeline statistics, and multiview passes.

use gpu_scope::{Config, Profiler, Timing, gpu_scope, scope};
use support::{
    gpu::{Gpu, Tier},
    timestamps::Timestamps,
    tree::{self, lines},
};
use wgpu::Features;

use crate::{recorded, validated};

/// Resolves and reads, in nanoseconds.
fn read(gpu: &Gpu, timestamps: &Timestamps) -> f64 {
    gpu.submit(|encoder| timestamps.resolve(encoder));
    timestamps.map();
    gpu.device
        .poll(wgpu::PollType::wait_indefinitely())
        .unwrap();
    timestamps.read() as f64 * f64::from(gpu.queue.get_timestamp_period())
}

#[test]
fn a_programs_own_query_set_works_beside_ours() {
    validated(|| {
        let gpu = Gpu::new(Tier::Hooked);
        let own = Timestamps::new(&gpu.device, 2);
        let (set, _) = own.slot(0);
        for _ in 0..5 {
            let trace = gpu.trace(|| {
                gpu.submit(|encoder| {
                    scope!(encoder, "outer");
                    encoder.write_timestamp(set, 0);
                    {
                        scope!(encoder, "inner");
                        gpu.work(encoder);
                    }
                    encoder.write_timestamp(set, 1);
                });
            });
            let [inner, outer] = ["inner", "outer"]
                .map(|name| tree::scope(&trace, name).gpu_time().unwrap().as_nanos() as f64);
            let between = read(&gpu, &own);
            // Correcting the clock's drift may stretch our times by a thousandth.
            assert!(
                inner * 0.998 <= between && between <= outer * 1.002,
                "{inner} {between} {outer}"
            );
        }
    });
}

#[test]
fn a_descriptors_own_timestamp_writes_are_left_alone() {
    #[gpu_scope]
    fn outer(encoder: &mut wgpu::CommandEncoder, gpu: &Gpu, query_set: &wgpu::QuerySet) {
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: Some("own"),
            timestamp_writes: Some(wgpu::ComputePassTimestampWrites {
                query_set,
                beginning_of_pass_write_index: Some(0),
                end_of_pass_write_index: Some(1),
            }),
        });
        gpu.dispatch(&mut pass, 16);
    }
    validated(|| {
        for (tier, timing) in [
            (Tier::Hooked, "measured"),
            (Tier::PassBoundaries, "own-timestamp-writes"),
        ] {
            let gpu = Gpu::new(tier);
            let own = Timestamps::new(&gpu.device, 2);
            let trace = gpu.trace(|| gpu.submit(|encoder| outer(encoder, &gpu, own.slot(0).0)));
            let expected = [&format!("outer: {timing}"), "  own: own-timestamp-writes"];
            assert_eq!(tree::timings(&trace), lines(&expected));
            assert!(read(&gpu, &own) > 0.0);
        }
    });
}

const TRIANGLE: &str = "
    @vertex fn vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
        return vec4f(f32(index & 1u) * 4.0 - 1.0, f32(index >> 1u) * 4.0 - 1.0, 0.0, 1.0);
    }
    @fragment fn fragment() -> @location(0) vec4f { return vec4f(1.0); }";

/// A pass on an 8 by 8 target with this many views, and a pipeline that covers it.
struct Target {
    view: wgpu::TextureView,
    mask: Option<std::num::NonZeroU32>,
    pipeline: wgpu::RenderPipeline,
}

impl Target {
    fn new(device: &wgpu::Device, views: u32) -> Self {
        let format = wgpu::TextureFormat::Rgba8Unorm;
        let texture = device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d {
                width: 8,
                height: 8,
                depth_or_array_layers: views,
            },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
            view_formats: &[],
        });
        let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(TRIANGLE.into()),
        });
        let mask = std::num::NonZeroU32::new((1 << views) - 1).filter(|_| views > 1);
        let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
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
                targets: &[Some(format.into())],
            }),
            primitive: Default::default(),
            depth_stencil: None,
            multisample: Default::default(),
            multiview_mask: mask,
            cache: None,
        });
        let view = texture.create_view(&Default::default());
        Self {
            view,
            mask,
            pipeline,
        }
    }

    #[gpu_scope]
    fn render(&self, encoder: &mut wgpu::CommandEncoder) {
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some("pass"),
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &self.view,
                depth_slice: None,
                resolve_target: None,
                ops: Default::default(),
            })],
            multiview_mask: self.mask,
            ..Default::default()
        });
        scope!(pass, "draw");
        pass.set_pipeline(&self.pipeline);
        pass.draw(0..3, 0..1);
    }
}

#[gpu_scope]
fn compute(encoder: &mut wgpu::CommandEncoder, gpu: &Gpu) {
    let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
        label: Some("compute pass"),
        timestamp_writes: None,
    });
    gpu.dispatch(&mut pass, 2);
    {
        scope!(pass, "dispatch");
        gpu.dispatch(pass, 5);
    }
    drop(pass);
    for _ in 0..2 {
        gpu.dispatch(&mut encoder.begin_compute_pass(&Default::default()), 3);
    }
}

#[test]
fn invocations_are_counted_on_request() {
    validated(|| {
        for tier in [Tier::Hooked, Tier::InPasses, Tier::PassBoundaries] {
            for is_on in [false, true] {
                let config = Config::default().pipeline_statistics(is_on);
                let gpu = Gpu::with(tier, Features::PIPELINE_STATISTICS_QUERY, config);
                let target = Target::new(&gpu.device, 1);
                let trace = gpu.trace(|| {
                    gpu.submit(|encoder| {
                        compute(encoder, &gpu);
                        target.render(encoder);
                    });
                });
                let counts = |name| tree::scope(&trace, name).invocations();
                let counted =
                    |name| counts(name).map(|all| (all.vertex, all.fragment >= 64, all.compute));
                let (whole, inside) =
                    (is_on && tier == Tier::Hooked, is_on && tier != Tier::Hooked);
                let expected = [
                    ("compute pass", whole.then_some((0, false, 7 * 64))),
                    ("dispatch", inside.then_some((0, false, 5 * 64))),
                    ("compute", whole.then_some((0, false, 6 * 64))),
                    ("pass", whole.then_some((3, true, 0))),
                    ("draw", inside.then_some((3, true, 0))),
                ];
                for (name, expected) in expected {
                    assert_eq!(counted(name), expected, "{name} on {tier:?}");
                }
            }
        }
    });
}

#[test]
fn a_pass_with_its_own_timestamps_is_counted_too() {
    #[gpu_scope]
    fn two_passes(encoder: &mut wgpu::CommandEncoder, gpu: &Gpu, own: &Timestamps) {
        gpu.dispatch(&mut encoder.begin_compute_pass(&Default::default()), 1);
        let timestamp_writes = Some(wgpu::ComputePassTimestampWrites {
            query_set: own.slot(0).0,
            beginning_of_pass_write_index: Some(0),
            end_of_pass_write_index: Some(1),
        });
        let descriptor = wgpu::ComputePassDescriptor {
            label: None,
            timestamp_writes,
        };
        gpu.dispatch(&mut encoder.begin_compute_pass(&descriptor), 2);
    }

    validated(|| {
        let config = Config::default().pipeline_statistics(true);
        let gpu = Gpu::with(Tier::Hooked, Features::PIPELINE_STATISTICS_QUERY, config);
        let own = Timestamps::new(&gpu.device, 2);
        let trace = gpu.trace(|| gpu.submit(|encoder| two_passes(encoder, &gpu, &own)));
        let counted = tree::scope(&trace, "two_passes").invocations().unwrap();
        assert_eq!(counted.compute, 3 * 64);
    });
}

#[test]
fn a_multiview_pass_gets_no_timestamps_inside() {
    validated(|| {
        for tier in Tier::READERS {
            let gpu = Gpu::with(tier, Features::MULTIVIEW, Config::default());
            for (views, inside) in [(1, Timing::Measured), (2, Timing::Multiview)] {
                let target = Target::new(&gpu.device, views);
                let trace = gpu.trace(|| gpu.submit(|encoder| target.render(encoder)));
                let expected = [
                    "render: measured",
                    "  pass: measured",
                    &format!("    draw: {inside}"),
                ];
                assert_eq!(tree::timings(&trace), lines(&expected));
            }
        }
    });
}

/// wgpu does not see the queries that the hook writes, so it does not keep their pool alive.
#[test]
fn commands_may_outlive_their_profiler() {
    validated(|| {
        let config = Config::default().pipeline_statistics(true);
        let gpu = Gpu::with(
            Tier::Hooked,
            Features::PIPELINE_STATISTICS_QUERY,
            Config::default(),
        );
        for config in [Config::default(), config] {
            let mut encoder = gpu.encoder();
            {
                let profiler = Profiler::with_config(&gpu.device, &gpu.queue, config);
                let _active = profiler.enter();
                compute(&mut encoder, &gpu);
            }
            let trace = gpu.trace(|| {
                _ = gpu
                    .queue
                    .submit([encoder.finish(), recorded(&gpu, "later")])
            });
            assert_eq!(tree::timings(&trace), "later: measured\n");
        }
    });
}

#[test]
fn a_programs_own_labels_do_not_shift_our_timestamps() {
    validated(|| {
        let gpu = Gpu::new(Tier::Hooked);
        let trace = gpu.trace(|| {
            gpu.submit(|encoder| {
                encoder.push_debug_group("own");
                {
                    scope!(encoder, "outer");
                    encoder.push_debug_group("own");
                    encoder.pop_debug_group();
                    compute(encoder, &gpu);
                }
                encoder.pop_debug_group();
            });
        });
        let [outer, inner] =
            ["outer", "compute"].map(|name| tree::scope(&trace, name).gpu_span().unwrap());
        assert!(
            outer.start <= inner.start && inner.end <= outer.end,
            "{outer:?} {inner:?}"
        );
    });
}
