//! What the docs promise for each scope and pass of a program.

use std::collections::{BTreeMap, BTreeSet};

use gpu_scope::Timing;
use support::gpu::Tier;

use crate::{
    execution::Execution,
    program::{Fate, Form, Id, Op, Pass, Program, Step, Target},
};

/// A scope, or a pass of wgpu's.
#[derive(Default)]
pub struct Node {
    /// An unlabelled pass is not.
    pub is_scope: bool,
    pub is_pass: bool,
    /// Two where the docs allow either.
    pub parents: Vec<Option<Id>>,
    /// What it may have, apart from all that comes of deriving a time.
    pub timings: Vec<Timing>,
    pub may_derive: bool,
    /// The last node that begins while it is open.
    pub last_inside: Id,
    pub recording: Option<Id>,
}

pub struct Prediction {
    pub target: Target,
    pub nodes: BTreeMap<Id, Node>,
    pub execution: Execution,
}

pub fn predict(target: Target, program: &Program) -> Prediction {
    let mut model = Model {
        target,
        nodes: BTreeMap::new(),
        recordings: BTreeMap::new(),
        dropped: BTreeSet::new(),
        failed: BTreeSet::new(),
        execution: Execution::new(program),
    };
    model.walk(&program.0, &Position::default(), &mut None);
    for node in model.nodes.values_mut() {
        let Some(id) = node.recording else { continue };
        let (is_dropped, has_failed) = (model.dropped.contains(&id), model.failed.contains(&id));
        if is_dropped || has_failed {
            node.timings.retain(|&timing| timing != Timing::Measured);
            node.timings.push(Timing::NotSubmitted);
        }
        // A plain device cannot tell that a submission has failed.
        if has_failed && !is_dropped && target != Target::Wgpu(Tier::Hooked) {
            node.timings.extend([Timing::Invalid, Timing::Stale]);
        }
    }
    model.execution.forget(&model.dropped | &model.failed);
    Prediction {
        target,
        nodes: model.nodes,
        execution: model.execution,
    }
}

/// An encoder goes by the step that made it, and a recording by that or by the one that replaced it.
struct Model {
    target: Target,
    nodes: BTreeMap<Id, Node>,
    /// Each encoder's latest.
    recordings: BTreeMap<Id, Id>,
    dropped: BTreeSet<Id>,
    failed: BTreeSet<Id>,
    execution: Execution,
}

#[derive(Clone, Default)]
struct Position {
    /// The thread's open scopes, each with its recording.
    open: Vec<(Id, Option<Id>)>,
    encoder: Option<Id>,
    other_encoder: Option<Id>,
    pass: Option<(Id, Pass)>,
    /// The pass came from another thread, with no `Parent`.
    is_pass_foreign: bool,
    /// The pass or the secondary that ends the debug groups here, unless the recording does.
    part: Option<Id>,
    secondary: Option<Id>,
}

impl Model {
    fn walk(&mut self, steps: &[Step], at: &Position, kept: &mut Option<(Id, Pass)>) {
        for step in steps {
            let mut inside = at.clone();
            match step.op {
                Op::Scope(form) => {
                    self.scope(step, form, inside, kept);
                    continue;
                }
                Op::Kept(pass) => {
                    let (id, _) = *inside
                        .pass
                        .insert(*kept.get_or_insert_with(|| self.pass(step.id, pass, at)));
                    self.part(id, step, inside);
                    continue;
                }
                Op::Crowd => {
                    for pass in &step.body {
                        (inside.encoder, inside.part) = (Some(pass.id), None);
                        self.record(pass.id, pass.id, Fate::Submitted);
                        self.walk(std::slice::from_ref(pass), &inside, &mut None);
                        self.execution.finish(pass.id, pass.id);
                    }
                    *kept = None;
                    continue;
                }
                Op::Thread { has_parent } | Op::Fork { has_parent } => {
                    if matches!(step.op, Op::Fork { .. }) {
                        (inside.encoder, inside.pass) = (None, None);
                    }
                    if !has_parent {
                        inside.open.clear();
                        inside.is_pass_foreign = true;
                    }
                }
                Op::Record(fate) => {
                    self.record(step.id, step.id, fate);
                    (inside.encoder, inside.other_encoder) = (Some(step.id), at.encoder);
                    (inside.pass, inside.part, inside.secondary) = (None, None, None);
                }
                Op::Switch => {
                    (inside.encoder, inside.other_encoder) = (at.other_encoder, at.encoder)
                }
                Op::Replace(fate) => {
                    self.execution.finish(self.recording(at).unwrap(), step.id);
                    self.record(at.encoder.unwrap(), step.id, fate);
                }
                Op::Pass(pass) if matches!(self.target, Target::Wgpu(_)) => {
                    inside.pass = Some(self.pass(step.id, pass, at));
                    inside.is_pass_foreign = false;
                }
                Op::Fail => self.failed.extend(self.recording(at)),
                Op::Secondary => inside.secondary = Some(step.id),
                _ => self.execute(step, at),
            }
            *kept = None;
            match step.op {
                Op::Pass(_) | Op::Secondary => self.part(step.id, step, inside),
                _ => self.walk(&step.body, &inside, &mut None),
            }
            if let Op::Record(_) = step.op {
                self.execution.finish(self.recordings[&step.id], step.id);
            }
        }
    }

