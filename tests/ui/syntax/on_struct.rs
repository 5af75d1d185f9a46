use renamed::gpu_scope;

#[gpu_scope]
struct Frame;

fn main() {}
