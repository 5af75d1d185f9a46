//! Scopes between their recording and their result, and how results pass up to derived scopes.

use std::{collections::VecDeque, num::NonZeroU64, sync::Arc};

use rustc_hash::FxHashMap;

use super::{
    busy::Busy,
    inbox::{Closing, Log, Mailbox, Opening, Plan, Shown},
    output::{Output, Words},
    rolling::{Path, Rolling},
};
use crate::{
    Timing,
    trace::{Interval, Invocations, Record, Text},
    warn::warn_once,
};

/// A pending scope. The id tells whether the index still means it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Handle {
    index: u32,
    id: u64,
}

/// What became of a scope's own commands.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Outcome {
    pub gpu: Option<Interval>,
    /// Takes the place of the reason in its plan.
    pub failure: Option<Timing>,
    pub queue: u32,
    pub seen_done: u64,
    pub invocations: Option<Invocations>,
}

#[derive(Debug)]
struct Node {
    opening: Opening,
    name: String,
    thread: u32,
    thread_name: Arc<str>,
    path: Path,
    outcome: Outcome,
    awaits_run: bool,
    /// The nearest ancestor that derives its time.
    heir: Option<Handle>,
    /// The scopes that have this one as their heir, and have not finished.
    awaited: u32,
    busy: Busy,
    incomplete: bool,
}

#[derive(Debug)]
pub(crate) struct Pending {
    /// Free ones have the id zero, and keep their buffers for the next scope.
    nodes: Vec<Node>,
    free: Vec<u32>,
    indices: FxHashMap<u64, u32>,
    by_run: FxHashMap<u64, Vec<Handle>>,
    spare_lists: Vec<Vec<Handle>>,
    /// From guards that moved to another thread before their own thread had handed over.
    early_closings: VecDeque<Closing>,
    limit: usize,
    pub rolling: Rolling,
    pub collected: Output,
    pub streamed: Option<Output>,
}

impl Pending {
    pub fn new(limit: usize, collected: Output) -> Self {
        Self {
            nodes: Vec::new(),
            free: Vec::new(),
            indices: FxHashMap::default(),
            by_run: FxHashMap::default(),
            spare_lists: Vec::new(),
            early_closings: VecDeque::new(),
            limit,
            rolling: Rolling::default(),
            collected,
            streamed: None,
        }
    }

    pub fn outputs(&mut self) -> impl Iterator<Item = &mut Output> {
        std::iter::once(&mut self.collected).chain(&mut self.streamed)
    }

    /// Takes in the logs of all threads, as they stood at one moment.
    pub fn ingest(&mut self, logs: &[(Arc<Mailbox>, Log)], fresh: &mut Vec<Handle>) {
        // By time, so that a parent on another thread comes before its children.
        let mut next = vec![0; if logs.len() > 1 { logs.len() } else { 0 }];
        if let [(mailbox, log)] = logs {
            fresh.extend(
                log.openings
                    .iter()
                    .filter_map(|opening| self.open(opening, log, mailbox)),
            );
        }
        while let Some(thread) = (0..next.len())
            .filter_map(|thread| Some((logs[thread].1.openings.get(next[thread])?.start, thread)))
            .min()
            .map(|(_, thread)| thread)
        {
            let (mailbox, log) = &logs[thread];
            // Once under way, a thread carries on for as long as its parents are known.
            for (taken, opening) in log.openings[next[thread]..].iter().enumerate() {
                let known = |parent: NonZeroU64| self.indices.contains_key(&parent.get());
                if taken > 0 && !opening.parent.is_none_or(known) {
                    break;
                }
                fresh.extend(self.open(opening, log, mailbox));
                next[thread] += 1;
            }
        }
        for _ in 0..self.early_closings.len() {
            if let Some(closing) = self.early_closings.pop_front() {
                fresh.extend(self.close(closing));
            }
        }
        for (mailbox, log) in logs {
            fresh.extend(
                log.closings
                    .iter()
                    .filter_map(|&closing| self.close(closing)),
            );
            for mark in &log.marks {
                let thread = (mailbox.thread, &mailbox.thread_name);
                let name = log.text(&mark.name);
                self.outputs()
                    .for_each(|output| output.push_mark(mark.kind, name, mark.at, thread));
            }
        }
        // Only now, because a group must know all its children before it can finish.
        fresh
            .drain(..)
            .for_each(|handle| self.finish_if_ready(handle));
        if self.indices.len() > self.limit {
            self.expire();
        }
    }

