//! The `queues` and `frames` examples, run as a user runs them.

use std::{collections::BTreeSet, process::Command};

use gpu_scope::Trace;
use support::{
    programs::{Printed, example, on_system_lavapipe, succeed},
    tree,
    validation::succeed_silently,
};

use crate::commands::assert_tree;

/// The trace that it wrote, and what it printed.
fn traced(command: &mut Command, run: fn(&mut Command) -> Printed) -> (Trace, String) {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("trace.json");
    let printed = run(command.arg("--trace").arg(&path));
    (Trace::load(path).unwrap(), printed.stdout)
}

#[test]
fn queues_times_each_stage_and_prints_its_track() {
    let mut command = example("queues");
    let (trace, printed) = traced(command.args(["--frames=3", "--mib=1"]), succeed_silently);

    let mut frame = Vec::new();
    for stage in ["upload: measured", "simulate: measured", "draw: measured"] {
        frame.push(stage);
        frame.extend(["  fill: measured"; 4]);
    }
    assert_tree(&trace, &frame.repeat(3));
    for stage in trace.scopes().filter(|it| it.name() == "simulate") {
        let track = printed
            .lines()
            .find(|line| line.starts_with(stage.queue().unwrap()));
        assert!(
            track.is_some_and(|line| line.contains("simulate")),
            "{printed}"
        );
    }
    assert_eq!(printed.matches("shortest gap").count(), 2, "{printed}");
}

const FRAME: [&str; 9] = [
    "frame: derived",
    "frame/main: measured",
    "frame/main/ground: measured",
    "frame/main/pillars: measured",
    "frame/post: measured",
    "frame/post/bloom: measured",
    "frame/post/tone map: measured",
    "frame/shadow: measured",
    "frame/shadow/pillars: measured",
];

fn path(trace: &Trace, id: u64) -> String {
    let scope = trace.scopes().find(|scope| scope.id() == id).unwrap();
    let above = scope.parent().map(|parent| path(trace, parent) + "/");
    above.unwrap_or_default() + scope.name()
}

/// The threads race, so the order of the stages says nothing.
#[track_caller]
fn assert_frames(trace: &Trace, frames: usize) {
    let line = |it: gpu_scope::trace::TracedScope<'_>| {
        format!("{}: {}", path(trace, it.id()), it.timing())
    };
    let mut lines: Vec<_> = trace.scopes().map(line).collect();
    let mut expected = FRAME.repeat(frames);
    lines.sort();
    expected.sort();
    assert_eq!(lines, expected, "{}", tree::timings(trace));
    assert_eq!(trace.frames().count(), frames);
}

#[test]
fn frames_records_on_three_threads_and_collects_on_the_way() {
    let (trace, printed) = traced(example("frames").arg("--frames=30"), succeed_silently);
    assert_frames(&trace, 30);

    let threads: BTreeSet<_> = (trace.scopes())
        .filter(|scope| ["shadow", "main", "post"].contains(&scope.name()))
        .map(|scope| (scope.thread().unwrap(), scope.name()))
        .collect();
    let expected = [
        ("recorder 0", "shadow"),
        ("recorder 1", "main"),
        ("recorder 2", "post"),
    ];
    assert_eq!(threads, expected.into());

    // Three frames can be unfinished when the loop ends, and lavapipe puts off three reads of as many.
    let came_in = |count| printed.contains(&format!("{count} of 30 frames came in"));
    assert!((18..=30).any(came_in), "{printed}");
    assert!(printed.contains("after 30 frames: frame "), "{printed}");
}

#[test]
fn frames_gives_the_same_tree_on_the_systems_lavapipe() {
    let mut command = example("frames");
    let (trace, _) = traced(on_system_lavapipe(command.arg("--frames=4")), succeed);
    assert_frames(&trace, 4);
}
