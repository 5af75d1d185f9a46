use renamed::gpu_scope;
use ash::vk;

#[gpu_scope]
fn blur(_commands: vk::CommandBuffer) {}

fn main() {}
