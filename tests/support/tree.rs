//! A trace as indented text, for comparing.

use std::collections::{HashMap, HashSet};

use gpu_scope::{
    Trace,
    trace::{Origin, TracedScope},
};

/// A line for each scope, indented two spaces a level, with siblings in the order of recording.
pub fn names(trace: &Trace) -> String {
    outline(trace, |scope| scope.name().into())
}

/// As [`names`], with lines of the form `name: timing`.
pub fn timings(trace: &Trace) -> String {
    outline(trace, |scope| {
        format!("{}: {}", scope.name(), scope.timing())
    })
}

/// As [`names`], with any text for each scope. A scope whose parent is missing is marked.
pub fn outline(trace: &Trace, line: impl Fn(&TracedScope<'_>) -> String) -> String {
    let mut scopes: Vec<_> = trace.scopes().collect();
    scopes.sort_by_key(|scope| {
        std::cmp::Reverse((scope.cpu_span().map(|span| span.start), scope.id()))
    });
    outline_of(scopes, line)
}

/// As [`names`], with siblings in the order of execution, and without wgpu's housekeeping.
pub fn executed(trace: &Trace) -> String {
    let is_shown = |scope: &TracedScope<'_>| scope.origin() != Origin::Housekeeping;
    let mut scopes: Vec<_> = trace.scopes().filter(is_shown).collect();
    scopes.sort_by_key(|scope| {
        std::cmp::Reverse((scope.gpu_span().map(|span| span.start), scope.id()))
    });
    outline_of(scopes, |scope| scope.name().into())
}

/// Later siblings come first in `scopes`.
fn outline_of(scopes: Vec<TracedScope<'_>>, line: impl Fn(&TracedScope<'_>) -> String) -> String {
    let ids: HashSet<u64> = scopes.iter().map(|scope| scope.id()).collect();
    let mut children: HashMap<Option<u64>, Vec<_>> = HashMap::new();
    for scope in scopes {
        children
            .entry(scope.parent().filter(|id| ids.contains(id)))
            .or_default()
            .push(scope);
    }
    let mut below = |parent, depth: usize| {
        children
            .remove(&parent)
            .into_iter()
            .flatten()
            .map(move |scope| (scope, depth))
    };
    let (mut stack, mut text): (Vec<_>, _) = (below(None, 0).collect(), String::new());
    while let Some((scope, depth)) = stack.pop() {
        let orphan = if depth == 0 && scope.parent().is_some() {
            " (orphan)"
        } else {
            ""
        };
        text += &format!("{}{}{orphan}\n", "  ".repeat(depth), line(&scope));
        stack.extend(below(Some(scope.id()), depth + 1));
    }
    text
}

/// The one scope with this name.
#[track_caller]
pub fn scope<'a>(trace: &'a Trace, name: &str) -> TracedScope<'a> {
    let found: Vec<_> = trace
        .scopes()
        .filter(|scope| scope.name() == name)
        .collect();
    assert_eq!(
        found.len(),
        1,
        "scopes named {name:?} in:\n{}",
        names(trace)
    );
    found[0]
}

/// Lines joined as the functions above join them.
pub fn lines(lines: &[&str]) -> String {
    lines.iter().map(|line| format!("{line}\n")).collect()
}
