//! What a tracker should see of a program: each recording's commands, and where it ends and is submitted.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use crate::program::{Id, Op, Program, Target};

pub struct Execution {
    /// Each step's kind, and the steps inside it.
    pub steps: BTreeMap<Id, (Op, RangeInclusive<Id>)>,
    /// These three hold only what runs.
    pub recordings: BTreeMap<Id, Recording>,
    pub regions: BTreeMap<Id, Region>,
    pub works: BTreeMap<Id, Work>,
}

#[derive(Default)]
pub struct Recording {
    pub finished_by: Option<Id>,
    /// `None` if that is left to the program's end.
    pub submitted_by: Option<Id>,
    /// The innermost grouping scope there.
    pub submitter: Option<Id>,
    open: Vec<Id>,
    /// Each open debug group, with the pass or the secondary that it is in.
    labels: Vec<(Option<Id>, Id)>,
}

/// A scope, a debug group, a pass or a secondary, as a part of its recording.
pub struct Region {
    pub recording: Id,
    /// The regions that are open as it begins, outermost first.
    pub begins_in: Vec<Id>,
    /// Those of them that are still open as it ends.
    pub lies_in: Vec<Id>,
    pub works: BTreeSet<Id>,
}

/// One draw, dispatch or copy.
pub struct Work {
    pub recording: Id,
    /// The grouping scopes that are open as it is recorded, but for those within a secondary.
    pub owners: Vec<Id>,
}

impl Execution {
    pub fn new(program: &Program) -> Self {
        let steps = program
            .steps()
            .map(|(_, step)| (step.id, (step.op, step.ids())));
        Self {
            steps: steps.collect(),
            recordings: BTreeMap::new(),
            regions: BTreeMap::new(),
            works: BTreeMap::new(),
        }
    }

    pub fn op(&self, id: Id) -> Op {
        self.steps[&id].0
    }

    pub fn is_in_ash_pass(&self, target: Target, part: Option<Id>) -> bool {
        target.is_ash() && part.is_some_and(|id| self.op(id) != Op::Secondary)
    }

    /// A kept pass is opened for each of its steps.
    pub fn open(&mut self, recording: Id, id: Id) {
        let open = &mut self.recordings.entry(recording).or_default().open;
        self.regions.entry(id).or_insert_with(|| Region {
            recording,
            begins_in: open.clone(),
            lies_in: open.clone(),
            works: BTreeSet::new(),
        });
        open.push(id);
    }

    pub fn close(&mut self, recording: Id, id: Id) {
        let open = &mut self.recordings.entry(recording).or_default().open;
        open.retain(|&it| it != id);
        let region = self.regions.get_mut(&id).unwrap();
        region.lies_in.retain(|it| open.contains(it));
    }

    pub fn push(&mut self, recording: Id, part: Option<Id>, id: Id) {
        self.open(recording, id);
        self.recording(recording).labels.push((part, id));
    }

    pub fn pop(&mut self, recording: Id, part: Option<Id>) {
        if let Some((_, id)) = self.recording(recording).labels.pop_if(|it| it.0 == part) {
            self.close(recording, id);
        }
    }

    pub fn end_labels(&mut self, recording: Id, part: Option<Id>) {
        for _ in 0..self.recording(recording).labels.len() {
            self.pop(recording, part);
        }
    }

    pub fn work(&mut self, recording: Id, id: Id, owners: Vec<Id>) {
        for open in self.recording(recording).open.clone() {
            self.regions.get_mut(&open).unwrap().works.insert(id);
        }
        self.works.insert(id, Work { recording, owners });
    }

    pub fn finish(&mut self, recording: Id, by: Id) {
        self.end_labels(recording, None);
        self.recording(recording).finished_by = Some(by);
    }

    pub fn submit(&mut self, by: Id, submitter: Option<Id>) {
        for it in self.recordings.values_mut() {
            if it.finished_by.is_some() && it.submitted_by.is_none() {
                (it.submitted_by, it.submitter) = (Some(by), submitter);
            }
        }
    }

    /// For the recordings that never run.
    pub fn forget(&mut self, recordings: BTreeSet<Id>) {
        self.recordings.retain(|id, _| !recordings.contains(id));
        self.regions
            .retain(|_, it| !recordings.contains(&it.recording));
        self.works
            .retain(|_, it| !recordings.contains(&it.recording));
    }

    fn recording(&mut self, id: Id) -> &mut Recording {
        self.recordings.entry(id).or_default()
    }
}
