//! Builds and runs the examples, as a user would.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    process::Command,
    sync::{Mutex, PoisonError},
};

/// A command that runs the release build of an example, which is built on first use.
pub fn example(name: &str) -> Command {
    static BUILT: Mutex<BTreeMap<String, PathBuf>> = Mutex::new(BTreeMap::new());
    let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    let executable = built.entry(name.into()).or_insert_with(|| build(name));

    let mut command = Command::new(executable);
    for setting in ["GPU_SCOPE", "GPU_SCOPE_TRACE", "GPU_SCOPE_CAPTURE"] {
        command.env_remove(setting);
    }
    command
}

fn build(name: &str) -> PathBuf {
    let messages = succeed(
        Command::new(env!("CARGO"))
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            .args(["build", "--release", "--example", name])
            .arg("--message-format=json-render-diagnostics"),
    );
    let executable = messages.stdout.lines().rev().find_map(|line| {
        let message: serde_json::Value = serde_json::from_str(line).ok()?;
        message["executable"].as_str().map(PathBuf::from)
    });
    executable.expect("cargo names the executable that it built")
}

/// What a program printed.
#[derive(Debug)]
pub struct Printed {
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

/// Runs a command that must succeed.
#[track_caller]
pub fn succeed(command: &mut Command) -> Printed {
    exit_with(0, command)
}

/// Runs a command that must exit with this code.
#[track_caller]
pub fn exit_with(code: i32, command: &mut Command) -> Printed {
    let output = match command.output() {
        Ok(output) => output,
        Err(error) => {
            panic!("cannot run {command:?}: {error}; ./tests/run.sh installs what tests need")
        }
    };
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(
        output.status.code(),
        Some(code),
        "{command:?} ended with {}:\n{stdout}\n{stderr}",
        output.status
    );
    Printed { stdout, stderr }
}

/// Makes a command use the system's lavapipe, whichever driver the other tests use. Debian 12's
/// is the one that crashes on labels that span passes.
pub fn on_system_lavapipe(command: &mut Command) -> &mut Command {
    let manifests = [
        format!("lvp_icd.{}.json", std::env::consts::ARCH),
        "lvp_icd.json".into(),
    ];
    let manifest = (manifests.iter())
        .map(|name| PathBuf::from("/usr/share/vulkan/icd.d").join(name))
        .find(|path| path.exists())
        .expect("the system has lavapipe; ./tests/run.sh installs it");
    command.env("VK_DRIVER_FILES", manifest)
}
