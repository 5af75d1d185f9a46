//! Where the wall time went.

use std::time::Duration;

use crate::{
    Timing, Trace,
    report::{Column, Grouping, Summary},
    trace::{HostKind, Interval, Mark, MarkKind},
};

const MS: u64 = 1_000_000;

/// The lines of the block that follows the busy time.
pub(super) fn idle_causes(summary: &Summary) -> Vec<String> {
    let lines = summary
        .footnotes()
        .into_iter()
        .filter(|line| line.starts_with(' '));
    lines
        .map(|line| Vec::from_iter(line.split_whitespace()).join(" "))
        .collect()
}

/// 2 ms of work on the GPU, in 600.
fn one_job() -> Trace {
    let mut trace = Trace::tracked();
    let job = trace.sketch(1, 0, "job").recorded(0, 600 * MS);
    job.derived(400 * MS, 402 * MS, 2 * MS).bytes = Some(6_000_000);
    let load = trace.sketch(2, 1, "load").recorded(0, 400 * MS);
    load.timing = Timing::NothingTimed;
    load.bytes = Some(8_000_000);
    trace
        .sketch(3, 1, "kernel")
        .recorded(400 * MS, 400 * MS)
        .ran(400 * MS, 402 * MS);
    trace
        .sketch(4, 1, "store")
        .recorded(400 * MS, 600 * MS)
        .timing = Timing::NothingTimed;
    trace
}

#[test]
fn a_job_that_is_mostly_on_the_host_says_so() {
    let summary = one_job().summary();
    let table = summary.to_string();
    assert!(
        table.contains("GPU busy 2.00 ms (0.3%), idle 598 ms"),
        "{table}"
    );
    let expected = ["400 ms 66.7% in job > load", "198 ms 33.0% in job > store"];
    assert_eq!(idle_causes(&summary), expected);
    assert!(!table.to_lowercase().contains("no time"), "{table}");
    assert!(table.contains("~3.00 GB/s GPU, 10.0 MB/s wall"), "{table}");
    assert!(table.contains("20.0 MB/s CPU"), "{table}");

    let sorted = summary.flat().sorted_by(Column::CpuSelfTime);
    assert_eq!(super::names(&sorted)[..2], ["load", "store"]);
}

#[test]
fn calls_are_charged_apart_from_the_scope_around_them() {
    let mut trace = one_job();
    let span = |start, end| Interval {
        start: start * MS,
        end: end * MS,
    };
    trace.add_host_event(HostKind::Pipeline, "create", 0, span(10, 310));
    trace.add_host_event(HostKind::Wait, "wait", 0, span(400, 452));
    trace.add_host_event(HostKind::Submit, "submit", 0, span(980, 1000));
    trace
        .sketch(5, 0, "cudaStreamSynchronize_ptsz")
        .recorded(600 * MS, 980 * MS);
    let expected = [
        "380 ms 38.0% waiting for the GPU, in cudaStreamSynchronize_ptsz",
        "300 ms 30.0% creating pipelines, in job > load",
        "148 ms 14.8% in job > store",
        "100 ms 10.0% in job > load",
        "50.0 ms 5.0% waiting for the GPU, in job > store",
        "20.0 ms 2.0% submitting",
    ];
    assert_eq!(idle_causes(&trace.summary()), expected);
}

#[test]
fn the_thread_that_the_gpu_waits_for_is_charged() {
    let mut trace = Trace::default();
    trace.sketch(1, 0, "frame").recorded(0, 100);
    trace.sketch(2, 0, "music").recorded(10, 50).thread = 1;
    trace.sketch(3, 1, "cull").recorded(60, 90).thread = 2;
    trace.sketch(4, 1, "draw").recorded(100, 100).ran(100, 200);
    let expected = ["70 ns 35.0% in frame", "30 ns 15.0% in frame > cull"];
    assert_eq!(idle_causes(&trace.summary()), expected);
}

#[test]
fn work_with_no_scope_is_not_idle_time() {
    let mut trace = Trace::default();
    trace.sketch(1, 0, "set up").recorded(0, 100);
    trace
        .sketch(2, 0, "frame")
        .recorded(100, 200)
        .derived(100, 200, 60);
    let summary = trace.summary();
    assert_eq!(
        idle_causes(&summary),
        ["100 ns 50.0% in set up", "40 ns 20.0% in frame"]
    );
    assert!(summary.to_string().contains("are estimates"));
}

