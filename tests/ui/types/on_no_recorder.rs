use renamed::gpu_scope;

struct Frame {
    encoder: String,
}

impl Frame {
    #[gpu_scope(on = self.encoder)]
    fn blur(&mut self) {}
}

fn main() {}
