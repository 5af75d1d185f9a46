//! Scopes between their recording and their result, and how results pass up to derived scopes.

use std::{collections::VecDeque, num::NonZeroU64, sync::Arc};

use rustc_hash::FxHashMap;

use super::{
    inbox::{Closing, Log, Mailbox, Opening, Plan, Shown},
    node::{Handle, Node, Outcome},
    results::Results,
    rolling::hash_name,
    waiting::{RunScopes, Taped, Waiting},
};
use crate::{Timing, trace::Invocations, warn::warn_once};

#[derive(Debug)]
pub(crate) struct Pending {
    /// Free ones have the id zero, and keep their buffers for the next scope.
    nodes: Vec<Node>,
    free: Vec<u32>,
    indices: FxHashMap<u64, u32>,
    pub waiting: Waiting,
    /// From guards that moved to another thread before their own thread had handed over.
    early_closings: VecDeque<Closing>,
    limit: usize,
    pub results: Results,
}

impl Pending {
    pub fn new(limit: usize, results: Results) -> Self {
        Self {
            nodes: Vec::new(),
            free: Vec::new(),
            indices: FxHashMap::default(),
            waiting: Waiting::default(),
            early_closings: VecDeque::new(),
            limit,
            results,
        }
    }

    /// Takes in the logs of all threads, as they stood at one moment.
    pub fn ingest(&mut self, logs: &mut [(Arc<Mailbox>, Log)], fresh: &mut Vec<Handle>) {
        self.open_all(logs, fresh);
        for (mailbox, log) in &mut *logs {
            for reservation in log.reservations.drain(..) {
                let taped = Taped {
                    stretch: reservation.stretch,
                    heir: self.bequeath(reservation.heir),
                    pass: reservation.pass,
                    thread: mailbox.thread,
                    thread_name: mailbox.thread_name.clone(),
                };
                (self.waiting).add_stretch(reservation.run, taped, reservation.previous as usize);
            }
        }
        for _ in 0..self.early_closings.len() {
            if let Some(closing) = self.early_closings.pop_front() {
                fresh.extend(self.close(closing));
            }
        }
        for (mailbox, log) in &*logs {
            fresh.extend((log.closings.iter()).filter_map(|&closing| self.close(closing)));
            for mark in &log.marks {
                let thread = (mailbox.thread, &mailbox.thread_name);
                let name = log.text(&mark.name);
                (self.results.outputs())
                    .for_each(|output| output.push_mark(mark.kind, name, mark.at, thread));
            }
        }
        // Only now, because a group must know all its children before it can finish.
        (fresh.drain(..)).for_each(|handle| self.finish_if_ready(handle));
    }

    /// The scopes that waited for this run. Give them back to `waiting.recycle`.
    pub fn take_run(&mut self, run: u64) -> RunScopes {
        let scopes = self.waiting.take(run);
        for taped in scopes.stretches.iter().filter(|taped| taped.pass != 0) {
            let end = taped
                .stretch
                .entries()
                .filter_map(|entry| entry.end())
                .max();
            self.extend_pass(NonZeroU64::new(taped.pass), end);
        }
        scopes
    }

    pub fn opening(&self, handle: Handle) -> Option<&Opening> {
        Some(&self.nodes[handle.index as usize].opening).filter(|opening| opening.id == handle.id)
    }

    /// An unlabelled pass gives its counts to the scope around it. So they come before any `settle`.
    pub fn count(&mut self, handle: Handle, counted: Invocations) {
        let owner = match self.opening(handle) {
            Some(opening) if opening.shown == Shown::Not => opening.parent.map(NonZeroU64::get),
            opening => opening.map(|opening| opening.id),
        };
        if let Some(&index) = owner.and_then(|id| self.indices.get(&id)) {
            let sum = self.nodes[index as usize]
                .invocations
                .get_or_insert_default();
            sum.vertex = sum.vertex.saturating_add(counted.vertex);
            sum.fragment = sum.fragment.saturating_add(counted.fragment);
            sum.compute = sum.compute.saturating_add(counted.compute);
        }
    }

