use renamed::gpu_scope;

#[gpu_scope(on = frame.0)]
fn blur<R: renamed::Recorder>(frame: &(R,)) {}

fn main() {}
