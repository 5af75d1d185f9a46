//! Traces of `GPU_SCOPE=all`, in which most rows are roots.

use super::{Diff, DiffOptions, Verdict};
use crate::{
    Trace,
    trace::{Mark, MarkKind, Origin, Text},
};

const FRAME: u64 = 10_000_000;

/// Frames that each end in a mark, and hold so many adopted roots of one length.
fn frames(count: u64, calls: impl Fn(u64) -> u64) -> Trace {
    let mut trace = Trace::tracked();
    for frame in 0..count {
        for call in 0..calls(frame) {
            let start = frame * FRAME + call * 100_000;
            adopt(&mut trace, "library", start, 90_000, Origin::Label);
        }
        trace.marks.push(Mark {
            kind: MarkKind::Frame,
            name: Text::default(),
            thread: 0,
            at: (frame + 1) * FRAME - 1,
        });
    }
    trace
}

fn adopt(trace: &mut Trace, name: &str, start: u64, nanos: u64, origin: Origin) {
    let id = trace.len() as u64 + 1;
    trace.sketch(id, 0, name).ran(start, start + nanos).origin = origin;
}

fn compare(base: &Trace, new: &Trace) -> Diff {
    Diff::new(base, new, DiffOptions::default()).unwrap()
}

fn verdict(base: &Trace, new: &Trace) -> Verdict {
    compare(base, new).changes().next().unwrap().verdict()
}

#[test]
fn more_calls_of_a_root_in_a_frame_are_a_regression() {
    let [base, new] = [1, 10].map(|calls| frames(30, |_| calls));
    let table = compare(&base, &new).to_string();
    assert!(table.contains("SLOWER (1 to 10 calls)"), "{table}");
    assert!(table.contains("total in one frame"), "{table}");
    assert_eq!(verdict(&new, &base), Verdict::Faster);

    let [base, new] = [base, new].map(|trace| vec![trace; 3]);
    let diff = Diff::of_runs(&base, &new, DiffOptions::default()).unwrap();
    assert_eq!(diff.regressions().count(), 1);
}

#[test]
fn a_longer_run_is_no_change() {
    for calls in [1, 4] {
        let [base, new] = [30, 300].map(|count| frames(count, |_| calls));
        assert_eq!(verdict(&base, &new), Verdict::Unchanged);
    }
}

#[test]
fn calls_that_slip_into_the_next_frame_are_no_change() {
    for calls in [1, 4] {
        let in_bursts = frames(30, |frame| (1 - frame % 2) * 2 * calls);
        let steady = frames(30, |_| calls);
        assert_eq!(verdict(&steady, &in_bursts), Verdict::Unchanged);
    }
}

#[test]
fn more_repetitions_of_a_root_that_does_not_follow_the_frames_are_no_change() {
    let loading = |calls| frames(30, |frame| if frame < 8 { calls } else { 0 });
    assert_eq!(verdict(&loading(5), &loading(50)), Verdict::Unchanged);
    let mut unmarked = frames(30, |_| 10);
    unmarked.marks.clear();
    assert_eq!(verdict(&frames(30, |_| 1), &unmarked), Verdict::Unchanged);
}

#[test]
fn housekeeping_comes_last_and_is_no_common_shift() {
    let [base, new] = [1, 2].map(|factor| {
        let mut trace = Trace::tracked();
        for frame in 0..30 {
            for nth in 0..6 {
                let start = frame * FRAME + nth * 500_000;
                let origin = match nth {
                    5 => Origin::Label,
                    _ => Origin::Housekeeping,
                };
                adopt(&mut trace, &nth.to_string(), start, factor * 30_000, origin);
            }
        }
        trace
    });
    let diff = compare(&base, &new);
    let names = Vec::from_iter(diff.regressions().map(|change| change.name()));
    assert_eq!(names, ["5", "0", "1", "2", "3", "4"]);
    assert_eq!(diff.warnings().count(), 0, "{diff}");
}

#[test]
fn adopted_scopes_on_one_side_only_are_pointed_out() {
    let all = frames(30, |_| 1);
    let mut timers = all.clone();
    for record in &mut timers.records {
        record.origin = Origin::Annotation;
    }
    for (base, new, side) in [(&timers, &all, "new"), (&all, &timers, "base")] {
        let start = format!("only the {side} side has adopted scopes (GPU_SCOPE=all)");
        assert!(compare(base, new).warnings().any(|w| w.starts_with(&start)));
    }
}
