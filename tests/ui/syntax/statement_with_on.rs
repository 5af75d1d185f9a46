use renamed::scope;

fn blur(_encoder: &mut wgpu::CommandEncoder) {
    scope!("blur", on = _encoder);
}

fn main() {}
