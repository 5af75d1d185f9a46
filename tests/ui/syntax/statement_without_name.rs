use renamed::scope;

fn blur(_encoder: &mut wgpu::CommandEncoder) {
    scope!(_encoder);
}

fn main() {}
