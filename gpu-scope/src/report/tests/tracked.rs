//! What a tracker adds to a summary, and what a summary says without one.

use std::time::Duration;

use super::{names, wall::idle_causes};
use crate::{
    Timing, Trace,
    report::{Grouping, Summary},
    trace::{CommandCounts, HostKind, Interval, Loss, Origin, Record},
};

fn frames(count: u64) -> Trace {
    (0..count).map(Trace::tracked_frame).collect()
}

fn nanos(time: Option<Duration>) -> u128 {
    time.unwrap().as_nanos()
}

fn draws(draws: u64) -> Option<CommandCounts> {
    Some(CommandCounts {
        draws,
        ..CommandCounts::default()
    })
}

#[test]
fn a_tracked_table_is_whole_and_in_the_order_of_execution() {
    let expected = "\
scope      count  GPU total     self  share   median      p95     span  throughput      CPU  CPU self  draws  dispatches  copies   copied  barriers  binds  origin
frame          2   ~10.0 ms  2.00 ms  80.0%  5.00 ms  5.00 ms  12.0 ms              1.80 ms   1.52 ms     84           2       4  8.00 MB        12      6
  upload       2    1.00 ms  1.00 ms   8.0%   500 µs   500 µs            8.00 GB/s   200 µs    200 µs                          4  8.00 MB
  shadows      2    3.00 ms  3.00 ms  24.0%  1.50 ms  1.50 ms                                             24                                             2  label
  draw         2    4.00 ms  4.00 ms  32.0%  2.00 ms  2.00 ms                       80.0 µs   80.0 µs     60                                             2

8 scopes
GPU busy 12.5 ms (66.7%), idle 6.25 ms, in 18.8 ms of wall time
Outside every scope: 2.50 ms, 20.0% of GPU busy
While the GPU was idle, the CPU was:
  4.45 ms  23.7%  outside every scope: nothing is known
  1.32 ms   7.0%  in frame
   200 µs   1.1%  in frame > upload
   200 µs   1.1%  submitting, in frame
  80.0 µs   0.4%  in frame > draw
~ derived from the work inside; its span includes the gaps";
    assert_eq!(frames(2).summary().to_string(), expected);
}

#[test]
fn work_with_no_scope_at_all_is_busy_time_on_any_queue() {
    let mut trace = Trace::tracked();
    trace.sketch_work(100, 200).is_outside = true;
    trace.sketch_work(400, 500).is_outside = true;
    let beside = trace.sketch_work(150, 250);
    beside.is_outside = true;
    beside.queue = 1;
    let summary = trace.summary();
    assert_eq!(nanos(summary.gpu_busy()), 250);
    assert_eq!(nanos(summary.gpu_idle()), 150);
    let line = "Outside every scope: 250 ns, 100.0% of GPU busy; GPU_SCOPE=all names that work";
    assert!(summary.to_string().contains(line), "{summary}");
    assert!(summary.warnings().eq([line]));
}

#[test]
fn a_small_share_outside_scopes_gets_no_advice() {
    let mut trace = Trace::tracked();
    trace.sketch(1, 0, "draw").ran(0, 990);
    trace.sketch_work(990, 1000).is_outside = true;
    let table = trace.summary().to_string();
    assert!(table.ends_with("10 ns, 1.0% of GPU busy"), "{table}");
}

#[test]
fn the_warm_up_takes_its_loose_work_and_its_commands_along() {
    let mut trace = frames(3);
    let roots = trace.records.iter_mut().filter(|r| r.parent.is_none());
    roots.for_each(|frame| frame.parent = 99.try_into().ok());
    let main = trace.sketch(99, 0, "main").recorded(0, 30_000_000);
    main.derived(1_000_000, 27_000_000, 15_000_000).commands = draws(3 * 42 + 5);
    let summary = Summary::new(&trace, Grouping::default().skip_warmup(1));
    // What runs outside scopes between the warm-up and the next frame counts.
    assert_eq!(nanos(summary.gpu_outside_scopes()), 3 * 1_250_000);
    assert_eq!(nanos(summary.gpu_busy()), 2 * 5_000_000 + 3 * 1_250_000);
    let main = summary.get(&["main"]).unwrap();
    assert_eq!(main.commands().unwrap().draws, 2 * 42 + 5);
    assert_eq!(nanos(main.gpu().map(|times| times.total())), 10_000_000);

    let summary = Summary::new(&frames(3), Grouping::default().skip_warmup(1));
    assert_eq!(nanos(summary.gpu_busy()), 2 * 6_250_000);
}

