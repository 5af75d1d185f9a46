use renamed::gpu_scope;

#[gpu_scope(color = true)]
fn blur() {}

fn main() {}
