//! Programs as data. A program stays valid when any of its steps is taken out.

use std::{fmt, ops::RangeInclusive};

use support::gpu::Tier;

/// Steps are numbered in the order in which they begin. A scope is named by its number.
pub type Id = u32;

/// No program has this many steps.
pub const MAX_STEPS: u32 = 256;

pub const AGAIN: &str = "again";

/// Of the debug group that this step opens.
pub fn label_name(id: Id) -> String {
    format!("label {id}")
}

/// On ash, of the primary that this step records.
pub fn is_one_time(id: Id) -> bool {
    id.is_multiple_of(3)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Wgpu(Tier),
    Ash { host_reset: bool },
}

impl Target {
    pub fn is_ash(self) -> bool {
        matches!(self, Self::Ash { .. })
    }

    pub fn is_tracked(self) -> bool {
        self.is_ash() || self == Self::Wgpu(Tier::Hooked)
    }
}

#[derive(Clone, PartialEq)]
pub struct Step {
    pub id: Id,
    pub op: Op,
    pub body: Vec<Step>,
}

impl Step {
    /// Its own number, and those of all the steps inside it.
    pub fn ids(&self) -> RangeInclusive<Id> {
        self.id..=self.body.last().map_or(self.id, |last| *last.ids().end())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    Scope(Form),
    /// Lends the recorder to a thread, and waits for it.
    Thread {
        has_parent: bool,
    },
    /// Runs the body's steps at once, each on a thread of its own.
    Fork {
        has_parent: bool,
    },
    /// Runs the body on a new encoder or primary.
    Record(Fate),
    /// Goes back to the encoder that was in use when this one was made, or forth again.
    Switch,
    /// Ends the encoder, and puts a new one with this fate in its place.
    Replace(Fate),
    /// Records a secondary, and executes it.
    Secondary,
    Pass(Pass),
    /// Goes on in the kept pass, or begins one. It stays open across `Holding` and `Keeper` scopes.
    Kept(Pass),
    /// Begins all the body's passes, each on an encoder of its own, before it fills any.
    Crowd,
    /// Its result depends on all the work that ran before it.
    Work,
    /// Makes the encoder invalid.
    Fail,
    /// Opens a debug group, which lasts at most as long as its encoder or pass.
    Push,
    /// Closes a debug group, if the encoder or pass has one.
    Pop,
    /// Ends the pass's query, or begins one if it has none.
    Query(Query),
    /// Submits all that is finished, youngest first.
    Submit,
    Collect,
    Stats,
}

/// How a scope is written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Parameter,
    On,
    Statement,
    Guard,
    GroupFunction,
    GroupStatement,
    /// A function whose own body begins the compute passes.
    Beginning,
    /// A function with the kept pass in a parameter.
    Holding,
    /// A method with the kept pass in a field.
    Keeper,
    /// A function whose own body replaces the encoder.
    Replacing,
    /// A method that has another of its `impl` replace the encoder.
    Batcher,
}

impl Form {
    pub fn is_group(self) -> bool {
        matches!(self, Self::GroupFunction | Self::GroupStatement)
    }

    pub fn sees_kept_pass(self) -> bool {
        matches!(self, Self::Holding | Self::Keeper)
    }

    pub fn sees_replacement(self) -> bool {
        matches!(self, Self::Replacing | Self::Batcher)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Submitted,
    /// On ash, freed while it is recording.
    DroppedOpen,
    /// On ash, reset.
    DroppedFinished,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pass {
    pub is_render: bool,
    pub is_labelled: bool,
    pub has_own_writes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Query {
    Occlusion,
    Statistics,
}

/// The program's own timestamps: just outside a scope or a pass, and just inside it.
#[derive(Clone, Copy)]
pub enum Stamp {
    Before,
    First,
    Last,
    After,
}

impl Stamp {
    pub const COUNT: u32 = 4 * MAX_STEPS;

    pub fn of(self, id: Id) -> u32 {
        4 * id + self as u32
    }
}

#[derive(Clone, PartialEq)]
pub struct Program(pub Vec<Step>);

impl Program {
    /// With `keeps_body`, only a scope or a thread goes, and its body takes its place.
    pub fn without(&self, id: Id, keeps_body: bool) -> Self {
        fn remove(steps: &mut Vec<Step>, id: Id, keeps_body: bool) {
            let Some(at) = steps.iter().rposition(|step| step.id <= id) else {
                return;
            };
            if steps[at].id < id {
                remove(&mut steps[at].body, id, keeps_body);
            } else if !keeps_body {
                steps.remove(at);
            } else if matches!(steps[at].op, Op::Scope(_) | Op::Thread { .. }) {
                steps.splice(at..=at, steps[at].body.clone());
            }
        }
        let mut smaller = self.clone();
        remove(&mut smaller.0, id, keeps_body);
        smaller
    }

    /// Every step with its depth, in order.
    pub fn steps(&self) -> impl Iterator<Item = (usize, &Step)> {
        let mut stack: Vec<_> = self.0.iter().rev().map(|step| (0, step)).collect();
        std::iter::from_fn(move || {
            let (depth, step) = stack.pop()?;
            stack.extend(step.body.iter().rev().map(|inner| (depth + 1, inner)));
            Some((depth, step))
        })
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.steps().try_for_each(|(depth, Step { id, op, .. })| {
            writeln!(f, "{id:3} {}{op:?}", "  ".repeat(depth))
        })
    }
}

/// What came of running a program.
#[derive(Default)]
pub struct Outcome {
    /// What its work and its occlusion and statistics queries gave.
    pub results: Vec<u8>,
    /// In order, by the recording or the submission that raised each.
    pub caught: Vec<(Id, String)>,
    pub uncaptured: Vec<String>,
    /// By [`Stamp::of`]. Zero where none ran.
    pub ticks: Vec<u64>,
    pub nanos_per_tick: f64,
    pub trace: gpu_scope::Trace,
    /// On ash: what came of submitting again, within the scope [`AGAIN`], all that can be.
    pub again: Option<Box<Outcome>>,
}
