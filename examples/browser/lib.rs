//! Waves on a canvas, timed on WebGPU. `build.sh` makes the page.
#![cfg(target_family = "wasm")]

use gpu_scope::{Profiler, gpu_scope, scope};
use wasm_bindgen::prelude::*;

/// As in the shader.
const SIDE: u32 = 128;

/// The simulation and its canvas.
#[wasm_bindgen]
pub struct Waves {
    device: wgpu::Device,
    queue: wgpu::Queue,
    surface: wgpu::Surface<'static>,
    profiler: Profiler,
    advance: wgpu::ComputePipeline,
    shade: wgpu::RenderPipeline,
    /// From the first buffer to the second, and back.
    steps: [wgpu::BindGroup; 2],
    shown: wgpu::BindGroup,
}

/// What the page shows and offers.
#[wasm_bindgen(getter_with_clone)]
pub struct Results {
    /// The table of times.
    pub summary: String,
    /// The Chrome trace.
    pub json: Vec<u8>,
}

#[wasm_bindgen]
impl Waves {
    /// Opens a device for the canvas.
    pub async fn start(canvas: wgpu::web_sys::HtmlCanvasElement) -> Result<Waves, JsError> {
        let instance = wgpu::Instance::default();
        let surface = instance.create_surface(wgpu::SurfaceTarget::Canvas(canvas))?;
        let adapter = instance.request_adapter(&Default::default()).await?;
        let (device, queue) = gpu_scope::request_device(&adapter, &Default::default()).await?;
        let config = (surface.get_default_config(&adapter, SIDE, SIDE))
            .ok_or_else(|| JsError::new("the adapter cannot draw on this canvas"))?;
        surface.configure(&device, &config);

        let (advance, shade) = pipelines(&device, config.format);
        let [first, second] = [(); 2].map(|()| {
            device.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size: u64::from(8 * SIDE * SIDE),
                usage: wgpu::BufferUsages::STORAGE,
                mapped_at_creation: false,
            })
        });
        let step_layout = advance.get_bind_group_layout(0);
        Ok(Self {
            profiler: Profiler::new(&device, &queue),
            steps: [[&first, &second], [&second, &first]]
                .map(|buffers| bind(&device, &step_layout, &buffers)),
            shown: bind(&device, &shade.get_bind_group_layout(0), &[&first]),
            device,
            queue,
            surface,
            advance,
            shade,
        })
    }

    /// Records and submits one frame.
    pub fn frame(&self) {
        let wgpu::CurrentSurfaceTexture::Success(target) = self.surface.get_current_texture()
        else {
            return;
        };
        let _active = self.profiler.enter();
        scope!("frame");
        let mut encoder = self.device.create_command_encoder(&Default::default());
        self.simulate(&mut encoder);
        self.draw(&mut encoder, &target.texture);
        self.queue.submit([encoder.finish()]);
        self.queue.present(target);
        self.profiler.mark_frame();
    }

    /// The frames since the last call, once the GPU has finished them.
    pub async fn results(&self) -> Result<Results, JsError> {
        let trace = self.profiler.flush_async().await?;
        Ok(Results {
            summary: trace.summary().to_string(),
            json: trace.to_json(),
        })
    }
}

impl Waves {
    #[gpu_scope(items = 2 * SIDE * SIDE)]
    fn simulate(&self, encoder: &mut wgpu::CommandEncoder) {
        for (number, buffers) in self.steps.iter().enumerate() {
            // The pass has no label, so its time goes to this scope.
            scope!(encoder, "step {number}");
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&self.advance);
            pass.set_bind_group(0, buffers, &[]);
            pass.dispatch_workgroups(SIDE / 8, SIDE / 8, 1);
        }
    }

    #[gpu_scope]
    fn draw(&self, encoder: &mut wgpu::CommandEncoder, target: &wgpu::Texture) {
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            // With a label, the pass is a scope itself.
            label: Some("water"),
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &target.create_view(&Default::default()),
                depth_slice: None,
                resolve_target: None,
                ops: Default::default(),
            })],
            ..Default::default()
        });
        pass.set_pipeline(&self.shade);
        pass.set_bind_group(0, &self.shown, &[]);
        pass.draw(0..3, 0..1);
    }
}

fn pipelines(
    device: &wgpu::Device,
    format: wgpu::TextureFormat,
) -> (wgpu::ComputePipeline, wgpu::RenderPipeline) {
    let module = &device.create_shader_module(wgpu::include_wgsl!("waves.wgsl"));
    let advance = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module,
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let shade = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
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
        multiview_mask: None,
        cache: None,
    });
    (advance, shade)
}

fn bind(
    device: &wgpu::Device,
    layout: &wgpu::BindGroupLayout,
    buffers: &[&wgpu::Buffer],
) -> wgpu::BindGroup {
    let entries: Vec<_> = ((0..).zip(buffers))
        .map(|(binding, buffer)| wgpu::BindGroupEntry {
            binding,
            resource: buffer.as_entire_binding(),
        })
        .collect();
    device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout,
        entries: &entries,
    })
}
