use renamed::gpu_scope;

#[gpu_scope]
fn copy(_from: &mut wgpu::CommandEncoder, _to: &mut wgpu::CommandEncoder) {}

fn main() {}
