use renamed::marker;

fn blur() {
    marker!("blur");
}

fn main() {}
