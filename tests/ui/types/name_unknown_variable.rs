use renamed::gpu_scope;

#[gpu_scope("blur {radius}")]
fn blur() {}

fn main() {}
