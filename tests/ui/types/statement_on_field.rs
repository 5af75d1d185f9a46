use renamed::scope;

fn blur(frame: &mut (wgpu::CommandEncoder,)) {
    scope!(frame.0, "blur");
}

fn main() {}
