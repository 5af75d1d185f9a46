use renamed::gpu_scope;
use wgpu::ComputePass;

#[gpu_scope]
fn blur(_pass: &mut ComputePass<'_>) {}

fn main() {}
