//! The release build of the `compress` example, run as a user runs it.

mod errors;
mod inputs;
mod round_trip;
mod scopes;
mod streaming;

use std::{fs, path::PathBuf, process::Command};

use support::programs::{example, succeed};

const APIS: [&str; 2] = ["wgpu", "ash"];

/// A directory that holds a file named `input`.
struct Folder(tempfile::TempDir);

impl Folder {
    fn with_input(input: &[u8]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        fs::write(folder.path("input"), input).unwrap();
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn file_names(&self) -> Vec<String> {
        let mut names: Vec<_> = (fs::read_dir(&self.0).unwrap())
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// The example, run in this directory with these arguments.
    fn command(&self, arguments: &str) -> Command {
        let mut command = example("compress");
        command.current_dir(&self.0).args(arguments.split(' '));
        command
    }

    fn compress(&self, api: &str) -> Command {
        self.command(&format!(
            "input -o output.gz --trace trace.json --api {api}"
        ))
    }

    /// Checks that the real gzip turns `output.gz` back into `input`.
    #[track_caller]
    fn assert_restores(&self) {
        let mut gzip = Command::new("gzip");
        succeed(gzip.arg("-dkf").arg(self.path("output.gz")));
        assert!(
            self.read("output") == self.read("input"),
            "gzip -d gives other bytes"
        );
    }
}
