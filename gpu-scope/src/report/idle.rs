//! Charges each moment in which the GPU was idle to what the CPU was in.
//!
//! That is the innermost scope or call on the thread that recorded the GPU's next work, since the GPU
//! was waiting for that thread. If the thread was in nothing, or had handed its scope to another
//! thread, it is whatever was entered last on any thread. For work that no scope recorded, the thread
//! that submitted last stands in.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::{calls, paths::Paths, time_set::TimeSet};
use crate::{
    Trace,
    trace::{HostKind, Interval},
};

/// With neither a call nor a row, nothing is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Cause {
    pub call: Option<HostKind>,
    /// The scope, or the one around the call.
    pub row: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Charge {
    pub cause: Cause,
    pub nanos: u64,
}

/// Largest first. The GPU was busy for `unplaced` of the `unsure` gaps, so each is charged in proportion.
pub(super) fn charge(
    trace: &Trace,
    paths: &Paths<'_>,
    sure: &TimeSet,
    unsure: &TimeSet,
    unplaced: u64,
) -> Vec<Charge> {
    let activities = Activities::new(trace, paths);
    let mut totals = activities.during(sure);
    let mut unshared = unsure.total();
    let mut idle = unshared - unplaced;
    for (cause, nanos) in activities.during(unsure) {
        let part = (u128::from(idle) * u128::from(nanos) / u128::from(unshared)) as u64;
        *totals.entry(cause).or_default() += part;
        unshared -= nanos;
        idle -= part;
    }
    let charges = totals.into_iter().filter(|&(_, nanos)| nanos > 0);
    let mut charges: Vec<_> = charges
        .map(|(cause, nanos)| Charge { cause, nanos })
        .collect();
    charges.shrink_to_fit();
    charges.sort_unstable_by_key(|charge| (Reverse(charge.nanos), charge.cause));
    charges
}

/// A record's position, or the number of records plus a host event's position.
type Activity = u32;

/// All that threads were in.
struct Activities<'a> {
    trace: &'a Trace,
    paths: &'a Paths<'a>,
    /// By start, outer before inner.
    sorted: Vec<Activity>,
    /// When each piece of work started on the GPU, and the thread that recorded it. Sorted.
    recorders: Vec<(u64, u32)>,
}

impl<'a> Activities<'a> {
    fn new(trace: &'a Trace, paths: &'a Paths<'a>) -> Self {
        let mut sorted = Vec::new();
        let mut recorders = Vec::new();
        for at in paths.forest.parents_first().filter(|&at| paths.kept[at]) {
            let record = &trace.records[at];
            if record.cpu.is_some() && !calls::is_whole_session(trace.text(record.name)) {
                sorted.push(at as Activity);
                recorders.extend(record.gpu.map(|span| (span.start, record.thread)));
            }
        }
        sorted.extend((trace.len() as Activity..).take(trace.host_events.len()));
        recorders.sort();
        recorders.extend(submitters(trace));
        // Stable, so that a scope's own thread comes first.
        recorders.sort_by_key(|&(start, _)| start);
        let mut activities = Self {
            trace,
            paths,
            sorted: Vec::new(),
            recorders,
        };
        sorted.sort_by_key(|&activity| {
            let span = activities.span(activity);
            (span.start, Reverse(span.end))
        });
        activities.sorted = sorted;
        activities
    }

    fn during(&self, gaps: &TimeSet) -> FxHashMap<Cause, u64> {
        let mut totals = FxHashMap::default();
        let mut upcoming = self.sorted.iter().copied().peekable();
        let mut open = OpenActivities::default();
        for gap in gaps.iter() {
            let next_work = self.recorders.partition_point(|work| work.0 < gap.end);
            let recorder = self.recorders.get(next_work).map(|work| work.1);
            let mut now = gap.start;
            while now < gap.end {
                while let Some(activity) = upcoming.next_if(|&a| self.span(a).start <= now) {
                    open.enter(
                        activity,
                        self.thread(activity),
                        self.span(activity).end,
                        now,
                    );
                }
                let latest = innermost(&mut open.anywhere, now);
                let own = recorder.and_then(|thread| open.innermost_on(thread, now));
                let cause = match self.choose(own, latest) {
                    Some(activity) => self.cause(activity, &open, now),
                    None => Cause::default(),
                };
                let ends = [own, latest]
                    .into_iter()
                    .flatten()
                    .map(|a| self.span(a).end);
                let next_start = upcoming.peek().map(|&activity| self.span(activity).start);
                let until = ends.chain(next_start).fold(gap.end, u64::min);
                *totals.entry(cause).or_default() += until - now;
                now = until;
            }
        }
        totals
    }

