//! A program's notes, and the waits that the profiler knows of.

use gpu_scope::Trace;
use support::{
    gpu::{Gpu, Tier},
    process::child,
    programs::succeed,
};

use crate::recorded;

const NOTES: [(&str, &str); 4] = [
    ("commit", "1a2b"),
    ("flags", "-x=\"1\""),
    ("note", "first try; warm"),
    ("size", "8"),
];

#[test]
fn notes_from_the_variable_and_the_code_reach_every_trace_and_the_stream() {
    let mut command = child(|| {
        let gpu = Gpu::new(Tier::Hooked);
        let _active = gpu.profiler.enter();
        gpu.queue.submit([recorded(&gpu, "work")]);
        let first = gpu.profiler.flush().unwrap();
        assert!(first.notes().any(|note| note == ("size", "4")));
        // After the last scope, so that the stream gets a batch of nothing else.
        gpu.profiler.note("size", 8);
        assert_eq!(gpu.profiler.collect().notes().collect::<Vec<_>>(), NOTES);
    });
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("stream.json");
    let variable = "commit=1a2b; first try;size = 4;;flags=-x=\"1\";warm";
    command.env("GPU_SCOPE_NOTES", variable);
    succeed(command.env("GPU_SCOPE_TRACE", &path));
    let streamed = Trace::load(&path).unwrap();
    assert_eq!(streamed.notes().collect::<Vec<_>>(), NOTES);
    assert_eq!(streamed.len(), 1);
}

#[test]
fn a_flush_with_work_under_way_is_a_wait_and_no_scope() {
    let waits = |trace: &Trace| {
        let json = String::from_utf8(trace.to_json()).unwrap();
        json.matches(r#""host_event":"wait""#).count()
    };
    let gpu = Gpu::new(Tier::Hooked);
    let _active = gpu.profiler.enter();
    gpu.queue.submit([recorded(&gpu, "work")]);
    let trace = gpu.profiler.flush().unwrap();
    assert_eq!((trace.len(), waits(&trace)), (1, 1));
    assert_eq!(waits(&gpu.profiler.flush().unwrap()), 0);
}
