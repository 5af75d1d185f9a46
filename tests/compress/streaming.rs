//! `GPU_SCOPE_TRACE` in a real program, when things go well and when they do not.

use std::{
    io::Write,
    process::Stdio,
    thread::sleep,
    time::{Duration, Instant},
};

use gpu_scope::Trace;
use support::programs::succeed;

use crate::{
    APIS, Folder,
    inputs::{self, BLOCK, PROSE},
};

#[test]
fn the_streamed_trace_has_the_saved_ones_figures() {
    let folder = Folder::with_input(&inputs::log(BLOCK + 5000));
    for api in APIS {
        succeed(folder.compress(api).env("GPU_SCOPE_TRACE", "streamed.json"));
        let [saved, streamed] = ["trace.json", "streamed.json"].map(|name| {
            let summary = Trace::load(folder.path(name)).unwrap().summary();
            let rows = (summary.rows()).map(|row| (row.path().join("/"), row.gpu(), row.cpu()));
            rows.collect::<Vec<_>>()
        });
        assert_eq!(saved.len(), 17);
        assert_eq!(saved, streamed);
    }
}

#[test]
fn a_killed_process_leaves_a_trace_that_loads_and_no_output() {
    let folder = Folder::with_input(b"");
    let mut command = folder.command("/dev/stdin -o output.gz");
    command.env("GPU_SCOPE_TRACE", "streamed.json");
    let mut process = command.stdin(Stdio::piped()).spawn().unwrap();
    // It compresses one block, and then waits for the rest of the next.
    let input = process.stdin.as_mut().unwrap();
    input.write_all(&inputs::log(BLOCK + 1)).unwrap();

    let has_a_timed_block = || {
        let trace = Trace::load(folder.path("streamed.json")).unwrap_or_default();
        (trace.scopes()).any(|scope| scope.name() == "block" && scope.gpu_time().is_some())
    };
    let start = Instant::now();
    while !has_a_timed_block() && start.elapsed() < Duration::from_secs(120) {
        sleep(Duration::from_millis(20));
    }
    process.kill().unwrap();
    assert_eq!(process.wait().unwrap().code(), None);

    assert!(has_a_timed_block());
    assert_eq!(folder.file_names(), ["input", "streamed.json"]);
}

#[test]
fn a_bad_path_or_a_full_disk_is_reported_once_and_does_no_harm() {
    let folder = Folder::with_input(PROSE);
    for (path, cause) in [
        ("gone/trace.json", "No such file"),
        ("/dev/full", "No space left"),
    ] {
        let mut command = folder.compress("wgpu");
        command.args(["--repeat", "5"]).env("GPU_SCOPE_TRACE", path);
        let stderr = succeed(&mut command).stderr;
        let report = format!("cannot write {path}: {cause}");
        assert_eq!(stderr.matches(&report).count(), 1, "{stderr}");
        folder.assert_restores();
        let saved = Trace::load(folder.path("trace.json")).unwrap();
        assert_eq!(saved.len(), 5 * 17);
    }
}