    /// The scopes that wait for this run. Give the list back to `recycle`.
    pub fn take_run(&mut self, run: u64) -> Vec<Handle> {
        self.by_run.remove(&run).unwrap_or_default()
    }

    pub fn awaits_runs(&self) -> bool {
        !self.by_run.is_empty()
    }

    pub fn recycle(&mut self, mut list: Vec<Handle>) {
        if self.spare_lists.len() < 256 {
            list.clear();
            self.spare_lists.push(list);
        }
    }

    pub fn opening(&self, handle: Handle) -> Option<&Opening> {
        Some(&self.nodes[handle.index as usize].opening).filter(|opening| opening.id == handle.id)
    }

    pub fn settle(&mut self, handle: Handle, outcome: Outcome) {
        let Some(node) = self.node(handle) else {
            return;
        };
        node.awaits_run = false;
        // What its children have passed up stays, where it has nothing of its own.
        let inherited = node.outcome;
        node.outcome = Outcome {
            failure: outcome.failure.or(inherited.failure),
            seen_done: outcome.seen_done.max(inherited.seen_done),
            ..outcome
        };
        if node.opening.end.is_none() {
            node.opening.end = Some(node.opening.start);
            node.outcome.failure = outcome.failure.or(Some(Timing::Unclosed));
        }
        self.finish_if_ready(handle);
    }

    /// Puts a scope beneath a measured one that another profiler opened.
    #[cfg(feature = "wgpu-profiler")]
    pub fn adopt(&mut self, id: u64, parent: u64) {
        if let Some(&index) = self.indices.get(&id) {
            let opening = &mut self.nodes[index as usize].opening;
            (opening.parent, opening.covered) = (NonZeroU64::new(parent), true);
        }
    }

    /// Gives up on every run, as when the device is lost. Groups stay open.
    pub fn fail_runs(&mut self, reason: Timing) {
        let mut handles: Vec<Handle> = self.by_run.drain().flat_map(|(_, list)| list).collect();
        handles.sort_unstable_by_key(|handle| handle.id);
        for handle in handles {
            self.settle(
                handle,
                Outcome {
                    failure: Some(reason),
                    ..Outcome::default()
                },
            );
        }
    }

    /// Ends everything that is left, as when the profiler goes.
    pub fn fail_all(&mut self, now: u64) {
        self.fail_runs(Timing::Unclosed);
        for handle in self.oldest_first().into_iter().rev() {
            self.abandon(handle, Timing::Unclosed, Some(now));
        }
    }

    fn node(&mut self, handle: Handle) -> Option<&mut Node> {
        Some(&mut self.nodes[handle.index as usize]).filter(|node| node.opening.id == handle.id)
    }

