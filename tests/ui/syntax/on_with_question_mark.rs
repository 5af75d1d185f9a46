use renamed::gpu_scope;

struct Frame {
    encoder: Option<wgpu::CommandEncoder>,
}

impl Frame {
    #[gpu_scope(on = self.encoder.as_mut()?)]
    fn blur(&mut self) {}
}

fn main() {}
