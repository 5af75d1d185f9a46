mod model;
mod tracked;
mod wall;

use std::{collections::BTreeSet, time::Duration};

use super::{Column, Grouping, Summary};
use crate::{Timing, Trace, trace::Loss};

/// Two frames, each with two submissions and a gap between them; the first frame is slow.
fn frames() -> Trace {
    let mut trace = Trace::default();
    for (id, at, draw) in [(10, 0, 3000), (20, 10_000, 1000)] {
        let inner = trace.sketch(id + 2, id + 1, "sky");
        inner.recorded(at + 20, at + 30).ran(at + 1000, at + 1400);
        let outer = trace.sketch(id + 1, id, "draw");
        outer.recorded(at + 10, at + 100);
        outer.ran(at + 1000, at + 1000 + draw).outermost = true;
        let copy = trace.sketch(id + 3, id, "copy");
        copy.recorded(at + 100, at + 200).ran(at + 5000, at + 7500);
        copy.bytes = Some(5000);
        let frame = trace.sketch(id, 0, "frame");
        frame.recorded(at, at + 300);
        frame.derived(at + 1000, at + 7500, draw + 2500);
    }
    trace
}

fn names(summary: &Summary) -> Vec<&str> {
    summary.rows().map(|row| row.name()).collect()
}

#[test]
fn the_table_shows_what_was_measured_derived_untimed_and_lost() {
    let mut trace = frames();
    let dropped = trace.sketch(30, 20, "copy").recorded(10_200, 10_250);
    dropped.timing = Timing::NotSubmitted;
    dropped.bytes = Some(1 << 40);
    trace.add_loss(Loss::TooDeep, 7);
    let expected = "\
scope    count  GPU total     self   share    median       p95     span  throughput     CPU  CPU self  no time
frame        2   ≥9.00 µs    ≥0 ns  100.0%  ≥4.50 µs  ≥5.50 µs  13.0 µs              600 ns    170 ns
  draw       2    4.00 µs  3.20 µs   44.4%   2.00 µs   3.00 µs                       180 ns    160 ns
    sky      2     800 ns   800 ns    8.9%    400 ns    400 ns                        20 ns     20 ns
  copy       3    5.00 µs  5.00 µs   55.6%   2.50 µs   2.50 µs            2.00 GB/s  250 ns    250 ns  1 not-submitted

9 scopes
GPU busy at least 9.00 µs (51.4%), idle or untimed 8.50 µs, in 17.5 µs of wall time
While the GPU was idle or untimed, the CPU was:
  7.90 µs  45.1%  outside every scope: nothing is known
   250 ns   1.4%  in frame > copy
   170 ns   1.0%  in frame
   160 ns   0.9%  in frame > draw
    20 ns   0.1%  in frame > draw > sky
Delay from recording to execution: median 900 ns, p95 900 ns
GPU busy is a lower bound: work outside measured scopes is not seen, and is in no share
To see all work, use a Vulkan device from gpu_scope::request_device, or ash's Instrumented
≥ marks a derived time that is a lower bound: it lacks the work that no scope inside measured
No time for 1 scope (not-submitted): its commands were dropped, or their submission failed
Lost 7 (too-deep): scopes nested past the depth limit";
    assert_eq!(trace.summary().to_string(), expected);
}

#[test]
fn wall_clock_times_are_not_gpu_times() {
    let mut trace = Trace::default();
    let scope = trace.sketch(1, 0, "blur").recorded(0, 50);
    scope.timing = Timing::Unsupported;
    scope.wall = 9000.try_into().ok();
    let summary = trace.summary();
    assert_eq!(summary.gpu_busy(), None);
    assert_eq!(summary.wall_time(), Duration::from_nanos(9000));
    assert_eq!(summary.get(&["blur"]).unwrap().gpu(), None);
    let table = summary.to_string();
    assert!(table.contains("CPU total") && table.contains("wall median"));
    assert!(!table.contains("GPU total"));
}

