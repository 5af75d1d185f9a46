use renamed::gpu_scope;

#[gpu_scope(bytes = 1, "blur")]
fn blur() {}

fn main() {}
