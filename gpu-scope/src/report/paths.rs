//! Groups scopes by their path: the names from a root down to the scope.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::{
    Trace,
    trace::{Forest, Record, Side},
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
    pub(super) warmup: usize,
    merge_numbers: bool,
}

impl Grouping {
    /// Leaves out the first `runs` of each outermost scope that repeats, and all inside them.
    /// Their time is taken off the scopes around them too.
    pub fn skip_warmup(mut self, runs: usize) -> Self {
        self.warmup = runs;
        self
    }

    /// Counts `frame 1`, `frame 2` and so on as one scope, `frame #`. Digits that follow a letter,
    /// as in `LZ77`, stay.
    pub fn merge_numbers(mut self, merge: bool) -> Self {
        self.merge_numbers = merge;
        self
    }
}

pub(super) struct Path<'a> {
    pub name: Cow<'a, str>,
    pub parent: Option<u32>,
    pub depth: u32,
    members: std::ops::Range<u32>,
}

pub(super) struct Paths<'a> {
    pub records: &'a [Record],
    pub forest: Forest,
    /// Parents come before their children.
    pub list: Vec<Path<'a>>,
    /// For each record, whether it is past the warm-up.
    pub kept: Vec<bool>,
    /// For each record, the CPU and GPU time of the warm-up inside it. Empty with no warm-up.
    skipped_inside: Vec<[u64; 2]>,
    /// Records, by path and then by time.
    members: Vec<u32>,
}

impl<'a> Paths<'a> {
    pub fn new(trace: &'a Trace, grouping: Grouping) -> Self {
        let forest = Forest::new(&trace.records);
        let mut list: Vec<Path<'a>> = Vec::new();
        let mut of_record = vec![0u32; trace.len()];
        let mut known = FxHashMap::default();
        for at in forest.parents_first() {
            let mut name = Cow::Borrowed(trace.text(trace.records[at].name));
            if grouping.merge_numbers && name.bytes().any(|byte| byte.is_ascii_digit()) {
                name = Cow::Owned(without_numbers(&name));
            }
            let parent = forest.parent(at).map(|parent| of_record[parent]);
            of_record[at] = *known.entry((parent, name)).or_insert_with_key(|key| {
                list.push(Path {
                    name: key.1.clone(),
                    parent,
                    depth: forest.depths[at],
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
        let mut paths = Self {
            records: &trace.records,
            skipped_inside: Vec::new(),
            forest,
            list,
            kept: vec![true; trace.len()],
            members,
        };
        paths.skip_warmup(grouping.warmup);
        paths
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
        let whole = whole_time(&self.records[at], side)?;
        Some(whole.saturating_sub(self.skipped_inside(at, side)))
    }

    pub fn skipped_inside(&self, at: usize, side: Side) -> u64 {
        (self.skipped_inside.get(at)).map_or(0, |times| times[side as usize])
    }

    /// Depth first, with siblings in the order in which they first began.
    pub fn in_tree_order(&self, trace: &Trace) -> Vec<u32> {
        let began = |path| self.members(path).next().map(|at| start_of(trace, at));
        let mut sorted: Vec<_> = (self.list.iter().enumerate())
            .filter_map(|(at, path)| Some((began(at)?, &path.name, at as u32)))
            .collect();
        sorted.sort_unstable();
        let sorted = sorted.into_iter().map(|(.., at)| at).collect();
        depth_first(sorted, |at| self.list[at as usize].parent)
    }

    fn skip_warmup(&mut self, runs: usize) {
        if runs == 0 {
            return;
        }
        let mut repeats = Vec::with_capacity(self.list.len());
        for path in &self.list {
            let inside_repeat = path.parent.is_some_and(|parent| repeats[parent as usize]);
            repeats.push(inside_repeat || path.members.len() > 1);
            if !inside_repeat && path.members.len() > 1 {
                for member in path.members.clone().take(runs) {
                    self.kept[self.members[member as usize] as usize] = false;
                }
            }
        }
        for at in self.forest.parents_first() {
            self.kept[at] &= self.forest.parent(at).is_none_or(|up| self.kept[up]);
        }

        self.skipped_inside = vec![[0; 2]; self.records.len()];
        for at in self.forest.parents_first().rev() {
            let Some(parent) = self.forest.parent(at) else {
                continue;
            };
            for side in [Side::Cpu, Side::Gpu] {
                let own = whole_time(&self.records[at], side).filter(|_| !self.kept[at]);
                let skipped = own.unwrap_or(self.skipped_inside(at, side));
                let sum = &mut self.skipped_inside[parent][side as usize];
                *sum = sum.saturating_add(skipped);
            }
        }
    }
}

/// Puts each node after its parent, and keeps the order of siblings.
pub(super) fn depth_first(mut nodes: Vec<u32>, parent: impl Fn(u32) -> Option<u32>) -> Vec<u32> {
    nodes.sort_by_cached_key(|&node| parent(node));
    let children = |of: Option<u32>| {
        let from = &nodes[nodes.partition_point(|&node| parent(node) < of)..];
        let count = from.iter().take_while(|&&node| parent(node) == of).count();
        from[..count].iter().rev().copied()
    };
    let mut order = Vec::with_capacity(nodes.len());
    let mut pending: Vec<u32> = children(None).collect();
    while let Some(node) = pending.pop() {
        order.push(node);
        pending.extend(children(Some(node)));
    }
    order
}

fn whole_time(record: &Record, side: Side) -> Option<u64> {
    side.span(record).map(|span| match side {
        Side::Cpu => span.len(),
        Side::Gpu => record.busy,
    })
}

fn start_of(trace: &Trace, at: usize) -> u64 {
    let record = &trace.records[at];
    record
        .cpu
        .or(record.gpu)
        .map_or(u64::MAX, |span| span.start)
}

fn without_numbers(name: &str) -> String {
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