#[test]
fn overlapping_and_outlying_children_are_counted_once() {
    let mut trace = Trace::default();
    trace.sketch(1, 0, "parent").ran(100, 200);
    trace.sketch(2, 1, "early").ran(90, 130);
    trace.sketch(3, 1, "untimed");
    trace.sketch(4, 3, "overlapping").ran(120, 150);
    trace.sketch(5, 1, "elsewhere").ran(160, 170).queue = 1;
    trace.sketch(6, 99, "orphan").derived(300, 400, 25);
    let summary = trace.summary();
    let self_time = summary.get(&["parent"]).unwrap().self_time();
    assert_eq!(self_time, Some(Duration::from_nanos(50)));
    assert_eq!(summary.gpu_busy(), Some(Duration::from_nanos(135)));
    assert_eq!(summary.get(&["orphan"]).unwrap().depth(), 0);
}

#[test]
fn rows_can_be_filtered_sorted_and_limited() {
    let all = || frames().summary();
    assert_eq!(names(&all().filter("DRAW")), ["frame", "draw", "sky"]);
    assert_eq!(names(&all().max_depth(2)), ["frame", "draw", "copy"]);
    assert_eq!(names(&all().flat()), ["copy", "draw", "sky", "frame"]);
    assert_eq!(names(&all().flat().filter("sky")), ["sky"]);
    let sorted = all().sorted_by(Column::Total);
    assert_eq!(names(&sorted), ["frame", "copy", "draw", "sky"]);
}

#[test]
fn warm_up_takes_whole_runs_and_numbers_can_merge() {
    let summary = Summary::new(&frames(), Grouping::default().skip_warmup(1));
    assert!(summary.rows().all(|row| row.count() == 1));
    assert_eq!(summary.gpu_busy(), Some(Duration::from_nanos(3500)));

    let mut trace = Trace::default();
    trace.sketch(1, 0, "LZ77 round 9");
    trace.sketch(2, 0, "LZ77 round 10");
    let merged = Summary::new(&trace, Grouping::default().merge_numbers(true));
    assert_eq!(names(&merged), ["LZ77 round #"]);
}

#[test]
fn warm_up_is_taken_off_the_scope_around_it() {
    for (timing, busy, own) in [(Timing::Derived, 1200, 0), (Timing::Measured, 1300, 100)] {
        let mut trace = Trace::default();
        trace.sketch(1, 0, "job").derived(0, 1300, busy).timing = timing;
        for (id, start, end) in [(2, 0, 1000), (3, 1050, 1150), (4, 1200, 1300)] {
            trace.sketch(id, 1, "block").ran(start, end);
        }
        let summary = Summary::new(&trace, Grouping::default().skip_warmup(1));
        let job = summary.get(&["job"]).unwrap();
        let total = job.gpu().map(|times| times.total());
        let found = [
            total,
            job.self_time(),
            summary.gpu_busy(),
            summary.gpu_idle(),
        ];
        let expected = [200 + own, own, 200 + own, 100 - own];
        assert_eq!(found, expected.map(Duration::from_nanos).map(Some));
    }
}

#[test]
fn deep_trees_cycles_and_escape_sequences_do_no_harm() {
    let mut trace = Trace::default();
    for id in 1..=20_000 {
        trace.sketch(id, id % 20_000 + 1, "\x1b[2J\n").ran(0, 10);
    }
    let table = trace.summary().to_string();
    assert!(table.contains(r"[19999] \u{1b}[2J\n"));
    assert!(!table.contains('\x1b'));
    assert!(table.lines().all(|line| line.len() < 120));
}

