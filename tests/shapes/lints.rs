//! Annotating adds no warning and hides none, and errors stay where they were.
//!
//! Clippy runs on a crate twice, as it is and with its scopes blanked out. It is given the
//! libraries that this test was built from, so nothing is built again.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use serde_json::Value;
use support::programs::succeed;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

static LIBRARIES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let built = succeed(
        Command::new(env!("CARGO"))
            .current_dir(ROOT)
            .args(["build", "--workspace", "--test", "shapes"])
            .arg("--message-format=json"),
    );
    let mut arguments = Vec::new();
    for line in built.stdout.lines() {
        let message: Value = serde_json::from_str(line).unwrap();
        let name = message["target"]["name"].as_str().unwrap_or_default();
        let used = "anyhow ash async_trait gpu_scope pollster profiling_procmacros rayon \
                    serde_json support tempfile wgpu";
        let mut used = used.split(' ');
        if let Some(file) = message["filenames"][0].as_str()
            && used.any(|used| used == name)
        {
            let directory = Path::new(file).parent().unwrap().display();
            arguments.push(format!("--extern={name}={file}"));
            arguments.push(format!("-Ldependency={directory}"));
        }
    }
    arguments
});

/// Each as `file:line:column lint`.
fn diagnostics(root: &Path, edition: &str) -> BTreeSet<String> {
    let output = tempfile::tempdir().unwrap();
    let printed = Command::new("clippy-driver")
        .current_dir(root.parent().unwrap())
        .env("CARGO", env!("CARGO"))
        .env("CARGO_MANIFEST_DIR", ROOT)
        .arg(root.file_name().unwrap())
        .args(["--test", "--edition", edition, "--emit=metadata"])
        .args(["-Wclippy::pedantic", "-Wrust-2018-idioms", "-Wunused"])
        .args(["--error-format=json", "--out-dir"])
        .arg(output.path())
        .args(&*LIBRARIES)
        .output()
        .expect("clippy is installed; ./tests/run.sh installs it");
    let describe = |line: &str| {
        let message: Value = serde_json::from_str(line).expect(line);
        let mut spans = message["spans"].as_array()?.iter();
        let span = spans.find(|span| span["is_primary"] == true)?;
        let (file, code) = (span["file_name"].as_str()?, &message["code"]["code"]);
        let code = code.as_str().or(message["message"].as_str())?;
        let (line, column) = (&span["line_start"], &span["column_start"]);
        Some(format!("{file}:{line}:{column} {code}"))
    };
    let messages = String::from_utf8(printed.stderr).unwrap();
    messages.lines().filter_map(describe).collect()
}

fn without_scopes(source: &str) -> String {
    let is_scope = |line: &str| {
        line.starts_with("#[gpu_scope") && line.ends_with(']')
            || line.starts_with("scope!(") && line.ends_with(';')
    };
    let blank = |line: &str| match is_scope(line.trim()) {
        true => "//\n".to_owned(),
        false => format!("{line}\n"),
    };
    source.lines().map(blank).collect()
}

/// The diagnostics of a crate in this directory, with its scopes and without them.
fn with_and_without(file: &str, edition: &str) -> [BTreeSet<String>; 2] {
    let root: PathBuf = [ROOT, "tests/shapes", file].iter().collect();
    let copy = tempfile::tempdir().unwrap();
    for entry in fs::read_dir(root.parent().unwrap()).unwrap() {
        let entry = entry.unwrap();
        if let Ok(source) = fs::read_to_string(entry.path()) {
            fs::write(copy.path().join(entry.file_name()), without_scopes(&source)).unwrap();
        }
    }
    let plain = copy.path().join(root.file_name().unwrap());
    [root, plain].map(|root| diagnostics(&root, edition))
}

/// A comment `//~ lint` in the fixture proves that it still provokes what it was written to.
/// `//~ -lint` is one that the attribute is known to hide.
#[track_caller]
fn assert_same_diagnostics(fixture: &str, edition: &str) {
    let file = format!("fixtures/{fixture}");
    let [mut with, without] = with_and_without(&file, edition);
    let source = fs::read_to_string(Path::new(ROOT).join("tests/shapes").join(file)).unwrap();
    let mut unprovoked = Vec::new();
    for (number, line) in (1..).zip(source.lines()) {
        let place = format!("{fixture}:{number}:");
        for lint in line.split("//~").skip(1).flat_map(str::split_whitespace) {
            let is_it =
                |it: &&String| it.starts_with(&place) && it.ends_with(lint.trim_matches('-'));
            match without.iter().find(is_it) {
                Some(found) if lint.starts_with('-') => drop(with.insert(found.clone())),
                Some(_) => {}
                None => unprovoked.push(format!("{place} {lint}")),
            }
        }
    }
    let added: Vec<_> = with.difference(&without).collect();
    let hidden: Vec<_> = without.difference(&with).collect();
    assert!(
        added.is_empty() && hidden.is_empty() && unprovoked.is_empty(),
        "added: {added:#?}\nhidden: {hidden:#?}\nnot provoked: {unprovoked:#?}"
    );
}

#[test]
fn no_shape_adds_a_warning() {
    let [with, without] = with_and_without("main.rs", "2024");
    // After an error, clippy would not have looked.
    for found in [&with, &without] {
        assert!(found.iter().any(|it| it.contains("clippy::")), "{found:#?}");
    }
    let added: Vec<_> = with.difference(&without).collect();
    assert!(added.is_empty(), "{added:#?}");
}

#[test]
fn warnings_stay_as_they_are() {
    assert_same_diagnostics("warnings.rs", "2024");
    assert_same_diagnostics("warnings.rs", "2021");
}

#[test]
fn errors_in_the_body_stay_at_the_users_tokens() {
    assert_same_diagnostics("errors.rs", "2024");
}
