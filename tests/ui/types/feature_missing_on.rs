use renamed::gpu_scope;

struct Frame {
    encoder: wgpu::CommandEncoder,
}

impl Frame {
    #[gpu_scope(on = self.encoder)]
    fn blur(&mut self) {}
}

fn main() {}
