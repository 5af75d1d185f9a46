//! One pending scope from a log, and what its result is.

use std::sync::Arc;

use super::{
    busy::Busy,
    inbox::{Mailbox, Opening, Plan},
    rolling::Path,
};
use crate::{
    Timing,
    trace::{Interval, Invocations},
};

/// A pending scope. The id tells whether the index still means it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Handle {
    pub index: u32,
    pub id: u64,
}

/// What became of a scope's own commands.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Outcome {
    pub gpu: Option<Interval>,
    /// Takes the place of the reason in its plan.
    pub failure: Option<Timing>,
    pub queue: u32,
    pub seen_done: u64,
}

impl Outcome {
    pub fn failed(reason: Timing) -> Self {
        Self {
            failure: Some(reason),
            ..Self::default()
        }
    }

    /// For a scope with nothing to derive a time from.
    #[inline]
    pub fn verdict(&self, plan: Plan) -> Verdict {
        let timing = match (plan, self.gpu) {
            (Plan::Measure { .. }, Some(gpu)) => {
                return Verdict {
                    timing: Timing::Measured,
                    time: Some((gpu, gpu.len())),
                };
            }
            (Plan::Measure { .. }, None) => self.failure.unwrap_or(Timing::Unreadable),
            // No time was asked for, so none was lost.
            (Plan::Untimed(reason @ (Timing::LabelsOnly | Timing::BelowTimerDepth)), _) => reason,
            (Plan::Derive(reason) | Plan::Untimed(reason), _) => self.failure.unwrap_or(reason),
        };
        Verdict::none(timing)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Verdict {
    pub timing: Timing,
    /// Its span, and how much of that was busy.
    pub time: Option<(Interval, u64)>,
}

impl Verdict {
    #[inline]
    pub fn none(timing: Timing) -> Self {
        Self { timing, time: None }
    }
}

#[derive(Debug)]
pub(crate) struct Node {
    pub opening: Opening,
    pub name: String,
    pub thread: u32,
    pub thread_name: Arc<str>,
    pub path: Path,
    pub outcome: Outcome,
    pub invocations: Option<Invocations>,
    pub awaits_run: bool,
    /// The nearest ancestor that derives its time.
    pub heir: Option<Handle>,
    /// The scopes and stretches that have this one as their heir, and have not finished.
    pub awaited: u32,
    pub busy: Busy,
    pub incomplete: bool,
}

impl Node {
    pub fn blank(opening: &Opening, mailbox: &Mailbox) -> Self {
        Self {
            opening: opening.clone(),
            // Room for most names, so that a node seldom grows when it is used again.
            name: String::with_capacity(40),
            thread: mailbox.thread,
            thread_name: mailbox.thread_name.clone(),
            path: Path::default(),
            outcome: Outcome::default(),
            invocations: None,
            awaits_run: false,
            heir: None,
            awaited: 0,
            busy: Busy::default(),
            incomplete: false,
        }
    }

    pub fn is_ready(&self) -> bool {
        self.opening.end.is_some() && !self.awaits_run && self.awaited == 0
    }

    pub fn verdict(&mut self) -> Verdict {
        let derives = matches!(self.opening.plan, Plan::Derive(_));
        match derives.then(|| self.busy.total()).flatten() {
            Some(_) if self.incomplete => Verdict::none(Timing::Incomplete),
            Some(total) => Verdict {
                timing: Timing::Derived,
                time: Some(total),
            },
            None => self.outcome.verdict(self.opening.plan),
        }
    }

    /// Takes in a scope inside it. The caller adds the `busy` of one that is derived.
    #[inline]
    pub fn inherit(&mut self, timing: Timing, outcome: &Outcome, covered: bool) {
        self.outcome.seen_done = self.outcome.seen_done.max(outcome.seen_done);
        if timing.has_time() {
            self.outcome.queue = outcome.queue;
            outcome.gpu.inspect(|&gpu| self.busy.add(gpu));
        } else if !covered && timing != Timing::NothingTimed {
            // Work that ran untimed is missing from the sum. Work that never ran is not, nor is
            // work that this device can never time.
            self.incomplete |= !matches!(timing, Timing::NotSubmitted | Timing::Unsupported);
            self.outcome.failure.get_or_insert(timing);
        }
    }
}
