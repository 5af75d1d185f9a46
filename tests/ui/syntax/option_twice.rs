use renamed::gpu_scope;

#[gpu_scope(bytes = 1, bytes = 2)]
fn blur() {}

fn main() {}
