use renamed::gpu_scope;

#[gpu_scope("blur", colour = "#ff8800")]
fn blur() {}

fn main() {}