    /// Returns the scope if it may be ready at once.
    fn open(&mut self, opening: &Opening, log: &Log, mailbox: &Mailbox) -> Option<Handle> {
        let (mut heir, mut path) = (None, Path::default());
        if let Some(&index) = opening
            .parent
            .and_then(|parent| self.indices.get(&parent.get()))
        {
            let parent = &mut self.nodes[index as usize];
            path = parent.path;
            heir = match parent.opening.plan {
                Plan::Derive(_) => Some(Handle {
                    index,
                    id: parent.opening.id,
                }),
                _ => parent.heir,
            };
            if parent.opening.is_pass {
                parent.opening.end = parent.opening.end.max(opening.end);
            }
        }
        if let Some(heir) = heir.and_then(|heir| self.node(heir)) {
            heir.awaited += 1;
        }
        let name = log.text(&opening.name);
        if opening.shown != Shown::Not {
            path = self.rolling.path(path, name, opening.start);
        }

        let index = self.free.pop().unwrap_or(self.nodes.len() as u32);
        if index as usize == self.nodes.len() {
            self.nodes.push(Node::blank(opening, mailbox));
        }
        let node = &mut self.nodes[index as usize];
        node.opening = opening.clone();
        name.clone_into(&mut node.name);
        if node.thread != mailbox.thread {
            (node.thread, node.thread_name) = (mailbox.thread, mailbox.thread_name.clone());
        }
        (node.path, node.heir, node.awaited, node.incomplete) = (path, heir, 0, false);
        (node.outcome, node.awaits_run) = (Outcome::default(), opening.run.is_some());
        self.indices.insert(opening.id, index);

        let handle = Handle {
            index,
            id: opening.id,
        };
        let Some(run) = opening.run else {
            return Some(handle);
        };
        let spare = || self.spare_lists.pop().unwrap_or_default();
        self.by_run
            .entry(run.get())
            .or_insert_with(spare)
            .push(handle);
        None
    }

    fn close(&mut self, closing: Closing) -> Option<Handle> {
        let Some(&index) = self.indices.get(&closing.id) else {
            if self.early_closings.len() == 64 {
                self.early_closings.pop_front();
            }
            self.early_closings.push_back(closing);
            return None;
        };
        let opening = &mut self.nodes[index as usize].opening;
        opening.end = Some(closing.at);
        if let Some(reason) = closing.failure {
            (opening.plan, opening.statistics_slot) = (Plan::Untimed(reason), None);
        }
        if let Some(&parent) = opening
            .parent
            .and_then(|parent| self.indices.get(&parent.get()))
        {
            let parent = &mut self.nodes[parent as usize].opening;
            if parent.is_pass {
                parent.end = parent.end.max(Some(closing.at));
            }
        }
        Some(Handle {
            index,
            id: closing.id,
        })
    }

    /// A loop, since a long chain of heirs can become ready at once.
    fn finish_if_ready(&mut self, handle: Handle) {
        let mut next = Some(handle);
        while let Some(handle) = next {
            let ready = |node: &mut Node| {
                node.opening.end.is_some() && !node.awaits_run && node.awaited == 0
            };
            if !self.node(handle).is_some_and(ready) {
                return;
            }
            next = self.finish(handle);
        }
    }

    /// Returns its heir.
    fn finish(&mut self, handle: Handle) -> Option<Handle> {
        let node = &mut self.nodes[handle.index as usize];
        let (timing, time) = node.result();
        if node.opening.shown != Shown::Not {
            let record = match node.opening.shown {
                Shown::WithoutTime => node.record(Timing::BelowTimerDepth, None),
                _ => node.record(timing, time),
            };
            if record.gpu.is_some() {
                self.rolling.record(node.path, record.busy);
            }
            let words = Words {
                name: &node.name,
                category: node.opening.category,
                file: node.opening.location.file(),
                thread_name: &node.thread_name,
            };
            self.collected.push(&record, words);
            if let Some(streamed) = &mut self.streamed {
                streamed.push(&record, words);
            }
        }

        let heir = node.heir;
        let pair = heir.map(|heir| [handle.index as usize, heir.index as usize]);
        if let Some(Ok([node, above])) = pair.map(|pair| self.nodes.get_disjoint_mut(pair))
            && heir.is_some_and(|heir| heir.id == above.opening.id)
        {
            above.inherit(node, timing);
        }
        let node = &mut self.nodes[handle.index as usize];
        node.opening.id = 0;
        node.busy.clear();
        self.indices.remove(&handle.id);
        self.free.push(handle.index);
        heir
    }

    /// Makes room for a quarter of the limit. Scopes that are still open go last.
    #[cold]
    fn expire(&mut self) {
        warn_once!(
            "more than {} scopes are unfinished, so the oldest get no time; \
             see Config::max_pending_scopes",
            self.limit
        );
        for handle in self.oldest_first() {
            if self.indices.len() <= self.limit - self.limit / 4 {
                break;
            }
            self.abandon(handle, Timing::Expired, None);
        }
        let nodes = &self.nodes;
        self.by_run.retain(|_, list| {
            list.retain(|handle| nodes[handle.index as usize].opening.id == handle.id);
            !list.is_empty()
        });
    }