    /// Tells the execution of a step that is only a command, or a submission.
    fn execute(&mut self, step: &Step, at: &Position) {
        let groups = at.open.iter().filter(|open| open.1.is_none());
        let groups: Vec<_> = groups.map(|open| open.0).collect();
        match (step.op, self.recording(at)) {
            (Op::Submit, _) => self.execution.submit(step.id, groups.last().copied()),
            // On ash a render pass has nothing to draw.
            (Op::Work, Some(recording)) if !self.execution.is_in_ash_pass(self.target, at.part) => {
                let is_outside = |&id: &Id| at.secondary.is_none_or(|secondary| id < secondary);
                let owners = groups.into_iter().filter(is_outside).collect();
                self.execution.work(recording, step.id, owners);
            }
            (Op::Push, Some(recording)) => self.execution.push(recording, at.part, step.id),
            (Op::Pop, Some(recording)) => self.execution.pop(recording, at.part),
            _ => {}
        }
    }

    /// Walks the body of a pass or a secondary.
    fn part(&mut self, id: Id, step: &Step, mut inside: Position) {
        let recording = self.recording(&inside).unwrap();
        inside.part = Some(id);
        self.execution.open(recording, id);
        self.walk(&step.body, &inside, &mut None);
        self.execution.end_labels(recording, inside.part);
        self.execution.close(recording, id);
    }

    fn scope(&mut self, step: &Step, form: Form, mut at: Position, kept: &mut Option<(Id, Pass)>) {
        let recording = self.recording(&at).filter(|_| !form.is_group());
        let innermost = parent(&at, recording);
        let is_innermost = |&(id, pass): &(Id, Pass)| pass.is_labelled && innermost < Some(id);
        let has_timers = self.target != Target::Wgpu(Tier::PassBoundaries);
        let mut node = Node {
            is_scope: true,
            parents: match at.pass.filter(is_innermost) {
                Some((id, _)) if form.is_group() || at.is_pass_foreign => vec![Some(id), innermost],
                Some((id, _)) => vec![Some(id)],
                None => vec![innermost],
            },
            timings: match recording {
                None => vec![Timing::NothingTimed],
                Some(_) if has_timers => vec![Timing::Measured],
                Some(_) => vec![Timing::Unsupported],
            },
            may_derive: form.is_group() || !has_timers && at.pass.is_none(),
            recording,
            ..Node::default()
        };
        if at.is_pass_foreign && at.pass.is_some_and(|(_, pass)| pass.is_render) {
            node.timings.push(Timing::Multiview);
        }

        at.open.push((step.id, recording));
        recording.inspect(|&it| self.execution.open(it, step.id));
        if form.sees_kept_pass() {
            let was_locked = kept.is_some();
            self.walk(&step.body, &at, kept);
            // A time that is derived from such a pass would hold other scopes' work.
            node.may_derive &= !was_locked && kept.is_none();
            node.timings.push(Timing::PassKeptOpen);
        } else {
            *kept = None;
            self.walk(&step.body, &at, &mut None);
        }
        recording.inspect(|&it| self.execution.close(it, step.id));
        if recording.is_some() && recording != self.recording(&at) {
            node.timings.retain(|&timing| timing != Timing::Measured);
            node.timings
                .extend([Timing::RecorderReplaced, Timing::Unclosed]);
            node.may_derive = true;
        }
        if form.sees_replacement() {
            node.timings.push(Timing::NothingTimed);
            node.may_derive = true;
        }
        node.last_inside = step
            .id
            .max(self.nodes.keys().copied().next_back().unwrap_or(0));
        self.nodes.insert(step.id, node);
    }

    fn pass(&mut self, id: Id, pass: Pass, at: &Position) -> (Id, Pass) {
        let recording = self.recording(at);
        let node = Node {
            is_scope: pass.is_labelled,
            is_pass: true,
            parents: vec![parent(at, recording)],
            timings: match pass.has_own_writes {
                true => vec![Timing::OwnTimestamps],
                false => vec![Timing::Measured],
            },
            recording,
            ..Node::default()
        };
        self.nodes.insert(id, node);
        (id, pass)
    }

    fn record(&mut self, encoder: Id, recording: Id, fate: Fate) {
        self.recordings.insert(encoder, recording);
        if fate != Fate::Submitted {
            self.dropped.insert(recording);
        }
    }

    fn recording(&self, at: &Position) -> Option<Id> {
        at.encoder.map(|encoder| self.recordings[&encoder])
    }
}

/// The innermost open scope. If the recording has one open, those of others are skipped.
fn parent(at: &Position, recording: Option<Id>) -> Option<Id> {
    let skips = recording.is_some() && at.open.iter().any(|open| open.1 == recording);
    let may_be_parent =
        |open: &&(Id, Option<Id>)| !skips || open.1.is_none() || open.1 == recording;
    at.open.iter().rfind(may_be_parent).map(|open| open.0)
}
