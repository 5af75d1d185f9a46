use renamed::gpu_scope;

#[gpu_scope(name = "blur")]
fn blur() {}

fn main() {}