    fn oldest_first(&self) -> Vec<Handle> {
        let mut handles: Vec<_> = self
            .indices
            .iter()
            .map(|(&id, &index)| Handle { index, id })
            .collect();
        handles.sort_unstable_by_key(|handle| {
            let opening = &self.nodes[handle.index as usize].opening;
            (opening.end.is_none(), opening.start, opening.id)
        });
        handles
    }

    fn abandon(&mut self, handle: Handle, reason: Timing, end: Option<u64>) {
        let Some(node) = self.node(handle) else {
            return;
        };
        node.opening.end = node.opening.end.or(end).or(Some(node.opening.start));
        node.opening.plan = Plan::Untimed(reason);
        (node.outcome, node.awaits_run, node.awaited) = (Outcome::default(), false, 0);
        self.finish_if_ready(handle);
    }
}

impl Node {
    fn blank(opening: &Opening, mailbox: &Mailbox) -> Self {
        Self {
            opening: opening.clone(),
            // Room for most names, so that a node seldom grows when it is used again.
            name: String::with_capacity(40),
            thread: mailbox.thread,
            thread_name: mailbox.thread_name.clone(),
            path: Path::default(),
            outcome: Outcome::default(),
            awaits_run: false,
            heir: None,
            awaited: 0,
            busy: Busy::default(),
            incomplete: false,
        }
    }

    /// Its timing, and its span and busy time if it has them.
    fn result(&mut self) -> (Timing, Option<(Interval, u64)>) {
        let planned = match (self.opening.plan, self.outcome.gpu) {
            (Plan::Measure { .. }, Some(gpu)) => return (Timing::Measured, Some((gpu, gpu.len()))),
            (Plan::Measure { .. }, None) => Timing::Unreadable,
            (Plan::Derive(reason), _) => match self.busy.total() {
                Some(_) if self.incomplete => return (Timing::Incomplete, None),
                Some(total) => return (Timing::Derived, Some(total)),
                None => reason,
            },
            (Plan::Untimed(reason), _) => reason,
        };
        (self.outcome.failure.unwrap_or(planned), None)
    }

    fn inherit(&mut self, child: &Node, timing: Timing) {
        self.awaited -= 1;
        self.outcome.seen_done = self.outcome.seen_done.max(child.outcome.seen_done);
        if timing.has_time() {
            self.outcome.queue = child.outcome.queue;
            match child.outcome.gpu {
                Some(gpu) => self.busy.add(gpu),
                None => self.busy.add_all(&child.busy),
            }
        } else if !child.opening.covered && timing != Timing::NothingTimed {
            // Work that ran untimed is missing from the sum. Work that never ran is not, nor is
            // work that this device can never time.
            self.incomplete |= !matches!(timing, Timing::NotSubmitted | Timing::Unsupported);
            self.outcome.failure.get_or_insert(timing);
        }
    }

    fn record(&self, timing: Timing, time: Option<(Interval, u64)>) -> Record {
        let opening = &self.opening;
        let cpu = Interval {
            start: opening.start,
            end: opening.end.unwrap_or(0).max(opening.start),
        };
        let wall = self.outcome.seen_done.saturating_sub(opening.start);
        Record {
            parent: opening.parent,
            line: opening.location.line(),
            color: Some(opening.color),
            outermost: timing == Timing::Measured && !opening.covered,
            thread: self.thread,
            queue: self.outcome.queue,
            cpu: Some(cpu),
            gpu: time.map(|(span, _)| span),
            busy: time.map_or(0, |(_, busy)| busy),
            wall: NonZeroU64::new(wall).filter(|_| timing == Timing::Unsupported),
            bytes: opening.bytes,
            items: opening.items,
            invocations: self.outcome.invocations,
            ..Record::new(opening.id, Text::default(), timing)
        }
    }
}
