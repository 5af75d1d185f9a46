//! What depending on gpu-scope adds to a user's build. Cargo resolves these; it compiles nothing.

use std::{collections::BTreeSet, fs, path::Path, process::Command};

use support::programs::succeed;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const BACK_ENDS: [&str; 6] = ["vulkan", "metal", "dx12", "gles", "webgpu", "webgl"];

/// A package outside the workspace.
struct User(tempfile::TempDir);

impl User {
    fn depending_on(dependencies: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let manifest = format!(
            "[package]\nname = 'user'\nedition = '2024'\n[lib]\npath = 'lib.rs'\n\
             [dependencies]\n{dependencies}"
        );
        fs::write(folder.path().join("Cargo.toml"), manifest).unwrap();
        // Only keeps versions the same from run to run: Cargo drops what the package does not need.
        let lockfile = Path::new(ROOT).join("Cargo.lock");
        fs::copy(lockfile, folder.path().join("Cargo.lock")).unwrap();
        let user = Self(folder);
        user.cargo("update --workspace");
        user
    }

    fn cargo(&self, arguments: &str) -> String {
        let mut cargo = Command::new(env!("CARGO"));
        succeed(cargo.current_dir(&self.0).args(arguments.split(' '))).stdout
    }

    /// The name and version of each of wgpu's crates in the lockfile.
    fn locked_wgpu(&self) -> BTreeSet<String> {
        let lockfile = fs::read_to_string(self.0.path().join("Cargo.lock")).unwrap();
        (lockfile.split("[[package]]\n").skip(1))
            .map(|package| package.lines().take(2).collect::<String>())
            .filter(|package| package.contains("\"wgpu") || package.contains("\"naga"))
            .collect()
    }

    /// On any target.
    fn back_ends(&self) -> BTreeSet<String> {
        let tree = self.cargo("tree --target all --prefix none --format {p}|{f}");
        (tree.lines().filter(|line| line.starts_with("wgpu")))
            .flat_map(|line| line.split(['|', ',', ' ']))
            .filter(|feature| BACK_ENDS.contains(feature))
            .map(String::from)
            .collect()
    }
}

fn gpu_scope(features: &str) -> String {
    format!("gpu-scope = {{ path = '{ROOT}/gpu-scope', features = [{features}] }}\n")
}

#[test]
fn a_wgpu_user_gains_no_other_version_and_no_back_end() {
    for version in 27..=31 {
        let wgpu = format!(
            "wgpu = {{ version = '{version}', default-features = false, features = ['webgpu'] }}\n"
        );
        let before = User::depending_on(&wgpu);
        let features = format!("'wgpu-{version}', 'ash', 'cli', 'puffin'");
        let after = User::depending_on(&(wgpu + &gpu_scope(&features)));

        assert!(before.locked_wgpu().len() >= 4);
        assert_eq!(after.locked_wgpu(), before.locked_wgpu());
        assert_eq!(after.back_ends(), ["webgpu".into()].into());
    }
}

#[test]
fn the_engine_brings_only_its_own_wgpu_version() {
    let before = User::depending_on("wgpu-profiler = '0.28'");
    let after = User::depending_on(&gpu_scope("'wgpu-profiler'"));
    assert_eq!(after.locked_wgpu(), before.locked_wgpu());
    assert_eq!(after.back_ends(), [].into());
}

#[test]
fn an_ash_user_gains_no_wgpu() {
    let user = User::depending_on(&gpu_scope("'ash', 'cli', 'puffin'"));
    assert_eq!(user.locked_wgpu(), [].into());
}
