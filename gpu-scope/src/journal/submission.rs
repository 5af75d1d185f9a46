//! What a tracker tells of one submission: the steps of its command buffers, in the order of execution.

use std::sync::{Arc, OnceLock};

use super::{Opening, PathKey, Thread};
use crate::{
    Color, Timing,
    gpu::Execution,
    id::{ProfilerId, RunId, ScopeId},
    trace::{CommandCounts, Invocations},
};

/// A point among a queue's commands.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    /// The commands since the step before.
    pub before: CommandCounts,
    /// Some of those take GPU time, or there may have been others that the tracker does not know.
    pub follows_work: bool,
    /// The slot of the timestamp at this point, or why there is none.
    pub slot: Result<u32, Timing>,
    pub event: Event,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Event {
    /// Nothing but the step's commands and its timestamp.
    Tick,
    /// One end of the measured scope that has this slot. A label of other code may have changed its colour.
    Edge(Option<Color>),
    /// The start of a scope with no timestamps of its own.
    Enter(ScopeId),
    Leave(ScopeId),
    /// The start of a label that is not ours. One that is not adopted only pairs up with its end.
    Begin(LabelKind, Option<Adoption>),
    End(LabelKind),
    /// Loose work belongs to this scope from here on.
    Owner(Option<Owner>),
    /// The start of the recording with this index.
    Play(u32),
    /// The end of the innermost recording.
    Stop,
    /// The end of a batch. The queue may wait for any time after it. The step's `slot` says why the
    /// batch lacks a timestamp that it needs.
    Pause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LabelKind {
    InCommands,
    OnQueue,
    /// Stands in for a label around work that has none.
    Unlabelled,
    /// Around a command buffer that wgpu adds by itself.
    Housekeeping,
}

/// The name and the colour of a scope that the tracker makes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Adoption {
    /// Where the name lies among those of its script or its submission.
    pub name: (u32, u32),
    pub color: Color,
}

/// A grouping scope, as the one to which loose work belongs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Owner {
    pub id: ScopeId,
    pub profiler: ProfilerId,
    pub path: Option<PathKey>,
    pub child_depth: u32,
    pub start: u64,
}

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
    pub steps: Vec<Step>,
    pub names: String,
    pub recordings: Vec<Recording>,
    pub thread: Arc<Thread>,
    /// The innermost grouping scope on that thread, or else the innermost scope on the queue.
    pub submitter: Option<Owner>,
    pub queue_scopes: Vec<Owner>,
    /// Scopes with no parent get the owner as theirs.
    pub adopts_roots: bool,
    /// The submitter is a scope on the queue that another thread has open.
    pub is_submitter_elsewhere: bool,
    /// Why its loose work gets no timestamps.
    pub untimed: Option<Timing>,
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
    pub fn name(&self, adoption: Adoption) -> &str {
        let (start, end) = adoption.name;
        &self.names[start as usize..end as usize]
    }

    pub fn time(&self) -> u64 {
        self.execution.submitted.unwrap_or(0)
    }
}
