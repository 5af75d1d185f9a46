//! The checks that need a tracker: counts, loose work, adopted labels and second runs.

use std::{collections::BTreeSet, ops::RangeInclusive};

use anyhow::{Context, Result, ensure};
use gpu_scope::{Level, Timing, trace::TracedScope};

use super::{Checker, union};
use crate::program::{AGAIN, Id, Op, is_one_time};

impl Checker<'_> {
    pub fn first_run_is_true(&self) -> Result<()> {
        self.regions_are_true(|_| true)?;
        for (&id, scope) in &self.scopes {
            if self.is_group(id) {
                self.group(id)
                    .with_context(|| format!("group {id} ({})", scope.timing()))?;
            }
        }
        Ok(())
    }

    /// All that was in a reusable buffer is there once more, with its new time, under the submitter.
    pub fn second_run_is_true(&self) -> Result<()> {
        let (trace, execution) = (&self.outcome.trace, self.execution);
        ensure!(trace.losses().count() == 0, "something was lost");
        let runs = |recording| !is_one_time(recording);
        self.regions_are_true(runs)?;
        let regions = execution.regions.iter();
        let expected = regions.filter(|(id, it)| runs(it.recording) && self.nodes.contains_key(id));
        let expected: Vec<_> = expected.map(|(&id, _)| id).collect();
        let found: Vec<_> = self
            .scopes
            .keys()
            .copied()
            .filter(|&id| !self.is_group(id))
            .collect();
        ensure!(
            found == expected,
            "it has the scopes {found:?}, not {expected:?}"
        );

        let again = trace
            .scopes()
            .find(|it| it.name() == AGAIN)
            .context("it has no submitter")?;
        let works = execution
            .works
            .values()
            .filter(|it| runs(it.recording))
            .count();
        ensure!(
            work_in(again) == works,
            "the submitter has {} of {works} commands",
            work_in(again)
        );
        for id in found {
            ensure!(self.is_measured(id), "{id} is not measured");
            self.time(id).with_context(|| format!("scope {id}"))?;
            ensure!(
                self.is_under(self.scopes[&id], again),
                "{id} is not under the submitter"
            );
        }
        Ok(())
    }

    /// Whether the scope's parent is rightly the one under which it ran, rather than its caller.
    pub fn is_placed_by_execution(&self, id: Id) -> Result<bool> {
        let (found, was_root) = (self.parent_of(id), self.nodes[&id].parents.contains(&None));
        // Scopes in these follow what is open on the recording. A group moves with its scopes.
        let is_pulled = |id: &Id| {
            let around = self
                .execution
                .regions
                .get(id)
                .map_or(&[][..], |it| &it.begins_in);
            (around.iter())
                .any(|it| self.labels.contains_key(it) || self.execution.op(*it) == Op::Secondary)
        };
        let inside = self.execution.steps[&id].1.clone();
        let is_above = |parent: Id| {
            let regions = self.execution.regions.range(inside.clone());
            regions
                .filter(|it| is_pulled(it.0))
                .any(|(_, it)| it.begins_in.contains(&parent))
        };
        let takes_roots =
            |recording| self.level == Level::All || self.target.is_ash() && !is_one_time(recording);
        let is_around_root = |parent: Id| {
            let mut regions = self.execution.regions.range(inside.clone()).map(|it| it.1);
            was_root
                && regions.any(|it| takes_roots(it.recording) && it.begins_in.contains(&parent))
        };
        let has_its_work = |label: Id| {
            let works = || self.execution.regions[&label].works.range(inside.clone());
            self.labels.contains_key(&label) && works().next().is_some()
        };
        if found.is_some_and(|it| is_above(it) || is_around_root(it) || has_its_work(it)) {
            return Ok(true);
        }
        if let Some(region) = self.execution.regions.get(&id)
            && self.target.is_ash()
            && was_root
            && !is_one_time(region.recording)
            && region.begins_in.is_empty()
        {
            let submitter = self.execution.recordings[&region.recording].submitter;
            ensure!(
                found == submitter,
                "its parent is {found:?}, not the submitter {submitter:?}"
            );
            return Ok(true);
        }
        let Some(group) = found.filter(|&it| self.is_group(it)) else {
            return Ok(false);
        };
        let executes_it = |(_, (op, ids)): (_, &(Op, RangeInclusive<Id>))| {
            *op == Op::Secondary && ids.contains(&id)
        };
        let mut in_group = self
            .execution
            .steps
            .range(self.execution.steps[&group].1.clone());
        if was_root && in_group.any(executes_it) {
            return Ok(true);
        }
        let recordings = self
            .execution
            .regions
            .range(inside.clone())
            .map(|it| it.1.recording);
        let of_works = self
            .execution
            .works
            .range(inside.clone())
            .map(|it| it.1.recording);
        let may_move = |it| was_root && takes_roots(it) || inside.clone().any(|id| is_pulled(&id));
        Ok(recordings
            .chain(of_works)
            .any(|it| may_move(it) && self.hands_over(group, it)))
    }

    /// Whether a derived time is no more than the sum of the measured scopes inside.
    pub fn has_only_measured_work(&self, id: Id) -> bool {
        let steps = || {
            self.execution
                .steps
                .range(self.execution.steps[&id].1.clone())
        };
        let is_loose = |(id, (op, _)): (&Id, &(Op, _))| match op {
            Op::Submit | Op::Pass(_) | Op::Kept(_) | Op::Push | Op::Work => true,
            Op::Record(_) | Op::Replace(_) => !self.target.is_ash(),
            // The time between its scopes counts within another.
            _ => self
                .execution
                .regions
                .get(id)
                .is_some_and(|it| !it.begins_in.is_empty()),
        };
        self.is_group(id) && !steps().any(is_loose)
    }

    fn regions_are_true(&self, runs: impl Fn(Id) -> bool) -> Result<()> {
        let regions = || {
            self.execution
                .regions
                .iter()
                .filter(|it| runs(it.1.recording))
        };
        let is_adopted = |id: &Id| self.level == Level::All && self.execution.op(*id) == Op::Push;
        let expected: Vec<_> = regions().map(|(&id, _)| id).filter(is_adopted).collect();
        let found: Vec<_> = self.labels.keys().copied().collect();
        ensure!(
            found == expected,
            "it has the labels {found:?}, not {expected:?}"
        );
        for (&id, _) in regions() {
            self.region(id).with_context(|| format!("step {id}"))?;
        }
        Ok(())
    }

    fn region(&self, id: Id) -> Result<()> {
        let (Some(scope), region) = (self.traced(id), &self.execution.regions[&id]) else {
            return Ok(());
        };
        let is_label = |id: &Id| self.labels.contains_key(id);
        if !self.is_measured(id) {
            // With nothing in it, no timestamp is known to be allowed at the start of a secondary.
            let may_resume = scope.timing() == Timing::Suspended && region.works.is_empty();
            ensure!(
                !is_label(&id) || may_resume,
                "the label is {}",
                scope.timing()
            );
            return Ok(());
        }
        let (found, expected) = (work_in(scope), region.works.len());
        ensure!(found == expected, "it has {found} commands, not {expected}");
        let span = scope.gpu_span().unwrap();
        ensure!(expected == 0 || !span.is_empty(), "its work took no time");
        for &outer in region.lies_in.iter().filter(|&&it| self.is_measured(it)) {
            let around = self.traced(outer).unwrap().gpu_span().unwrap();
            ensure!(
                around.start <= span.start && span.end <= around.end,
                "it is not within {outer}"
            );
        }
        let innermost = region
            .begins_in
            .iter()
            .rfind(|&&it| self.traced(it).is_some());
        if let Some(&outer) =
            innermost.filter(|&&it| self.is_measured(it) && (is_label(&it) || is_label(&id)))
        {
            ensure!(
                self.is_under(scope, self.traced(outer).unwrap()),
                "it is not under {outer}"
            );
        }
        Ok(())
    }

    /// A group has all the work that is surely its own, and none that cannot be.
    fn group(&self, id: Id) -> Result<()> {
        let (scope, execution) = (self.scopes[&id], self.execution);
        let inside: Vec<_> = self.descendants(id).collect();
        let measured = inside.iter().filter(|&&it| self.is_measured(it));
        let mut sure: BTreeSet<_> = measured
            .flat_map(|it| &execution.regions[it].works)
            .collect();
        if self.target.is_ash() {
            let owned = execution
                .works
                .iter()
                .filter(|it| it.1.owners.contains(&id));
            sure.extend(owned.map(|it| it.0));
        }
        let is_near = |step: Id, recording: Id| {
            let has_it = |group: &Id| {
                execution.steps[group].1.contains(&step) || self.hands_over(*group, recording)
            };
            inside.iter().chain([&id]).any(has_it)
        };
        let possible = execution
            .works
            .iter()
            .filter(|(step, it)| is_near(**step, it.recording));
        let (found, expected) = (work_in(scope), sure.len()..=possible.count());
        ensure!(
            expected.contains(&found),
            "it has {found} commands, not {expected:?}"
        );
        ensure!(
            found == 0 || scope.timing() != Timing::NothingTimed,
            "it has work"
        );

        let (Some(time), Some(span)) = (scope.gpu_time(), scope.gpu_span()) else {
            return Ok(());
        };
        let is_foreign = |other: &Id| {
            self.is_measured(*other)
                && !is_near(*other, execution.regions[other].recording)
                && !inside
                    .iter()
                    .chain([&id])
                    .any(|it| execution.steps[other].1.contains(it))
                && !matches!(execution.op(*other), Op::Kept(_))
        };
        let nanos = |at: std::time::Duration| at.clamp(span.start, span.end).as_nanos() as u64;
        let foreign = self
            .scopes
            .iter()
            .filter(|it| is_foreign(it.0))
            .filter_map(|it| it.1.gpu_span());
        let foreign = union(foreign.map(|it| nanos(it.start)..nanos(it.end)));
        let room = (span.end - span.start - time).as_nanos() as u64;
        ensure!(foreign <= room, "its time includes other scopes' work");
        Ok(())
    }

    /// Whether the recording is submitted within the group, or on wgpu finished there.
    pub fn hands_over(&self, group: Id, recording: Id) -> bool {
        let recording = &self.execution.recordings[&recording];
        let finished_by = recording.finished_by.filter(|_| !self.target.is_ash());
        let mut steps = recording.submitted_by.into_iter().chain(finished_by);
        steps.any(|it| self.execution.steps[&group].1.contains(&it))
    }

    fn is_under(&self, scope: TracedScope<'_>, outer: TracedScope<'_>) -> bool {
        let parent_of = |&id: &u64| {
            self.outcome
                .trace
                .scopes()
                .find(|it| it.id() == id)?
                .parent()
        };
        std::iter::successors(scope.parent(), parent_of).any(|id| id == outer.id())
    }

    fn is_group(&self, id: Id) -> bool {
        matches!(self.execution.op(id), Op::Scope(form) if form.is_group())
    }

    fn is_measured(&self, id: Id) -> bool {
        self.traced(id)
            .is_some_and(|it| it.timing() == Timing::Measured)
    }
}

fn work_in(scope: TracedScope<'_>) -> usize {
    let counts = scope.commands().unwrap_or_default();
    (counts.draws + counts.dispatches + counts.copies) as usize
}
