use renamed::gpu_scope;

#[gpu_scope(color = "orange")]
fn blur() {}

fn main() {}
