//! A failure names its cause, and leaves every file as it was.

use std::{fs, os::unix::fs::symlink, process::Stdio};

use support::programs::{exit_with, succeed};

use crate::{APIS, Folder, inputs::PROSE};

/// Runs with no GPU, so an error about anything else was found before the work began.
#[track_caller]
fn assert_refused(arguments: &str, message: &str) {
    let folder = Folder::with_input(PROSE);
    fs::write(folder.path("old.gz"), "old").unwrap();
    symlink("input", folder.path("link")).unwrap();

    let mut command = folder.command(arguments);
    command
        .stdin(Stdio::piped())
        .env("WGPU_BACKEND", "vulkan")
        .env("VK_DRIVER_FILES", folder.path("no-driver.json"));
    let stderr = exit_with(1, &mut command).stderr;

    assert!(stderr.contains(message), "{arguments}: {stderr}");
    assert_eq!(folder.file_names(), ["input", "link", "old.gz"]);
    assert_eq!(folder.read("input"), PROSE);
    assert_eq!(folder.read("old.gz"), b"old");
}

#[test]
fn an_unreadable_input() {
    assert_refused("gone -o old.gz", "cannot read \"gone\": No such file");
    assert_refused(". -o old.gz", "cannot read \".\": it is a directory");
    assert_refused("/dev/stdin -o old.gz --repeat 2", "--repeat needs a file");
}

#[test]
fn an_unwritable_output() {
    assert_refused("input -o gone/x", "cannot write \"gone/x\": No such file");
    assert_refused("input -o .", "cannot write \".\": Is a directory");
    assert_refused("input -o gone/", "cannot write \"gone/\": is a directory");
}

#[test]
fn an_unwritable_trace() {
    assert_refused("input -o new.gz --trace gone/x", "cannot write \"gone/x\"");
}

#[test]
fn one_file_in_two_roles() {
    assert_refused("input -o ./input", "it is also the input");
    assert_refused("input -o link", "it is also the input");
    assert_refused("link -o new.gz --trace input", "it is also the input");
    assert_refused("input -o new.gz --trace ./new.gz", "it is also the output");
}

#[test]
fn no_adapter() {
    for api in APIS {
        let arguments = format!("input -o old.gz --trace new.json --api {api}");
        assert_refused(&arguments, "found no GPU adapter");
    }
}

#[test]
fn numbers_out_of_range() {
    let folder = Folder::with_input(PROSE);
    for option in [["--repeat", "0"], ["--effort", "0.5"], ["--effort", "NaN"]] {
        let stderr = exit_with(2, folder.compress("wgpu").args(option)).stderr;
        assert!(stderr.contains(option[0]), "{stderr}");
    }
}

#[test]
fn an_output_that_is_a_link_stays_one() {
    let folder = Folder::with_input(PROSE);
    fs::write(folder.path("output.gz"), "old").unwrap();
    symlink("output.gz", folder.path("link")).unwrap();
    succeed(&mut folder.command("input -o link"));
    assert!(folder.path("link").is_symlink());
    folder.assert_restores();
}