    pub fn settle(&mut self, handle: Handle, outcome: Outcome) {
        let Some(node) = node_of(&mut self.nodes, handle) else {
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

    /// Finishes up to `limit` of the scopes that are on the stretch by now. Returns their number.
    #[inline]
    pub fn settle_stretch(
        &mut self,
        taped: &Taped,
        limit: usize,
        mut outcome_of: impl FnMut(Plan) -> Outcome,
    ) -> usize {
        let mut heir = taped.heir.and_then(|heir| node_of(&mut self.nodes, heir));
        let (thread, mut count) = ((taped.thread, &taped.thread_name), 0);
        for written in taped.stretch.entries().take(limit) {
            let entry = written.entry();
            let outcome = outcome_of(entry.plan);
            let verdict = outcome.verdict(entry.plan);
            (self.results).add_entry((written, &entry), thread, verdict, &outcome);
            if let Some(heir) = &mut heir {
                heir.inherit(verdict.timing, &outcome, entry.covered);
            }
            count += 1;
        }
        if let Some((node, handle)) = heir.zip(taped.heir) {
            node.awaited = node.awaited.saturating_sub(1);
            self.finish_if_ready(handle);
        }
        count
    }

    pub fn fail(&mut self, scopes: RunScopes, reason: Timing) {
        (scopes.nodes.iter()).for_each(|&node| self.settle(node, Outcome::failed(reason)));
        (scopes.stretches.iter()).for_each(|taped| _ = self.fail_stretch(taped, reason));
        self.waiting.recycle(scopes);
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
        for run in self.waiting.runs() {
            let mut scopes = self.take_run(run);
            let last = scopes.stretches.pop();
            self.fail(scopes, reason);
            // Its thread may write more scopes to it.
            if let Some(mut taped) = last {
                let count = self.fail_stretch(&taped, reason);
                taped.stretch.skip(count);
                (self.waiting).add_stretch(
                    run,
                    Taped {
                        heir: None,
                        ..taped
                    },
                    0,
                );
            }
        }
    }

    /// Ends everything that is left, as when the profiler goes.
    pub fn fail_all(&mut self, now: u64) {
        self.fail_runs(Timing::Unclosed);
        for handle in self.oldest_first().into_iter().rev() {
            self.abandon(handle, Timing::Unclosed, Some(now));
        }
    }

    /// Past the limit, makes room for a quarter of it. Scopes that are still open go last.
    pub fn expire_surplus(&mut self) {
        let len = |this: &Self| this.indices.len() + this.waiting.taped();
        if len(self) <= self.limit {
            return;
        }
        warn_once!(
            "more than {} scopes are unfinished, so the oldest get no time; \
             see Config::max_pending_scopes",
            self.limit
        );
        let mut runs: Vec<_> = self.waiting.taped_since().collect();
        runs.sort_unstable();
        let mut runs = runs.into_iter().peekable();
        let mut handles = self.oldest_first().into_iter().peekable();
        while len(self) > self.limit - self.limit / 4 {
            let next = handles.peek().map(|handle| self.age(*handle));
            let is_older = |&(start, _): &(u64, u64)| next.is_none_or(|next| (false, start) < next);
            if let Some((_, run)) = runs.next_if(is_older) {
                for taped in self.waiting.take_complete(run) {
                    self.fail_stretch(&taped, Timing::Expired);
                }
            } else if let Some(handle) = handles.next() {
                self.abandon(handle, Timing::Expired, None);
            } else {
                break;
            }
        }
        let nodes = &self.nodes;
        (self.waiting).retain_nodes(|handle| nodes[handle.index as usize].opening.id == handle.id);
    }

    fn fail_stretch(&mut self, taped: &Taped, reason: Timing) -> usize {
        self.settle_stretch(taped, usize::MAX, |_| Outcome::failed(reason))
    }

    /// By time, so that an heir on another thread comes before the scopes inside it.
    fn open_all(&mut self, logs: &[(Arc<Mailbox>, Log)], fresh: &mut Vec<Handle>) {
        if let [(mailbox, log)] = logs {
            let openings = log.openings.iter();
            return fresh.extend(openings.filter_map(|opening| self.open(opening, log, mailbox)));
        }
        let mut next = vec![0; logs.len()];
        while let Some((_, thread)) = (0..next.len())
            .filter_map(|thread| Some((logs[thread].1.openings.get(next[thread])?.start, thread)))
            .min()
        {
            let (mailbox, log) = &logs[thread];
            // Once under way, a thread carries on for as long as its heirs are known.
            for (taken, opening) in log.openings[next[thread]..].iter().enumerate() {
                if taken > 0 && opening.heir != 0 && !self.indices.contains_key(&opening.heir) {
                    break;
                }
                fresh.extend(self.open(opening, log, mailbox));
                next[thread] += 1;
            }
        }
    }

    /// Has the scope with this id wait for one more.
    fn bequeath(&mut self, id: u64) -> Option<Handle> {
        let &index = self.indices.get(&NonZeroU64::new(id)?.get())?;
        self.nodes[index as usize].awaited += 1;
        Some(Handle { index, id })
    }

    /// Nobody sees a pass end, so its recording lasts as long as that of the scopes in it.
    fn extend_pass(&mut self, id: Option<NonZeroU64>, end: Option<u64>) {
        if let Some(&index) = id.and_then(|id| self.indices.get(&id.get())) {
            let opening = &mut self.nodes[index as usize].opening;
            if opening.is_pass {
                opening.end = opening.end.max(end);
            }
        }
    }

    /// Returns the scope if it may be ready at once.
    fn open(&mut self, opening: &Opening, log: &Log, mailbox: &Mailbox) -> Option<Handle> {
        self.extend_pass(opening.parent, opening.end);
        let heir = self.bequeath(opening.heir);
        let index = self.free.pop().unwrap_or(self.nodes.len() as u32);
        if index as usize == self.nodes.len() {
            self.nodes.push(Node::blank(opening, mailbox));
        }
        let (node, name) = (&mut self.nodes[index as usize], log.text(&opening.name));
        node.opening = opening.clone();
        name.clone_into(&mut node.name);
        if opening.shown != Shown::Not {
            let rolling = &mut self.results.rolling;
            node.path = rolling.path(opening.parent_path, (name, hash_name(name)), opening.start);
        }
        if node.thread != mailbox.thread {
            (node.thread, node.thread_name) = (mailbox.thread, mailbox.thread_name.clone());
        }
        (node.heir, node.awaited, node.incomplete, node.invocations) = (heir, 0, false, None);
        (node.outcome, node.awaits_run) = (Outcome::default(), opening.run.is_some());
        self.indices.insert(opening.id, index);

        let handle = Handle {
            index,
            id: opening.id,
        };
        let Some(run) = opening.run else {
            return Some(handle);
        };
        self.waiting.of(run.get()).nodes.push(handle);
        None
    }

    fn close(&mut self, closing: Closing) -> Option<Handle> {
        if closing.is_taped {
            self.waiting.add_closing(closing);
            return None;
        }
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
        let parent = opening.parent;
        self.extend_pass(parent, Some(closing.at));
        Some(Handle {
            index,
            id: closing.id,
        })
    }

    /// A loop, since a long chain of heirs can become ready at once.
    fn finish_if_ready(&mut self, handle: Handle) {
        let mut next = Some(handle);
        while let Some(handle) = next
            && node_of(&mut self.nodes, handle).is_some_and(|node| node.is_ready())
        {
            next = self.finish(handle);
        }
    }

    /// Returns its heir.
    fn finish(&mut self, handle: Handle) -> Option<Handle> {
        let node = &mut self.nodes[handle.index as usize];
        let (verdict, heir) = (node.verdict(), node.heir);
        self.results.add_node(node, verdict);

        let pair = heir.map(|heir| [handle.index as usize, heir.index as usize]);
        if let Some(Ok([node, above])) = pair.map(|pair| self.nodes.get_disjoint_mut(pair))
            && heir.is_some_and(|heir| heir.id == above.opening.id)
        {
            above.awaited = above.awaited.saturating_sub(1);
            above.inherit(verdict.timing, &node.outcome, node.opening.covered);
            if verdict.timing == Timing::Derived {
                above.busy.add_all(&node.busy);
            }
        }
        let node = &mut self.nodes[handle.index as usize];
        node.opening.id = 0;
        node.busy.clear();
        self.indices.remove(&handle.id);
        self.free.push(handle.index);
        heir
    }

    /// Sorts the closed before the open, and each by their start.
    fn age(&self, handle: Handle) -> (bool, u64) {
        let opening = &self.nodes[handle.index as usize].opening;
        (opening.end.is_none(), opening.start)
    }

    fn oldest_first(&self) -> Vec<Handle> {
        let handle = |(&id, &index): (&u64, &u32)| Handle { index, id };
        let mut handles: Vec<_> = self.indices.iter().map(handle).collect();
        handles.sort_unstable_by_key(|&handle| (self.age(handle), handle.id));
        handles
    }

    fn abandon(&mut self, handle: Handle, reason: Timing, end: Option<u64>) {
        let Some(node) = node_of(&mut self.nodes, handle) else {
            return;
        };
        node.opening.end = node.opening.end.or(end).or(Some(node.opening.start));
        node.opening.plan = Plan::Untimed(reason);
        (node.outcome, node.awaits_run, node.awaited) = (Outcome::default(), false, 0);
        self.finish_if_ready(handle);
    }
}

#[inline]
fn node_of(nodes: &mut [Node], handle: Handle) -> Option<&mut Node> {
    (nodes.get_mut(handle.index as usize)).filter(|node| node.opening.id == handle.id)
}
