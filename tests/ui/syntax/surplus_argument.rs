use renamed::gpu_scope;

#[gpu_scope("blur", 3)]
fn blur() {}

fn main() {}
