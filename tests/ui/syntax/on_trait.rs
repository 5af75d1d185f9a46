use renamed::gpu_scope;

#[gpu_scope]
trait Effect {}

fn main() {}