#[test]
fn loose_work_of_the_warm_up_is_skipped_while_the_next_frame_is_recorded() {
    let mut trace = Trace::tracked();
    trace
        .sketch(1, 0, "frame")
        .recorded(0, 10)
        .derived(20, 100, 60);
    trace
        .sketch(2, 0, "frame")
        .recorded(10, 20)
        .derived(100, 130, 20);
    for (start, end) in [(20, 50), (70, 100), (100, 110), (120, 130)] {
        trace.sketch_work(start, end);
    }
    let summary = Summary::new(&trace, Grouping::default().skip_warmup(1));
    assert_eq!(nanos(summary.gpu_busy()), 20);
    assert_eq!(nanos(summary.gpu_idle()), 10 + 20 + 10);
}

#[test]
fn work_that_a_queue_scope_shares_is_in_one_self_time() {
    let mut trace = Trace::tracked();
    trace.sketch(1, 0, "job").derived(0, 120, 120).shared = 50;
    trace.sketch(2, 1, "queue").derived(0, 100, 100).shared = 50;
    trace.sketch(3, 2, "inside").ran(0, 30);
    trace.sketch(4, 0, "elsewhere").ran(30, 80);
    trace.sketch_work(80, 120);
    let summary = trace.summary();
    let self_times = summary.rows().map(|row| nanos(row.self_time()));
    assert_eq!(Vec::from_iter(self_times), [20, 20, 30, 50]);
    assert_eq!(nanos(summary.gpu_busy()), 120);
    let roots = summary.rows().filter(|row| row.depth() == 0);
    let shares = Vec::from_iter(roots.filter_map(|row| row.share()));
    assert_eq!(shares, [70.0 / 120.0, 50.0 / 120.0]);
    assert!(summary.to_string().contains("job > queue includes 50 ns"));
    #[cfg(feature = "report")]
    {
        let mut folded = Vec::new();
        summary.max_depth(1).write_folded(&mut folded).unwrap();
        assert_eq!(folded, b"job 70\nelsewhere 50\n");
    }
}

#[test]
fn by_name_the_commands_of_a_recursion_count_once() {
    let mut trace = Trace::tracked();
    trace.sketch(1, 0, "node").ran(0, 100).commands = draws(7);
    trace.sketch(2, 1, "leaf").ran(0, 50).commands = draws(4);
    trace.sketch(3, 2, "node").ran(0, 40).commands = draws(3);
    trace.sketch(4, 0, "leaf").commands = draws(1);
    let summary = Summary::new(&trace, Grouping::default().by_name(true));
    let commands = |name| summary.get(&[name]).unwrap().commands();
    assert_eq!([commands("node"), commands("leaf")], [draws(7), draws(5)]);
}

#[test]
fn only_a_row_of_nothing_but_copies_has_a_throughput_of_its_own() {
    let rate = |change: fn(&mut Record)| {
        let mut trace = frames(2);
        change(&mut trace.records[2]);
        let summary = trace.summary();
        summary.get(&["frame", "upload"])?.bytes_per_second()
    };
    assert_eq!(rate(|_| {}), Some(8e9));
    assert_eq!(rate(|upload| upload.bytes = Some(500)), Some(1e6));
    assert_eq!(rate(|upload| upload.commands = draws(1)), None);
}

#[test]
fn what_may_lack_work_is_a_lower_bound() {
    let bounds = |change: fn(&mut Trace)| {
        let mut trace = frames(2);
        change(&mut trace);
        let summary = trace.summary();
        let frame = summary.get(&["frame"]).unwrap().is_lower_bound();
        assert_eq!(summary.to_string().contains("≥10.0 ms"), frame);
        assert!(!summary.get(&["frame", "draw"]).unwrap().is_lower_bound());
        (frame, summary.gpu_busy_is_lower_bound())
    };
    assert_eq!(bounds(|_| {}), (false, false));
    assert_eq!(bounds(|t| t.is_tracked = false), (true, true));
    assert_eq!(bounds(|t| t.records[0].is_partial = true), (true, false));
    assert_eq!(bounds(|t| t.add_loss(Loss::UntimedWork, 1)), (false, true));
    let too_deep = |t: &mut Trace| t.sketch(99, 2, "").timing = Timing::BelowTimerDepth;
    assert_eq!(bounds(too_deep), (false, false));
    let shared = |t: &mut Trace| t.sketch(99, 2, "").timing = Timing::SimultaneousUse;
    assert_eq!(bounds(shared), (false, false));
    assert_eq!(bounds(|t| t.add_loss(Loss::TooDeep, 1)), (false, false));
    let stale = |t: &mut Trace| t.sketch(99, 0, "").timing = Timing::Stale;
    assert_eq!(bounds(stale), (false, true));
}

