use renamed::gpu_scope;

#[gpu_scope(name)]
fn blur(name: &str) {
    println!("{name}");
}

fn main() {}