    fn choose(&self, own: Option<Activity>, latest: Option<Activity>) -> Option<Activity> {
        if let (Some(own), Some(latest)) = (own, latest)
            && own != latest
        {
            let is_handed_over = self.is_scope(latest) && {
                let mut above = self.paths.forest.ancestors(latest as usize);
                above.any(|at| at == own as usize)
            };
            return Some(if is_handed_over { latest } else { own });
        }
        latest
    }

    fn cause(&self, activity: Activity, open: &OpenActivities, now: u64) -> Cause {
        if self.is_scope(activity) {
            let name = self.trace.records[activity as usize].name;
            return Cause {
                call: calls::kind_of(self.trace.text(name)),
                row: Some(self.paths.path_of(activity as usize)),
            };
        }
        let event = &self.trace.host_events[activity as usize - self.trace.len()];
        let mut around = open.by_thread[&event.thread].iter().rev();
        let scope = around.find(|open| open.end > now && self.is_scope(open.activity));
        Cause {
            call: Some(event.kind),
            row: scope.map(|scope| self.paths.path_of(scope.activity as usize)),
        }
    }

    fn is_scope(&self, activity: Activity) -> bool {
        (activity as usize) < self.trace.len()
    }

    fn span(&self, activity: Activity) -> Interval {
        match (activity as usize).checked_sub(self.trace.len()) {
            Some(event) => self.trace.host_events[event].span,
            None => self.trace.records[activity as usize]
                .cpu
                .unwrap_or_default(),
        }
    }

    fn thread(&self, activity: Activity) -> u32 {
        match (activity as usize).checked_sub(self.trace.len()) {
            Some(event) => self.trace.host_events[event].thread,
            None => self.trace.records[activity as usize].thread,
        }
    }
}

/// When each piece of loose or adopted work started, and the thread that had submitted last.
fn submitters(trace: &Trace) -> impl Iterator<Item = (u64, u32)> {
    let events = trace.host_events.iter();
    let submissions = events.filter(|event| event.kind == HostKind::Submit);
    let mut submissions = Vec::from_iter(submissions.map(|event| (event.span.start, event.thread)));
    submissions.sort_unstable();
    let adopted = trace.records.iter().filter(|record| record.is_adopted());
    let loose = trace.loose_work.iter().map(|work| work.span);
    let spans = adopted.filter_map(|record| record.gpu).chain(loose);
    spans.filter_map(move |span| {
        let begun = submissions.partition_point(|&(start, _)| start <= span.start);
        Some((span.start, submissions[..begun].last()?.1))
    })
}

#[derive(Clone, Copy)]
struct Entered {
    activity: Activity,
    end: u64,
}

/// Stacks, in the order of entering. An activity that has ended leaves only once it is on top.
#[derive(Default)]
struct OpenActivities {
    by_thread: FxHashMap<u32, Vec<Entered>>,
    anywhere: Vec<Entered>,
}

impl OpenActivities {
    fn enter(&mut self, activity: Activity, thread: u32, end: u64, now: u64) {
        if end <= now {
            return;
        }
        let own = self.by_thread.entry(thread).or_default();
        for stack in [own, &mut self.anywhere] {
            innermost(stack, now);
            stack.push(Entered { activity, end });
        }
    }

    fn innermost_on(&mut self, thread: u32, now: u64) -> Option<Activity> {
        innermost(self.by_thread.get_mut(&thread)?, now)
    }
}

/// Drops what has ended from the top of the stack.
fn innermost(stack: &mut Vec<Entered>, now: u64) -> Option<Activity> {
    while stack.pop_if(|top| top.end <= now).is_some() {}
    stack.last().map(|top| top.activity)
}
