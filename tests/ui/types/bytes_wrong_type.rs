use renamed::gpu_scope;

#[gpu_scope(bytes = "many")]
fn blur() {}

fn main() {}
