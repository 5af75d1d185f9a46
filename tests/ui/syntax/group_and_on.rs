use renamed::gpu_scope;

struct Frame {
    encoder: Option<wgpu::CommandEncoder>,
}

impl Frame {
    #[gpu_scope(group, on = self.encoder)]
    fn blur(&mut self) {}
}

fn main() {}
