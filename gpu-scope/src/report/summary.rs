//! A trace's statistics by scope path.

use std::{cmp::Reverse, collections::BTreeMap, time::Duration};

use super::{Grouping, Row, Times, coverage::Coverage, extras::Extras, paths::Paths, row::Node};
use crate::{Timing, Trace, trace::Side};

/// A trace's statistics by scope path. It prints as an indented table.
///
/// ```
/// # let trace = gpu_scope::Trace::default();
/// let summary = trace.summary();
/// println!("{summary}");
/// for row in summary.rows() {
///     if let Some(gpu) = row.gpu() {
///         println!("{}: {:?}", row.path().join(" > "), gpu.median());
///     }
/// }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Summary {
    nodes: Vec<Node>,
    pub(super) extras: Extras,
    /// The nodes that are shown, in order.
    pub(super) shown: Vec<u32>,
    pub(super) flat: bool,
    pub(super) levels: usize,
    side: Side,
    pub(super) busy: u64,
    extent: u64,
    delay: Option<Times>,
    untimed: BTreeMap<Timing, u64>,
    pub(super) scopes: usize,
    pub(super) skipped: usize,
    pub(super) frames: usize,
    /// The device, the clock, the losses, and the text of the nodes' names.
    pub(super) context: Trace,
}

/// What the rows of a [`Summary`] can be sorted by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Column {
    /// The total time.
    Total,
    /// The self time.
    SelfTime,
    /// The median time.
    Median,
    /// The 95th percentile.
    P95,
    /// The number of scopes.
    Count,
    /// The scope's name.
    Name,
}

impl Trace {
    /// Statistics by scope path. A scope whose parent is in another trace counts as a root.
    pub fn summary(&self) -> Summary {
        Summary::new(self, Grouping::default())
    }
}

impl Summary {
    /// Like [`Trace::summary`], with a say in what is counted.
    pub fn new(trace: &Trace, grouping: Grouping) -> Self {
        Self::of_paths(trace, &Paths::new(trace, grouping))
    }

    /// Nodes have the same positions as their paths.
    pub(super) fn of_paths(trace: &Trace, paths: &Paths<'_>) -> Self {
        let records = &trace.records;
        let kept = || (records.iter().zip(&paths.kept)).filter_map(|(r, &kept)| kept.then_some(r));
        let side = match kept().any(|record| record.gpu.is_some()) {
            true => Side::Gpu,
            false => Side::Cpu,
        };
        let coverage = Coverage::new(paths, side);
        let shown = paths.in_tree_order(trace);

        let (mut context, mut extras) = (Trace::default(), Extras::default());
        context.append_context(trace);
        let mut nanos = Vec::new();
        let nodes = paths.list.iter().enumerate().map(|(nth, path)| {
            let members = paths.members(nth).map(|at| &records[at]);
            extras.add(nth as u32, members.clone());
            let [gpu, cpu] = [Side::Gpu, Side::Cpu].map(|side| {
                nanos.clear();
                nanos.extend(paths.members(nth).filter_map(|at| paths.time(at, side)));
                Times::of(&mut nanos)
            });
            let self_times = paths.members(nth).map(|at| coverage.self_times[at]);
            Node {
                name: context.add_text(&path.name),
                parent: path.parent,
                depth: path.depth,
                color: members.clone().next().and_then(|record| record.color),
                count: members.count() as u32,
                gpu,
                cpu,
                self_time: self_times.fold(0, u64::saturating_add),
            }
        });
        let nodes = nodes.collect();
        let mut untimed = BTreeMap::new();
        for (timing, count) in extras.all_untimed() {
            *untimed.entry(timing).or_default() += u64::from(count);
        }

        let mut delays: Vec<u64> = (kept().filter(|record| record.outermost))
            .filter_map(|record| Some(record.gpu?.start.saturating_sub(record.cpu?.end)))
            .collect();
        let scopes = paths.kept.iter().filter(|&&kept| kept).count();
        Self {
            nodes,
            extras,
            shown,
            flat: false,
            levels: usize::MAX,
            side,
            busy: coverage.busy,
            extent: coverage.extent,
            delay: Times::of(&mut delays),
            untimed,
            scopes,
            skipped: records.len() - scopes,
            frames: trace.frames().count(),
            context,
        }
    }

