use renamed::gpu_scope;

#[gpu_scope(heat = 1.5)]
fn blur() {}

fn main() {}
