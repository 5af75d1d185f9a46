use renamed::gpu_scope;

trait Effect {
    #[gpu_scope]
    fn apply(&self);
}

fn main() {}
