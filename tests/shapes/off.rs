//! The `off` feature.

use std::{fs, process::Command};

use support::programs::succeed;

/// Builds `fixtures/off.rs` for release, and returns what it prints and the names that it holds.
fn build_and_run(arguments: &[&str]) -> (String, Vec<String>) {
    let built = succeed(
        Command::new(env!("CARGO"))
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            .args(["build", "--release", "--test", "off"])
            .args(arguments)
            .arg("--message-format=json-render-diagnostics"),
    );
    let executable = built.stdout.lines().find_map(|line| {
        let message: serde_json::Value = serde_json::from_str(line).ok()?;
        let path = message["executable"].as_str()?.to_owned();
        (message["target"]["name"] == "off").then_some(path)
    });
    let executable = executable.unwrap();

    let bytes = fs::read(&executable).unwrap();
    let mut held = names();
    held.retain(|name| bytes.windows(name.len()).any(|it| it == name.as_bytes()));
    let printed = succeed(Command::new(executable).env("GPU_SCOPE", "timers"));
    (printed.stdout, held)
}

/// The fixture's names, up to any placeholder.
fn names() -> Vec<String> {
    let source = include_str!(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/shapes/fixtures/off.rs"
    ));
    let rests = source.split("\"secret ").skip(1);
    let name = |rest: &str| format!("secret {}", rest.split(['"', '{']).next().unwrap());
    rests.map(name).collect()
}

#[test]
fn a_release_binary_holds_no_names_and_evaluates_no_arguments() {
    assert_eq!(names().len(), 12);
    let on = ("11 scopes, 3 evaluations, result 7\n".into(), names());
    assert_eq!(build_and_run(&[]), on);
    let off = ("0 scopes, 0 evaluations, result 7\n".into(), Vec::new());
    // The names are in the fixture, so it is not worth a minute to optimise the library again.
    let unoptimised = "--config=profile.release.package.gpu-scope.opt-level=0";
    assert_eq!(
        build_and_run(&["--features=gpu-scope/off", unoptimised]),
        off
    );
}
