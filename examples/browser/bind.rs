//! Does what `wasm-bindgen --target web` does, always in the version that Cargo.lock has.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [wasm, folder] = &arguments[..] else {
        return Err("usage: bind WASM FOLDER".into());
    };
    let mut bindings = wasm_bindgen_cli_support::Bindgen::new();
    bindings.input_path(wasm).web(true)?;
    Ok(bindings.omit_default_module_path(false).generate(folder)?)
}
