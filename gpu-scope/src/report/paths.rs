//! Groups scopes by their path: the names from a root down to the scope. Or by name alone.

use std::{borrow::Cow, hash::BuildHasher};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::warm_up::WarmUp;
use crate::{
    Timing, Trace,
    trace::{CommandCounts, Forest, Record, Side},
};

/// How scopes are gathered into rows.
///
/// ```
/// use gpu_scope::report::{Grouping, Summary};
/// # let trace = gpu_scope::Trace::default();
///
/// let summary = Summary::new(&trace, Grouping::default().skip_warmup(3));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Grouping {
    warmup: usize,
    merge_numbers: bool,
    pub(super) by_name: bool,
}

impl Grouping {
    /// Leaves out the first `count` of each outermost scope that repeats, and all inside them.
    /// Their time is taken off the scopes around them too.
    pub fn skip_warmup(mut self, count: usize) -> Self {
        self.warmup = count;
        self
    }

    /// Counts `frame 1`, `frame 2` and so on as one scope, `frame #`. Digits that follow a letter,
    /// as in `LZ77`, stay.
    pub fn merge_numbers(mut self, merge: bool) -> Self {
        self.merge_numbers = merge;
        self
    }

    /// Adds up a scope over all the places that it is called from: there is one row for each name,
    /// and no tree. A scope inside another of its name counts only once in the total.
    pub fn by_name(mut self, by_name: bool) -> Self {
        self.by_name = by_name;
        self
    }
}

pub(super) struct Path<'a> {
    pub name: Cow<'a, str>,
    pub parent: Option<u32>,
    pub depth: u32,
    members: std::ops::Range<u32>,
}

/// All records, sorted into paths.
pub(super) struct Groups<'a> {
    /// Parents come before their children.
    pub list: Vec<Path<'a>>,
    of_record: Vec<u32>,
    /// Records, by path and then by time.
    members: Vec<u32>,
}

impl<'a> Groups<'a> {
    fn new(trace: &'a Trace, forest: &Forest, grouping: Grouping) -> Self {
        let mut list: Vec<Path<'a>> = Vec::new();
        let mut of_record = vec![0u32; trace.len()];
        // By a hash of the parent and the name, which takes a third of the room that they would.
        let mut known: FxHashMap<u64, u32> = FxHashMap::default();
        for at in forest.parents_first() {
            let mut name = Cow::Borrowed(trace.text(trace.records[at].name));
            if grouping.merge_numbers && name.bytes().any(|byte| byte.is_ascii_digit()) {
                name = Cow::Owned(without_numbers(&name));
            }
            let parent = forest.parent(at).filter(|_| !grouping.by_name);
            let parent = parent.map(|parent| of_record[parent]);
            let mut key = FxBuildHasher.hash_one((parent, &name));
            let is_another = |path: &Path<'_>| path.parent != parent || path.name != name;
            while known
                .get(&key)
                .is_some_and(|&path| is_another(&list[path as usize]))
            {
                key = key.wrapping_add(1);
            }
            of_record[at] = *known.entry(key).or_insert_with(|| {
                list.push(Path {
                    name,
                    parent,
                    depth: parent.map_or(0, |_| forest.depths[at]),
                    members: 0..0,
                });
                list.len() as u32 - 1
            });
            list[of_record[at] as usize].members.end += 1;
        }
        drop(known);

        let mut next = 0;
        for path in &mut list {
            let count = path.members.end;
            path.members = next..next;
            next += count;
        }
        let mut members = vec![0; trace.len()];
        for (at, &path) in (0..).zip(&of_record) {
            let range = &mut list[path as usize].members;
            members[range.end as usize] = at;
            range.end += 1;
        }
        for path in &list {
            members[path.members.start as usize..path.members.end as usize]
                .sort_by_cached_key(|&at| start_of(trace, at as usize));
        }
        Self {
            list,
            of_record,
            members,
        }
    }

    /// The path's records, earliest first.
    pub fn members(&self, path: usize) -> &[u32] {
        let range = &self.list[path].members;
        &self.members[range.start as usize..range.end as usize]
    }

    /// For each record, the nearest ancestor in the same group.
    fn namesakes(&self, forest: &Forest) -> Vec<Option<u32>> {
        let parent = |at: u32| forest.parent(at as usize).map(|up| up as u32);
        let mut namesakes = vec![None; self.of_record.len()];
        let mut innermost: Vec<Option<u32>> = vec![None; self.list.len()];
        let mut open: Vec<u32> = Vec::new();
        for at in depth_first(forest.order.clone(), parent) {
            while let Some(left) = open.pop_if(|top| Some(*top) != parent(at)) {
                innermost[self.of_record[left as usize] as usize] = namesakes[left as usize];
            }
            namesakes[at as usize] = innermost[self.of_record[at as usize] as usize].replace(at);
            open.push(at);
        }
        namesakes
    }
}

/// A trace's scopes as a [`Grouping`] gathers them.
pub(super) struct Paths<'a> {
    pub records: &'a [Record],
    pub forest: Forest,
    /// Parents come before their children.
    pub list: Vec<Path<'a>>,
    /// For each record, whether it is past the warm-up.
    pub kept: Vec<bool>,
    pub warm_up: WarmUp,
    pub by_name: bool,
    pub lacks_tracker: bool,
    of_record: Vec<u32>,
    members: Vec<u32>,
    /// By name: for each record, the nearest ancestor that has its name. Otherwise empty.
    namesakes: Vec<Option<u32>>,
}

