//! The textures and pipelines. Nothing here concerns gpu-scope.

use wgpu::{BindingResource as Binding, TextureFormat as Format, TextureView};

const SIZE: [u32; 2] = [640, 360];
const SHADOW_SIZE: [u32; 2] = [1024, 1024];
const DEPTH: Format = Format::Depth32Float;
const HDR: Format = Format::Rgba16Float;
const OUTPUT: Format = Format::Rgba8UnormSrgb;

pub struct Resources {
    pub clock: wgpu::Buffer,
    pub shadow_map: TextureView,
    pub depth: TextureView,
    pub scene: TextureView,
    pub glow: TextureView,
    pub output: TextureView,
    pub shadows: Effect,
    pub lighting: Effect,
    pub bloom: Effect,
    pub tone_map: Effect,
}

impl Resources {
    pub fn new(device: &wgpu::Device) -> Self {
        let clock = device.create_buffer(&wgpu::BufferDescriptor {
            label: Some("clock"),
            size: 16,
            usage: wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        let shadow_map = texture(device, "shadow map", SHADOW_SIZE, DEPTH);
        let scene = texture(device, "scene", SIZE, HDR);
        let glow = texture(device, "glow", SIZE.map(|side| side / 4), HDR);
        let comparison = device.create_sampler(&wgpu::SamplerDescriptor {
            compare: Some(wgpu::CompareFunction::LessEqual),
            mag_filter: wgpu::FilterMode::Linear,
            ..Default::default()
        });
        let smooth = device.create_sampler(&wgpu::SamplerDescriptor {
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            ..Default::default()
        });

        let solids = device.create_shader_module(wgpu::include_wgsl!("scene.wgsl"));
        let screen = device.create_shader_module(wgpu::include_wgsl!("post.wgsl"));
        let lit = [
            clock.as_entire_binding(),
            Binding::TextureView(&shadow_map),
            Binding::Sampler(&comparison),
        ];
        let post = [
            Binding::Sampler(&smooth),
            Binding::TextureView(&scene),
            Binding::TextureView(&glow),
        ];
        let solid =
            |vertex, fragment, bound| Effect::new(device, &solids, vertex, fragment, true, bound);
        let flat =
            |fragment, bound| Effect::new(device, &screen, "cover", Some(fragment), false, bound);
        Self {
            shadows: solid("from_light", None, &lit[..1]),
            lighting: solid("from_camera", Some(("shade", HDR)), &lit),
            bloom: flat(("bloom", HDR), &post[..2]),
            tone_map: flat(("tone_map", OUTPUT), &post),
            depth: texture(device, "depth", SIZE, DEPTH),
            output: texture(device, "output", SIZE, OUTPUT),
            clock,
            shadow_map,
            scene,
            glow,
        }
    }
}

/// A pipeline with all that it reads.
pub struct Effect {
    pipeline: wgpu::RenderPipeline,
    bindings: wgpu::BindGroup,
}

impl Effect {
    fn new(
        device: &wgpu::Device,
        module: &wgpu::ShaderModule,
        vertex: &str,
        fragment: Option<(&str, Format)>,
        has_depth: bool,
        bound: &[Binding<'_>],
    ) -> Self {
        let label = Some(fragment.map_or(vertex, |(name, _)| name));
        let targets = [fragment.map(|(_, format)| format.into())];
        let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label,
            layout: None,
            vertex: wgpu::VertexState {
                module,
                entry_point: Some(vertex),
                compilation_options: Default::default(),
                buffers: &[],
            },
            fragment: fragment.map(|(name, _)| wgpu::FragmentState {
                module,
                entry_point: Some(name),
                compilation_options: Default::default(),
                targets: &targets,
            }),
            depth_stencil: has_depth.then(|| wgpu::DepthStencilState {
                format: DEPTH,
                depth_write_enabled: Some(true),
                depth_compare: Some(wgpu::CompareFunction::Less),
                stencil: Default::default(),
                bias: Default::default(),
            }),
            primitive: Default::default(),
            multisample: Default::default(),
            multiview_mask: None,
            cache: None,
        });
        let entries: Vec<_> = (0..)
            .zip(bound.iter().cloned())
            .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
            .collect();
        let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &entries,
        });
        Self { pipeline, bindings }
    }

    pub fn bind(&self, pass: &mut wgpu::RenderPass<'_>) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bindings, &[]);
    }
}

fn texture(device: &wgpu::Device, label: &str, size: [u32; 2], format: Format) -> TextureView {
    let texture = device.create_texture(&wgpu::TextureDescriptor {
        label: Some(label),
        size: wgpu::Extent3d {
            width: size[0],
            height: size[1],
            depth_or_array_layers: 1,
        },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
    });
    texture.create_view(&Default::default())
}
