use renamed::gpu_scope;

#[gpu_scope(color = "#ff8800", heat = 0.5)]
fn blur() {}

fn main() {}