impl<'a> Paths<'a> {
    pub fn new(trace: &'a Trace, grouping: Grouping) -> Self {
        let forest = Forest::new(&trace.records);
        // What repeats is a matter of the tree, however the rows are gathered.
        let mut groups = Groups::new(trace, &forest, grouping.by_name(false));
        let warm_up = WarmUp::new(trace, &forest, &groups, grouping.warmup);
        let mut namesakes = Vec::new();
        if grouping.by_name {
            drop(groups);
            groups = Groups::new(trace, &forest, grouping);
            namesakes = groups.namesakes(&forest);
        }
        Self {
            records: &trace.records,
            forest,
            list: groups.list,
            kept: (0..trace.len()).map(|at| !warm_up.skips(at)).collect(),
            warm_up,
            by_name: grouping.by_name,
            lacks_tracker: trace.lacks_tracker(),
            of_record: groups.of_record,
            members: groups.members,
            namesakes,
        }
    }

    pub fn path_of(&self, at: usize) -> u32 {
        self.of_record[at]
    }

    /// The path's records that are past the warm-up, earliest first.
    pub fn members(&self, path: usize) -> impl Iterator<Item = usize> + Clone {
        let range = &self.list[path].members;
        let all = self.members[range.start as usize..range.end as usize].iter();
        all.map(|&at| at as usize).filter(|&at| self.kept[at])
    }

    /// What the statistics take from a record: its span, less the warm-up inside it and, on the
    /// GPU, its gaps.
    pub fn time(&self, at: usize, side: Side) -> Option<u64> {
        let whole = side.time(&self.records[at])?;
        Some(whole.saturating_sub(self.warm_up.time_inside(at, side)))
    }

    /// What the record adds to its row's total: its time, less what a scope of the same row around
    /// it already holds.
    pub fn added_time(&self, at: usize, side: Side) -> Option<u64> {
        let time = self.time(at, side)?;
        Some(time.saturating_sub(self.counted_above(at, side)))
    }

    /// What the record adds to its row's commands: its own, less the warm-up's. `None` if they are
    /// not counted, or a scope of the same row around it holds them.
    pub fn added_commands(&self, at: usize) -> Option<CommandCounts> {
        let own = self.records[at].commands?;
        let is_held = self.namesakes_above(at).any(|up| up.commands.is_some());
        (!is_held).then(|| own.without(&self.warm_up.commands_inside(at)))
    }

    /// Whether the record's GPU time may lack some of its work.
    pub fn is_lower_bound(&self, at: usize) -> bool {
        let record = &self.records[at];
        record.timing == Timing::Derived && (self.lacks_tracker || record.is_partial)
    }

    /// How much of the record's span lies within a scope of the same row around it.
    pub fn counted_above(&self, at: usize, side: Side) -> u64 {
        let record = &self.records[at];
        let Some(span) = side.span(record) else {
            return 0;
        };
        let mut most = 0;
        for above in self.namesakes_above(at) {
            if let Some(bounds) = side.span(above)
                && side.can_hold(above, record)
            {
                most = most.max(span.within(bounds).len());
            }
            if most == span.len() {
                break;
            }
        }
        most
    }

    /// The record's ancestors in the same row, nearest first.
    pub fn namesakes_above(&self, at: usize) -> impl Iterator<Item = &Record> {
        let namesake = |&at: &usize| Some((*self.namesakes.get(at)?)? as usize);
        std::iter::successors(namesake(&at), namesake).map(|above| &self.records[above])
    }

    /// Depth first, with siblings in the order in which they first began. An adopted scope has no
    /// time of recording, so it and its siblings go by when they first ran.
    pub fn in_tree_order(&self, trace: &Trace) -> Vec<u32> {
        let adopted = (0..trace.len()).filter(|&at| self.kept[at] && self.records[at].is_adopted());
        let adopting: FxHashSet<Option<u32>> = adopted
            .map(|at| self.list[self.path_of(at) as usize].parent)
            .collect();
        let began = |path: usize| {
            let first = start_of(trace, self.members(path).next()?);
            if !adopting.contains(&self.list[path].parent) {
                return Some(first);
            }
            let spans = self.members(path).filter_map(|at| self.records[at].gpu);
            Some(spans.map(|span| span.start).min().unwrap_or(first))
        };
        let paths = self.list.iter().enumerate();
        let mut sorted: Vec<_> = paths
            .filter_map(|(at, path)| Some((began(at)?, &path.name, at as u32)))
            .collect();
        sorted.sort_unstable();
        let sorted = sorted.into_iter().map(|(.., at)| at).collect();
        depth_first(sorted, |at| self.list[at as usize].parent)
    }
}

/// Puts each node after its parent, and keeps the order of siblings.
pub(super) fn depth_first(nodes: Vec<u32>, parent: impl Fn(u32) -> Option<u32>) -> Vec<u32> {
    let room = nodes.iter().max().map_or(0, |&last| last as usize + 1);
    let mut first_root = None;
    let mut first_children = vec![None; room];
    let mut next_siblings = vec![None; room];
    for &node in nodes.iter().rev() {
        let first = match parent(node) {
            Some(parent) => first_children.get_mut(parent as usize),
            None => Some(&mut first_root),
        };
        next_siblings[node as usize] = first.and_then(|first| first.replace(node));
    }
    let mut order = nodes;
    order.clear();
    let mut pending = Vec::from_iter(first_root);
    while let Some(node) = pending.pop() {
        order.push(node);
        pending.extend(next_siblings[node as usize]);
        pending.extend(first_children[node as usize]);
    }
    order
}

fn start_of(trace: &Trace, at: usize) -> u64 {
    trace.records[at].start().unwrap_or(u64::MAX)
}

pub(super) fn without_numbers(name: &str) -> String {
    let mut merged = String::with_capacity(name.len());
    for c in name.chars() {
        if !c.is_ascii_digit() || merged.ends_with(char::is_alphanumeric) {
            merged.push(c);
        } else if !merged.ends_with('#') {
            merged.push('#');
        }
    }
    merged
}
