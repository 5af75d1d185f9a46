//! The passes of a frame. Apart from the annotations, only `Parent` is there for gpu-scope.

use anyhow::Result;
use gpu_scope::{Parent, gpu_scope, scope};
use wgpu::{CommandEncoder, RenderPass, TextureView};

use crate::resources::{Effect, Resources};

const CUBE_VERTICES: u32 = 36;
/// Instance 0 is the ground.
const PILLARS: u32 = 64;
const STAGES: [fn(&Renderer, &mut CommandEncoder); 3] =
    [Renderer::shadow, Renderer::main, Renderer::post];

pub struct Renderer {
    device: wgpu::Device,
    queue: wgpu::Queue,
    resources: Resources,
    /// One thread for each stage.
    workers: rayon::ThreadPool,
}

impl Renderer {
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Self> {
        let workers = rayon::ThreadPoolBuilder::new()
            .num_threads(STAGES.len())
            .thread_name(|index| format!("recorder {index}"));
        Ok(Self {
            device: device.clone(),
            queue: queue.clone(),
            resources: Resources::new(device),
            workers: workers.build()?,
        })
    }

    // It has no encoder of its own, so its time derives from the stages.
    #[gpu_scope]
    pub fn frame(&self, seconds: f32) -> wgpu::SubmissionIndex {
        (self.queue).write_buffer(&self.resources.clock, 0, &seconds.to_ne_bytes());
        // Takes this scope, and the profiler, to the workers.
        let parent = Parent::current();
        let commands = self.workers.broadcast(|worker| {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            parent.run(|| STAGES[worker.index()](self, &mut encoder));
            encoder.finish()
        });
        self.queue.submit(commands)
    }

    // A pass with no label gives its time to the scope around it.
    #[gpu_scope(category = "shadow")]
    fn shadow(&self, encoder: &mut CommandEncoder) {
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            depth_stencil_attachment: depth(&self.resources.shadow_map),
            ..Default::default()
        });
        self.resources.shadows.bind(&mut pass);
        draw_pillars(&mut pass);
    }

    #[gpu_scope(category = "scene")]
    fn main(&self, encoder: &mut CommandEncoder) {
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[color(&self.resources.scene)],
            depth_stencil_attachment: depth(&self.resources.depth),
            ..Default::default()
        });
        self.resources.lighting.bind(&mut pass);
        draw_pillars(&mut pass);
        scope!(pass, "ground");
        pass.draw(0..CUBE_VERTICES, 0..1);
    }

    // A pass with a label is a child scope.
    #[gpu_scope(category = "post")]
    fn post(&self, encoder: &mut CommandEncoder) {
        let it = &self.resources;
        let steps: [(&str, &Effect, &TextureView); 2] = [
            ("bloom", &it.bloom, &it.glow),
            ("tone map", &it.tone_map, &it.output),
        ];
        for (label, effect, target) in steps {
            let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
                label: Some(label),
                color_attachments: &[color(target)],
                ..Default::default()
            });
            effect.bind(&mut pass);
            pass.draw(0..3, 0..1);
        }
    }
}

#[gpu_scope("pillars", items = PILLARS)]
fn draw_pillars(pass: &mut RenderPass<'_>) {
    pass.draw(0..CUBE_VERTICES, 1..1 + PILLARS);
}

fn color(view: &TextureView) -> Option<wgpu::RenderPassColorAttachment<'_>> {
    Some(wgpu::RenderPassColorAttachment {
        view,
        depth_slice: None,
        resolve_target: None,
        ops: Default::default(),
    })
}

fn depth(view: &TextureView) -> Option<wgpu::RenderPassDepthStencilAttachment<'_>> {
    Some(wgpu::RenderPassDepthStencilAttachment {
        view,
        depth_ops: Some(wgpu::Operations {
            load: wgpu::LoadOp::Clear(1.0),
            store: wgpu::StoreOp::Store,
        }),
        stencil_ops: None,
    })
}
