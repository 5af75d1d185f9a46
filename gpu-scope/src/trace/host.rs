//! Calls in which a thread deals with the GPU. They have a duration, but are not scopes: they have
//! no place in the tree, and no row in a summary.

use super::{Interval, Text, Trace};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum HostKind {
    /// The thread is blocked until the GPU has done some work.
    Wait,
    /// The driver creates a pipeline, which includes compiling its shaders.
    Pipeline,
    Submit,
}

impl HostKind {
    #[allow(dead_code, reason = "only the reader, an optional feature, needs it")]
    pub const ALL: [Self; 3] = [Self::Wait, Self::Pipeline, Self::Submit];

    /// The word that stands for this in a trace file.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Wait => "wait",
            Self::Pipeline => "pipeline",
            Self::Submit => "submit",
        }
    }

    pub const fn description(self) -> &'static str {
        match self {
            Self::Wait => "waiting for the GPU",
            Self::Pipeline => "creating pipelines",
            Self::Submit => "submitting",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct HostEvent {
    pub kind: HostKind,
    /// The call, such as `vkWaitForFences`.
    pub name: Text,
    pub thread: u32,
    pub span: Interval,
}

impl Trace {
    pub(crate) fn add_host_event(
        &mut self,
        kind: HostKind,
        name: &str,
        thread: u32,
        span: Interval,
    ) {
        let name = self.add_text(name);
        self.host_events.push(HostEvent {
            kind,
            name,
            thread,
            span,
        });
    }
}
