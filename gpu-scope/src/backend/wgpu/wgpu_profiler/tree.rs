//! One frame's results as one tree, with the program's own scopes and ours nested as they ran.

use std::{cmp::Reverse, ops::Range};

use wgpu_profiler::GpuTimerQueryResult;

use super::frame::{Frame, Tag};
use crate::{
    collect::import::ImportedScope,
    id::{ScopeId, ScopeIds},
};

struct Node {
    /// Its children are kept apart. `None` for a scope of ours that had no query.
    result: Option<GpuTimerQueryResult>,
    id: ScopeId,
    parent: Option<usize>,
    /// Its place in the order in which queries ended.
    ended: usize,
    /// That of its outermost ancestor in wgpu-profiler's tree.
    root_ended: usize,
}

/// The frame's scopes come first, at their own indices, and then the program's, parents first.
pub struct Tree {
    nodes: Vec<Node>,
    ours: usize,
    ended: usize,
    ids: ScopeIds,
}

impl Tree {
    pub fn new(results: Vec<GpuTimerQueryResult>, frame: &Frame) -> Self {
        let nodes = frame.scopes.iter().map(|scope| Node {
            result: None,
            id: scope.id,
            parent: scope.parent,
            ended: 0,
            root_ended: 0,
        });
        let mut tree = Self {
            nodes: nodes.collect(),
            ours: frame.scopes.len(),
            ended: 0,
            ids: ScopeIds::default(),
        };
        for (root_ended, result) in results.into_iter().enumerate() {
            tree.add(result, None, root_ended);
        }
        tree
    }

    /// The time of one of the frame's scopes, if it had a query.
    pub fn time_of(&mut self, scope: usize) -> Option<&mut Option<Range<f64>>> {
        Some(&mut self.nodes[scope].result.as_mut()?.time)
    }

    /// Neither side knows the other's open scopes, so a scope goes beneath one of the other side's
    /// whose time encloses its own. Returns the ids of ours that moved, and of their new parents.
    pub fn interleave(&mut self) -> Vec<(ScopeId, ScopeId)> {
        let mut timed: Vec<_> = (0..self.nodes.len())
            .filter_map(|index| {
                Some((
                    index,
                    self.nodes[index]
                        .time()
                        .filter(|time| is_sound(time))?
                        .clone(),
                ))
            })
            .collect();
        timed.sort_by(|(a, first), (b, second)| {
            let outer_first = |&index: &usize| Reverse(self.nodes[index].ended);
            first
                .start
                .total_cmp(&second.start)
                .then(second.end.total_cmp(&first.end))
                .then(outer_first(a).cmp(&outer_first(b)))
        });
        let (mut around, mut moved) = (Vec::<(usize, Range<f64>)>::new(), Vec::new());
        for (index, time) in timed {
            while around.pop_if(|(_, outer)| outer.end < time.end).is_some() {}
            // An empty scope at another's edge may as well be its neighbour.
            let encloses = |outer: &Range<f64>| {
                time.start < outer.end && outer.start < time.end && time.end <= outer.end
            };
            let host = around
                .iter()
                .rev()
                .take_while(|&&(outer, _)| Some(outer) != self.nodes[index].parent)
                .find(|(outer, span)| encloses(span) && self.may_adopt(*outer, index));
            if let Some(&(host, _)) = host {
                self.nodes[index].parent = Some(host);
                if index < self.ours {
                    moved.push((self.nodes[index].id, self.nodes[host].id));
                }
            }
            around.push((index, time));
        }
        moved
    }

