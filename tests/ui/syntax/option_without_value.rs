use renamed::gpu_scope;

#[gpu_scope("blur", bytes)]
fn blur() {}

fn main() {}
