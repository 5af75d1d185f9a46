use renamed::gpu_scope;

#[gpu_scope(category = kind)]
fn blur(kind: &str) {}

fn main() {}