    /// The program's own scopes. A tick lasts `period` nanoseconds.
    pub fn own_scopes(&self, period: f64) -> Vec<ImportedScope<'_>> {
        (self.nodes[self.ours..].iter())
            .filter_map(|node| {
                Some(ImportedScope {
                    id: node.id,
                    parent: node.parent.map(|parent| self.nodes[parent].id),
                    name: &node.result.as_ref()?.label,
                    ticks: node.time().map(|time| ticks(time, period)),
                })
            })
            .collect()
    }

    pub fn into_results(mut self, frame: &Frame) -> Vec<GpuTimerQueryResult> {
        // A scope with no query ended no sooner than the last one inside it.
        for index in (0..self.ours).rev() {
            if let Some(parent) = self.nodes[index].parent {
                self.nodes[parent].ended = self.nodes[parent].ended.max(self.nodes[index].ended);
            }
        }
        let mut order: Vec<_> = (0..self.nodes.len()).collect();
        order.sort_by_key(|&index| self.nodes[index].ended);
        let (mut roots, mut children) = (Vec::new(), vec![Vec::new(); self.nodes.len()]);
        for index in order {
            match self.nodes[index].parent {
                Some(parent) => children[parent].push(index),
                None => roots.push(index),
            }
        }
        for siblings in &mut children {
            // Between the two sides, that order is known only of roots.
            let is_ours = |&index: &usize| index < self.ours;
            if siblings.iter().any(is_ours) && !siblings.iter().all(is_ours) {
                siblings.sort_by_key(|&index| Some(ticks(self.nodes[index].time()?, 1.0)));
            }
        }
        roots
            .into_iter()
            .filter_map(|root| self.assemble(root, &children, frame))
            .filter(is_named)
            .collect()
    }

    fn add(&mut self, mut result: GpuTimerQueryResult, parent: Option<usize>, root_ended: usize) {
        let index = match Tag::parse(&result.label) {
            Some(Tag::Scope(index)) if index < self.ours => index,
            Some(_) => return,
            None => {
                self.nodes.push(Node {
                    result: None,
                    id: self.ids.next(),
                    parent,
                    ended: 0,
                    root_ended,
                });
                self.nodes.len() - 1
            }
        };
        for child in std::mem::take(&mut result.nested_queries) {
            self.add(child, Some(index), root_ended);
        }
        self.ended += 1;
        let node = &mut self.nodes[index];
        node.result = Some(result);
        node.ended = self.ended;
        node.root_ended = root_ended;
    }

    fn may_adopt(&self, outer: usize, inner: usize) -> bool {
        let (host, node) = (&self.nodes[outer], &self.nodes[inner]);
        let thread = |node: &Node| node.result.as_ref().map(|result| result.tid);
        let mut lineage = std::iter::successors(Some(outer), |&index| self.nodes[index].parent);
        (outer < self.ours) != (inner < self.ours)
            && thread(host) == thread(node)
            && !lineage.clone().any(|ancestor| ancestor == inner)
            && match node.parent {
                Some(parent) => lineage.any(|ancestor| ancestor == parent),
                // Passes that only overlap on the GPU fail this.
                None => host.root_ended > node.root_ended,
            }
    }

    /// An unlabelled pass keeps its tag for a label, until its parent has taken its time.
    fn assemble(
        &mut self,
        index: usize,
        children: &[Vec<usize>],
        frame: &Frame,
    ) -> Option<GpuTimerQueryResult> {
        let inside: Vec<_> = (children[index].iter())
            .filter_map(|&child| self.assemble(child, children, frame))
            .collect();
        // The puffin bridge drops all that is inside a scope with no time.
        let mut result = self.nodes[index].result.take().or_else(|| {
            let times = inside.iter().filter_map(|child| child.time.clone());
            Some(GpuTimerQueryResult {
                label: String::new(),
                pid: inside.first()?.pid,
                tid: inside.first()?.tid,
                time: times.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)),
                nested_queries: Vec::new(),
            })
        })?;
        if let Some(name) = frame
            .scopes
            .get(index)
            .and_then(|scope| scope.name.as_ref())
        {
            result.label.clone_from(name);
        }
        for child in inside {
            if is_named(&child) {
                result.nested_queries.push(child);
            } else {
                result.nested_queries.extend(child.nested_queries);
            }
        }
        Some(result)
    }
}

impl Node {
    fn time(&self) -> Option<&Range<f64>> {
        self.result.as_ref()?.time.as_ref()
    }
}

fn is_named(result: &GpuTimerQueryResult) -> bool {
    Tag::parse(&result.label).is_none()
}

pub fn is_sound(time: &Range<f64>) -> bool {
    0.0 < time.start && time.start <= time.end
}

/// What is no number, or negative, becomes zero.
pub fn ticks(seconds: &Range<f64>, period: f64) -> (u64, u64) {
    let ticks = |seconds: f64| (seconds * 1e9 / period).round() as u64;
    (ticks(seconds.start), ticks(seconds.end))
}