#[test]
fn a_join_with_untracked_work_is_not_whole_and_counts_nothing_twice() {
    let mut plain = Trace::default();
    plain.sketch(99, 0, "plain").ran(20_000_000, 21_000_000);
    let parts = [frames(1), plain, Trace::default(), Trace::tracked()];
    for first in 0..parts.len() {
        let in_turn = parts.iter().cycle().skip(first).take(parts.len());
        let summary = in_turn.cloned().collect::<Trace>().summary();
        assert!(summary.gpu_busy_is_lower_bound());
        assert_eq!(nanos(summary.gpu_busy()), 7_250_000);
    }
    assert!(Trace::from_iter([frames(1), Trace::default()]).is_tracked);
}

#[test]
fn annotated_siblings_stay_in_the_order_of_recording() {
    let mut trace = frames(1);
    trace.records.retain(|r| r.origin == Origin::Annotation);
    assert_eq!(names(&trace.summary()), ["frame", "draw", "upload"]);
}

#[test]
fn a_wait_within_a_wait_counts_once_on_the_thread_that_submitted() {
    let mut trace = Trace::tracked();
    let span = |start, end| Interval { start, end };
    trace.add_host_event(HostKind::Wait, "Profiler::flush", 1, span(0, 80));
    trace.add_host_event(HostKind::Wait, "vkWaitSemaphores", 1, span(10, 70));
    trace.add_host_event(HostKind::Submit, "vkQueueSubmit", 1, span(80, 100));
    trace.sketch(1, 0, "music").recorded(5, 100).timing = Timing::NothingTimed;
    trace.sketch_work(100, 200).is_outside = true;
    let expected = ["80 ns 40.0% waiting for the GPU", "20 ns 10.0% submitting"];
    assert_eq!(idle_causes(&trace.summary()), expected);
}

#[test]
fn the_work_of_a_scope_that_has_no_time_gets_a_line() {
    let mut trace = Trace::tracked();
    trace.sketch_work(0, 927);
    let line = "In scopes that are unfinished or have no time: 927 ns, 100.0% of GPU busy";
    assert!(trace.summary().to_string().ends_with(line));
    assert!(trace.summary().warnings().eq([line]));
    trace.sketch(1, 0, "draw").ran(1000, 100_000);
    assert_eq!(trace.summary().warnings().count(), 0);
}

#[test]
fn rows_that_are_skipped_or_hidden_still_hold_their_work() {
    for skipped in 0..4 {
        let summary = Summary::new(&frames(3), Grouping::default().skip_warmup(skipped));
        assert!(!summary.gpu_busy_is_lower_bound());
        let text = summary.flat().filter("draw").to_string();
        assert!(!text.contains("unfinished"), "{text}");
    }
}

#[test]
fn busy_time_covers_a_scope_whose_work_an_earlier_batch_took() {
    let mut earlier = Trace::tracked();
    earlier.sketch_work(0, 300);
    let mut later = Trace::tracked();
    later.sketch(1, 0, "frame").derived(0, 1000, 550);
    later.sketch(2, 1, "scene").derived(0, 600, 500);
    later.sketch_work(400, 600);
    later.sketch_work(950, 1000);
    let summary = later.summary();
    assert_eq!(summary.get(&["frame"]).unwrap().share(), Some(1.0));
    assert!(summary.gpu_busy_is_lower_bound());
    assert!(summary.to_string().contains("GPU busy includes 300 ns"));

    let whole = Trace::from_iter([earlier, later]).summary();
    assert_eq!(nanos(whole.gpu_busy()), 550);
    assert_eq!(whole.warnings().count(), 0);
}
