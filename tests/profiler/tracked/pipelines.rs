//! At `all`, work in no label is named after its pipeline.

use std::num::NonZeroU32;

use gpu_scope::{Config, Level, Timing, scope, set_level, trace::Origin};
use support::{
    gpu::{Gpu, Tier},
    tree::{self, lines},
};

use super::{assert_adds_up, at, buffer};
use crate::validated;

const SHADER: &str = "
    @compute @workgroup_size(1) fn scan() {}
    @vertex fn corner() -> @builtin(position) vec4f { return vec4f(); }
    @fragment fn shade() -> @location(0) vec4f { return vec4f(); }";

fn module(gpu: &Gpu) -> wgpu::ShaderModule {
    (gpu.device).create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Wgsl(SHADER.into()),
    })
}

fn kernel(gpu: &Gpu, label: Option<&str>) -> wgpu::ComputePipeline {
    (gpu.device).create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label,
        layout: None,
        module: &module(gpu),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    })
}

pub fn material(gpu: &Gpu, label: Option<&str>, views: Option<NonZeroU32>) -> wgpu::RenderPipeline {
    let module = &module(gpu);
    (gpu.device).create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label,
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
            targets: &[Some(wgpu::TextureFormat::Rgba8Unorm.into())],
        }),
        primitive: Default::default(),
        depth_stencil: None,
        multisample: Default::default(),
        multiview_mask: views,
        cache: None,
    })
}

pub fn render_pass<'a>(
    encoder: &'a mut wgpu::CommandEncoder,
    label: Option<&str>,
    view: &wgpu::TextureView,
    views: Option<NonZeroU32>,
) -> wgpu::RenderPass<'a> {
    encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        label,
        color_attachments: &[Some(wgpu::RenderPassColorAttachment {
            view,
            depth_slice: None,
            resolve_target: None,
            ops: Default::default(),
        })],
        multiview_mask: views,
        ..Default::default()
    })
}

pub fn texture(gpu: &Gpu, side: u32, layers: u32) -> wgpu::Texture {
    use wgpu::TextureUsages as Usages;
    gpu.device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d {
            width: side,
            height: side,
            depth_or_array_layers: layers,
        },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8Unorm,
        usage: Usages::RENDER_ATTACHMENT | Usages::COPY_SRC | Usages::COPY_DST,
        view_formats: &[],
    })
}

#[test]
fn each_dispatch_in_no_label_has_its_pipelines_name_or_else_its_entry_point() {
    at(Level::All, |gpu| {
        let [reduce, unnamed] = [Some("reduce"), None].map(|label| kernel(gpu, label));
        let library = |encoder: &mut wgpu::CommandEncoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            for pipeline in [&reduce, &reduce, &unnamed] {
                pass.set_pipeline(pipeline);
                pass.dispatch_workgroups(1, 1, 1);
            }
        };
        let trace = gpu.trace(|| {
            scope!("group");
            gpu.submit(|encoder| {
                library(encoder);
                encoder.push_debug_group("label");
                library(encoder);
                encoder.pop_debug_group();
                scope!(encoder, "annotated");
                library(encoder);
            });
        });
        let expected = [
            "group",
            "  reduce",
            "  reduce",
            "  scan",
            "  label",
            "  annotated",
        ];
        assert_eq!(tree::executed(&trace), lines(&expected));
        let scan = tree::scope(&trace, "scan");
        assert_eq!(scan.origin(), Origin::Pipeline);
        assert_eq!(scan.timing(), Timing::Measured);
        assert_eq!(scan.commands().unwrap().dispatches, 1);
        assert_adds_up(&trace);
    });
}

#[test]
fn a_pass_that_an_annotated_group_begins_with_no_label_is_split_too() {
    #[gpu_scope::gpu_scope]
    fn group(gpu: &Gpu) {
        let mut encoder = gpu.encoder();
        gpu.dispatch(&mut encoder.begin_compute_pass(&Default::default()), 4);
        gpu.queue.submit([encoder.finish()]);
    }
    at(Level::All, |gpu| {
        let trace = gpu.trace(|| group(gpu));
        assert_eq!(tree::executed(&trace), lines(&["group", "  main"]));
        assert_adds_up(&trace);
    });
}

#[test]
fn a_pipeline_that_takes_anothers_handle_does_not_take_its_name() {
    at(Level::All, |gpu| {
        let labels = [Some("first"), None, Some("third"), None];
        for (label, name) in labels
            .into_iter()
            .zip(["first", "scan", "third", "scan (2)"])
        {
            let pipeline = kernel(gpu, label);
            let trace = gpu.trace(|| {
                gpu.submit(|encoder| {
                    let mut pass = encoder.begin_compute_pass(&Default::default());
                    pass.set_pipeline(&pipeline);
                    pass.dispatch_workgroups(1, 1, 1);
                });
            });
            assert_eq!(tree::executed(&trace), lines(&[name]));
        }
    });
}

#[test]
fn a_run_of_draws_is_one_scope_and_so_is_a_copy() {
    at(Level::All, |gpu| {
        let [walls, sky, unnamed] =
            [Some("walls"), Some("sky"), None].map(|label| material(gpu, label, None));
        let [from, to] = [256; 2].map(|size| buffer(gpu, size));
        let trace = gpu.trace(|| {
            gpu.submit(|encoder| {
                let mut pass = render_pass(encoder, None, &gpu.pixel(), None);
                for pipeline in [&walls, &walls, &walls, &sky, &unnamed] {
                    pass.set_pipeline(pipeline);
                    pass.draw(0..3, 0..1);
                }
                drop(pass);
                encoder.copy_buffer_to_buffer(&from, 0, &to, 0, 256);
            });
        });
        let expected = ["walls", "sky", "shade", "vkCmdCopyBuffer"];
        assert_eq!(tree::executed(&trace), lines(&expected));
        let draws = |name| tree::scope(&trace, name).commands().unwrap().draws;
        assert_eq!(expected.map(draws), [3, 1, 1, 0]);
        assert_adds_up(&trace);
    });
}

#[test]
fn a_multiview_pass_is_timed_and_a_label_inside_says_why_it_is_not() {
    validated(|| {
        set_level(Level::All);
        let gpu = Gpu::with(Tier::Hooked, wgpu::Features::MULTIVIEW, Config::default());
        let views = NonZeroU32::new(0b11);
        let pipeline = material(&gpu, Some("stereo"), views);
        let target = texture(&gpu, 1, 2).create_view(&Default::default());
        let trace = gpu.trace(|| {
            scope!("frame");
            gpu.submit(|encoder| {
                for label in [Some("eyes"), None] {
                    let mut pass = render_pass(encoder, label, &target, views);
                    pass.set_pipeline(&pipeline);
                    pass.draw(0..3, 0..1);
                    pass.push_debug_group(label.map_or("in unlabelled", |_| "in eyes"));
                    pass.draw(0..3, 0..1);
                    pass.pop_debug_group();
                }
                gpu.work(encoder);
            });
        });
        // Lavapipe writes a query for each view even after the pass, which can cost `frame` its time.
        let timing = |name| tree::scope(&trace, name).timing();
        let around = ["eyes", "render pass", "main"];
        assert_eq!(around.map(timing), [Timing::Measured; 3]);
        let inside = ["in eyes", "in unlabelled"];
        assert_eq!(inside.map(timing), [Timing::Multiview; 2]);
        let draws = |name| tree::scope(&trace, name).commands().unwrap().draws;
        assert_eq!(["frame", "eyes", "in eyes"].map(draws), [4, 2, 1]);
    });
}
