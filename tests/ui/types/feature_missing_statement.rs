use renamed::scope;

fn blur(encoder: &mut wgpu::CommandEncoder) {
    scope!(encoder, "blur");
}

fn main() {}