    /// The rows as they are printed: by default depth first, in the order of recording.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> + Clone {
        self.shown.iter().map(|&at| self.row(at))
    }

    /// The row with this path, such as `["frame", "shadows"]`.
    pub fn get(&self, path: &[&str]) -> Option<Row<'_>> {
        self.rows()
            .find(|row| Some(&row.name()) == path.last() && row.path() == path)
    }

    /// The time during which any timed scope was running. `None` if no scope has a GPU time.
    pub fn gpu_busy(&self) -> Option<Duration> {
        (self.side == Side::Gpu).then(|| Duration::from_nanos(self.busy))
    }

    /// The rest of the time from the first timed scope to the last. Work outside scopes, and that
    /// of other programs, counts as idle.
    pub fn gpu_idle(&self) -> Option<Duration> {
        (self.side == Side::Gpu).then(|| Duration::from_nanos(self.extent - self.busy))
    }

    /// The delays from the end of each outermost recording to the start of its execution.
    pub fn delay(&self) -> Option<Times> {
        self.delay
    }

    /// How many scopes have no GPU time, by reason.
    pub fn untimed(&self) -> impl Iterator<Item = (Timing, u64)> {
        self.untimed.iter().map(|(&timing, &count)| (timing, count))
    }

    /// Keeps the top `levels` of the tree. The figures stay as they are.
    pub fn max_depth(mut self, levels: usize) -> Self {
        self.levels = self.levels.min(levels);
        let nodes = &self.nodes;
        self.shown
            .retain(|&at| (nodes[at as usize].depth as usize) < levels);
        self
    }

    /// Keeps the scopes whose name contains the text, in any case, and what is inside them. Unless
    /// the summary is [flat](Self::flat), their ancestors stay too.
    pub fn filter(mut self, text: &str) -> Self {
        let text = text.to_lowercase();
        let mut keep = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            let inside = node.parent.is_some_and(|parent| keep[parent as usize]);
            let name = self.context.text(node.name);
            keep.push(inside || name.to_lowercase().contains(&text));
        }
        for (at, node) in self.nodes.iter().enumerate().rev() {
            if let Some(parent) = node.parent.filter(|_| keep[at] && !self.flat) {
                keep[parent as usize] = true;
            }
        }
        self.shown.retain(|&at| keep[at as usize]);
        self
    }

    /// Makes it a list of whole paths, with the largest self time first.
    pub fn flat(mut self) -> Self {
        self.flat = true;
        self.sorted_by(Column::SelfTime)
    }

    /// Sorts siblings, or all rows if it is [flat](Self::flat): names upwards, numbers downwards.
    ///
    /// ```
    /// use gpu_scope::report::Column;
    /// # let trace = gpu_scope::Trace::default();
    ///
    /// println!("{}", trace.summary().filter("bloom").max_depth(3).sorted_by(Column::P95));
    /// ```
    pub fn sorted_by(mut self, column: Column) -> Self {
        let mut sorted = std::mem::take(&mut self.shown);
        sorted.sort_by_cached_key(|&at| {
            let row = self.row(at);
            let (number, name) = match column {
                Column::Total => (row.times().map(|times| times.total()), ""),
                Column::SelfTime => (row.self_time(), ""),
                Column::Median => (row.times().map(|times| times.median()), ""),
                Column::P95 => (row.times().map(|times| times.p95()), ""),
                Column::Count => (Some(Duration::from_nanos(row.count())), ""),
                Column::Name => (None, row.name()),
            };
            (Reverse(number), name)
        });
        self.shown = match self.flat {
            true => sorted,
            false => super::paths::depth_first(sorted, |at| self.nodes[at as usize].parent),
        };
        self
    }

    pub(super) fn row(&self, at: u32) -> Row<'_> {
        Row {
            summary: self,
            node: &self.nodes[at as usize],
            at,
        }
    }
}
