//! A trace as its scopes' paths, for trees whose siblings have no order of recording.

use std::{collections::HashMap, ops::Range, time::Duration};

use gpu_scope::{Trace, trace::TracedScope};
use support::tree;

fn path(trace: &Trace, scope: TracedScope<'_>) -> String {
    let by_id: HashMap<_, _> = trace.scopes().map(|it| (it.id(), it)).collect();
    let ancestry = std::iter::successors(Some(scope), |it| Some(by_id[&it.parent()?]));
    let mut names: Vec<_> = ancestry.map(|it| it.name()).collect();
    names.reverse();
    names.join("/")
}

/// Lines such as `frame/scene: measured 2`, in any order. The number is that of the scope's
/// barriers, and so of the calls to `Gpu::work_on` in it.
#[track_caller]
pub fn assert_paths(trace: &Trace, expected: &[&str]) {
    let line = |scope: TracedScope<'_>| {
        let barriers = scope.commands().unwrap_or_default().barriers;
        format!("{}: {} {barriers}", path(trace, scope), scope.timing())
    };
    let mut found: Vec<_> = trace.scopes().map(line).collect();
    let mut expected = expected.to_vec();
    found.sort();
    expected.sort();
    assert_eq!(found, expected);
}

/// As [`assert_paths`], for a trace that lacks nothing and counts all of its work once.
#[track_caller]
pub fn assert_whole(trace: &Trace, expected: &[&str]) {
    assert_paths(trace, expected);
    assert_adds_up(trace);
}

#[track_caller]
pub fn assert_adds_up(trace: &Trace) {
    assert_eq!(trace.losses().collect::<Vec<_>>(), []);
    let summary = trace.summary();
    let is_partial = summary.rows().any(|row| row.is_lower_bound());
    assert!(
        !is_partial && !summary.gpu_busy_is_lower_bound(),
        "{summary}"
    );
    let inside: Duration = summary.rows().filter_map(|row| row.self_time()).sum();
    let outside = summary.gpu_outside_scopes().unwrap_or_default();
    assert_eq!(Some(inside + outside), summary.gpu_busy(), "{summary}");
}

#[track_caller]
pub fn span(trace: &Trace, name: &str) -> Range<Duration> {
    tree::scope(trace, name).gpu_span().unwrap()
}

#[track_caller]
pub fn time(trace: &Trace, name: &str) -> Duration {
    tree::scope(trace, name).gpu_time().unwrap()
}

/// The spans of all scopes with this name, which must each have a time of their own, in order.
#[track_caller]
pub fn runs(trace: &Trace, name: &str) -> Vec<Range<Duration>> {
    let named = trace.scopes().filter(|scope| scope.name() == name);
    let mut spans: Vec<_> = named.map(|scope| scope.gpu_span().unwrap()).collect();
    spans.sort_by_key(|span| span.start);
    let are_apart = |pair: &[Range<Duration>]| pair[0].end <= pair[1].start && pair[0] != pair[1];
    assert!(spans.windows(2).all(are_apart), "{name} ran at {spans:?}");
    spans
}