#[test]
fn work_that_runs_outside_its_parent_counts_once() {
    let mut trace = Trace::default();
    trace.sketch(1, 0, "frame").derived(0, 1010, 30);
    trace.sketch(2, 1, "pass").ran(1000, 1010);
    trace.sketch(3, 2, "upload").ran(0, 20);
    let summary = trace.summary();
    assert_eq!(summary.gpu_busy(), Some(Duration::from_nanos(30)));
    let self_times = summary
        .rows()
        .map(|row| row.self_time().unwrap().as_nanos());
    assert!(self_times.eq([0, 10, 20]));
}

#[test]
fn skipped_frames_are_neither_busy_nor_idle_wherever_they_are_marked() {
    for (mark_at, set_up) in [(0, 0), (20, 0), (99, 0), (0, 500), (99, 500)] {
        let mut trace = Trace::default();
        if set_up > 0 {
            trace.sketch(9, 0, "set up").recorded(0, set_up);
        }
        for frame in 0..5 {
            let start = set_up + frame * 100;
            let scope = trace.sketch(frame + 1, 0, "frame");
            scope
                .recorded(start, start + 50)
                .ran(start + 60, start + 100);
            trace.marks.push(Mark {
                kind: MarkKind::Frame,
                name: Default::default(),
                thread: 0,
                at: start + mark_at,
            });
        }
        let summary = Summary::new(&trace, Grouping::default().skip_warmup(2));
        assert_eq!(summary.frames, 3, "{mark_at}");
        assert_eq!(summary.gpu_busy(), Some(Duration::from_nanos(120)));
        assert_eq!(summary.gpu_idle(), Some(Duration::from_nanos(180 + set_up)));
    }
}

#[test]
fn work_that_ran_untimed_does_not_pass_for_idle_time() {
    let mut trace = one_job();
    trace.sketch(5, 1, "blur").recorded(0, 9).timing = Timing::OutOfQueries;
    let table = trace.summary().to_string();
    let expected = "GPU busy at least 2.00 ms (0.3%), idle or untimed 598 ms";
    assert!(table.contains(expected), "{table}");
}

#[test]
fn a_rate_on_the_host_is_not_given_as_one_on_the_gpu() {
    let summary = one_job().summary();
    assert_eq!(
        summary.get(&["job", "load"]).unwrap().bytes_per_second(),
        None
    );
    #[cfg(feature = "report")]
    {
        let mut json = Vec::new();
        summary.write_json(&mut json).unwrap();
        let json = String::from_utf8(json).unwrap();
        assert!(json.contains(r#""cpu_bytes_per_second":20000000,"#));
        assert_eq!(json.matches(r#""bytes_per_second""#).count(), 1);
    }
}

#[test]
fn a_warm_up_that_is_not_whole_frames_says_so() {
    let surprises = |trace: &Trace| {
        let lines = Summary::new(trace, Grouping::default().skip_warmup(2)).footnotes();
        Vec::from_iter(lines.into_iter().filter(|line| line.starts_with("Warm-up")))
    };
    let expected = ["Warm-up: nothing is skipped, since no scope repeats"];
    assert_eq!(surprises(&one_job()), expected);

    let mut trace = Trace::default();
    let add = |trace: &mut Trace, name, starts: &[u64]| {
        for &start in starts {
            trace.sketch(start + 1, 0, name).ran(start, start + 5);
        }
    };
    add(&mut trace, "draw", &[10, 110, 210, 310]);
    add(&mut trace, "cull", &[0, 100, 200, 300]);
    add(&mut trace, "save", &[400, 410, 420, 430, 440]);
    assert!(surprises(&trace).is_empty());

    add(&mut trace, "text", &[20, 30, 120, 130, 220, 230, 320, 330]);
    add(&mut trace, "stream", &[50, 350]);
    let found = surprises(&trace);
    assert_eq!(found[0], "Warm-up: nothing is left of stream");
    assert!(found[1].ends_with("some of text from the warm-up of draw"));
}

#[test]
fn without_timestamps_the_wall_time_lasts_until_the_work_was_seen_done() {
    let mut trace = Trace::default();
    for (id, start) in [(1, 0), (2, 1000)] {
        let scope = trace.sketch(id, 0, "blur").recorded(start, start + 10);
        scope.timing = Timing::Unsupported;
        scope.wall = 900.try_into().ok();
    }
    for (skipped, wall) in [(0, 1900), (1, 900)] {
        let summary = Summary::new(&trace, Grouping::default().skip_warmup(skipped));
        assert_eq!(summary.wall_time(), Duration::from_nanos(wall));
    }
}
