//! What a tracker tells of one submission: the steps of its command buffers, in the order of execution.

use std::sync::{Arc, OnceLock};

use super::{Opening, Owner, Steps, Thread};
use crate::{
    Timing,
    gpu::Execution,
    id::{RunId, ScopeId},
    trace::Invocations,
};

/// One of ash's command buffers in a submission, or all of wgpu's.
#[derive(Default)]
pub(crate) struct Recording {
    pub runs: Vec<RunId>,
    /// When it began. Grouping scopes that have opened and closed since are part of it.
    pub start: Option<u64>,
    pub is_secondary: bool,
    /// For a recording that can run again. The collector fills it at the first execution.
    pub template: Option<Arc<OnceLock<Template>>>,
}

/// The scopes of a recording, parents first. Each later execution gets copies.
pub(crate) type Template = Vec<TemplateScope>;

pub(crate) struct TemplateScope {
    pub opening: Opening,
    pub derives_into: Option<ScopeId>,
    pub formatted_name: String,
    /// Why it has no time, whatever becomes of its commands.
    pub failure: Option<Timing>,
}

/// All that is known as the work is submitted.
pub(crate) struct Submission {
    pub steps: Steps,
    pub recordings: Vec<Recording>,
    pub thread: Arc<Thread>,
    /// The innermost grouping scope on that thread, or else the innermost scope on the queue.
    pub submitter: Option<Owner>,
    pub queue_scopes: Vec<Owner>,
    /// Scopes with no parent get the owner as theirs.
    pub adopts_roots: bool,
    /// That thread has no grouping scope open, so any submitter is another thread's scope on the queue.
    pub is_submitter_elsewhere: bool,
    /// Why its loose work gets no timestamps.
    pub untimed: Option<Timing>,
    /// The queue's work before it ran with timers off.
    pub follows_untimed_work: bool,
    pub execution: Execution,
}

/// A submission whose fate is known.
pub(crate) struct Executed {
    pub submission: Submission,
    /// The timestamp for each step, or why none of the work has any.
    pub ticks: Result<Vec<Result<u64, Timing>>, Timing>,
    /// By slot.
    pub statistics: Vec<(u32, Invocations)>,
    /// When the CPU learned that it had completed.
    pub seen: u64,
}

impl Submission {
    pub fn time(&self) -> u64 {
        self.execution.submitted.unwrap_or(0)
    }
}
