use renamed::gpu_scope;

#[gpu_scope]
fn blur(_encoder: &mut wgpu::CommandEncoder) {}

fn main() {}
