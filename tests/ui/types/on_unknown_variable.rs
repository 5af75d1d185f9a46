use renamed::gpu_scope;

#[gpu_scope(on = encoder)]
fn blur() {}

fn main() {}
