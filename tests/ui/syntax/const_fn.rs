use renamed::gpu_scope;

#[gpu_scope]
const fn size() -> u32 {
    4
}

fn main() {}
