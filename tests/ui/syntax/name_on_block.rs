use renamed::gpu_scope;

struct Frame;

#[gpu_scope("frame")]
impl Frame {}

fn main() {}
