use renamed::scope;

fn blur(text: &mut String) {
    scope!(text, "blur");
}

fn main() {}