#[test]
fn by_name_a_scope_is_one_row_and_recursion_counts_once() {
    let mut trace = Trace::default();
    trace.sketch(1, 0, "encode").ran(0, 100);
    trace.sketch(2, 1, "scan").ran(0, 60);
    trace.sketch(3, 2, "level").ran(10, 50);
    trace.sketch(4, 3, "scan").ran(20, 40);
    trace.sketch(5, 0, "scan").ran(200, 230);
    let summary = Summary::new(&trace, Grouping::default().by_name(true));
    assert_eq!(names(&summary), ["scan", "encode", "level"]);
    let scan = summary.get(&["scan"]).unwrap();
    assert_eq!(scan.count(), 3);
    assert_eq!(scan.gpu().unwrap().total(), Duration::from_nanos(90));
    assert_eq!(scan.gpu().unwrap().mean(), Duration::from_nanos(110 / 3));
    assert_eq!(scan.self_time(), Some(Duration::from_nanos(70)));
    assert_eq!(names(&summary.filter("level")), ["scan", "level"]);
}

#[test]
fn a_row_says_when_it_merges_two_functions() {
    let mut trace = Trace::default();
    for (id, name, line) in [
        (1, "run", 10),
        (2, "run", 14),
        (3, "draw", 20),
        (4, "draw", 20),
    ] {
        let file = trace.add_text("nodes.rs");
        let scope = trace.sketch(id, 0, name).recorded(id, id + 1);
        scope.file = file;
        scope.line = line;
    }
    let table = trace.summary().to_string();
    let marked = table.lines().filter(|line| line.ends_with("2 places"));
    assert!(marked.map(|line| &line[..3]).eq(["run"]), "{table}");
    assert!(
        table.contains("source: nodes.rs:10, nodes.rs:14"),
        "{table}"
    );
    assert!(table.contains("#[gpu_scope(qualified)]"), "{table}");
    #[cfg(feature = "report")]
    {
        let diff = super::Diff::new(&trace, &trace, Default::default()).unwrap();
        assert_eq!(diff.to_string().matches("merges 2 places").count(), 1);
    }
}

#[test]
fn long_names_and_paths_never_read_the_same() {
    let filler = "界x".repeat(40);
    let mut trace = Trace::default();
    let middles = [("add", "f32"), ("mul", "f32"), ("mul", "f16")];
    for (id, (operation, kind)) in (1..).zip(middles) {
        let name = format!("{filler}{operation}{filler}{kind}{filler}");
        trace.sketch(id, 0, &name).ran(id * 10, id * 10 + 5);
        trace.sketch(id + 10, id, "inner").ran(id * 10, id * 10 + 5);
    }
    for (summary, distinct) in [(trace.summary(), 4), (trace.summary().flat(), 6)] {
        let table = summary.to_string();
        let rows = table.lines().skip(1).take(6);
        let labels: BTreeSet<_> = rows.map(|row| row.trim().split("  ").next()).collect();
        assert_eq!(labels.len(), distinct, "{table}");
        assert!(table.contains("add") && table.contains('…'), "{table}");
    }
}

#[test]
fn by_name_a_filter_keeps_only_what_ran_inside_a_match() {
    let mut trace = Trace::default();
    trace.sketch(1, 0, "shadows").ran(0, 30);
    trace.sketch(2, 1, "draw").ran(0, 20);
    trace.sketch(3, 0, "draw").ran(40, 50);
    trace.sketch(4, 3, "sky").ran(40, 50);
    let summary = Summary::new(&trace, Grouping::default().by_name(true));
    assert_eq!(names(&summary.filter("shadows")), ["draw", "shadows"]);
}

#[test]
fn by_name_a_recursion_has_the_throughput_of_its_outermost_scope() {
    let mut trace = Trace::default();
    trace.sketch(1, 0, "sort").derived(0, 1000, 500).bytes = Some(1000);
    trace.sketch(2, 1, "sort").ran(0, 500).bytes = Some(500);
    let table = Summary::new(&trace, Grouping::default().by_name(true)).to_string();
    assert!(table.contains("~2.00 GB/s GPU, 1.00 GB/s wall"), "{table}");
}
