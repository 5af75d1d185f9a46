//! Which scopes, frames and times are warm-up, and so left out of every figure.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{coverage::Coverage, paths::Groups, text, time_set::TimeSet};
use crate::{
    Trace,
    trace::{CommandCounts, Forest, Interval, Record, Side},
};

/// How a scope stands to the warm-up.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Skipped,
    /// It is in a later repetition.
    Repeat,
    /// It has warm-up inside it.
    Around,
    Apart,
}

/// By default there is none, and the lists are empty.
#[derive(Default)]
pub(super) struct WarmUp {
    parts: Vec<Part>,
    /// For each record, the CPU and GPU time of the warm-up inside it.
    inside: Vec<[u64; 2]>,
    /// For the records around the warm-up, its commands inside them.
    commands_inside: FxHashMap<usize, CommandCounts>,
    /// The number of frames that are warm-up.
    pub frames: usize,
    /// Where less or more is skipped than a reader would expect, as clauses.
    pub surprises: Vec<String>,
}

/// An outermost path that repeats.
struct Repeating<'a> {
    name: &'a str,
    members: &'a [u32],
}

impl WarmUp {
    /// Skips the first `count` of each outermost path that repeats.
    pub fn new(trace: &Trace, forest: &Forest, paths: &Groups<'_>, count: usize) -> Self {
        if count == 0 {
            return Self::default();
        }
        let mut parts = vec![Part::Apart; trace.len()];
        let mut repeats = Vec::with_capacity(paths.list.len());
        let mut outermost = Vec::new();
        for (nth, path) in paths.list.iter().enumerate() {
            let members = paths.members(nth);
            let inside_repeat = path.parent.is_some_and(|parent| repeats[parent as usize]);
            repeats.push(inside_repeat || members.len() > 1);
            if !inside_repeat && members.len() > 1 {
                outermost.push(Repeating {
                    name: &path.name,
                    members,
                });
                for (nth, &at) in members.iter().enumerate() {
                    parts[at as usize] = if nth < count {
                        Part::Skipped
                    } else {
                        Part::Repeat
                    };
                }
            }
        }
        for at in forest.parents_first() {
            if let Some(parent) = forest.parent(at).filter(|&up| parts[up] != Part::Apart) {
                parts[at] = parts[parent];
            }
        }
        for at in forest.parents_first().rev() {
            if let Some(parent) = forest.parent(at).filter(|&up| parts[up] == Part::Apart)
                && matches!(parts[at], Part::Skipped | Part::Around)
            {
                parts[parent] = Part::Around;
            }
        }
        Self {
            inside: times_inside(&trace.records, forest, &parts),
            commands_inside: commands_inside(&trace.records, forest, &parts),
            frames: skipped_frames(trace, &outermost, count),
            surprises: surprises(trace, &outermost, count),
            parts,
        }
    }

    pub fn skips(&self, at: usize) -> bool {
        self.parts.get(at) == Some(&Part::Skipped)
    }

    /// Whether there is warm-up inside the record.
    #[cfg(feature = "report")]
    pub fn is_inside(&self, at: usize) -> bool {
        self.parts.get(at) == Some(&Part::Around)
    }

    pub fn time_inside(&self, at: usize, side: Side) -> u64 {
        self.inside.get(at).map_or(0, |times| times[side as usize])
    }

    pub fn commands_inside(&self, at: usize) -> CommandCounts {
        self.commands_inside.get(&at).copied().unwrap_or_default()
    }

    /// The GPU spans of the skipped scopes, gaps included.
    pub fn skipped_spans(&self, records: &[Record]) -> TimeSet {
        self.time_of(records, Part::Skipped, |record| record.gpu)
    }

    /// The union of the spans of the scopes that count, less the warm-up inside them.
    pub fn kept_spans(
        &self,
        records: &[Record],
        span: impl Fn(&Record) -> Option<Interval>,
    ) -> TimeSet {
        if self.parts.is_empty() {
            return records.iter().filter_map(span).collect();
        }
        let of = |part| self.time_of(records, part, &span);
        let around = of(Part::Around).without(&of(Part::Skipped));
        around.union(&of(Part::Repeat)).union(&of(Part::Apart))
    }

    /// The time that was spent on the warm-up. Scopes that count may have run in it too.
    pub fn duration(&self, records: &[Record], side: Side) -> TimeSet {
        let mut later_starts = Vec::new();
        for (record, part) in records.iter().zip(&self.parts) {
            if matches!(part, Part::Repeat | Part::Apart) {
                later_starts.extend(record.extent().map(|extent| extent.start));
            }
        }
        later_starts.sort_unstable();
        let is_only_a_pause = |gap: &Interval| {
            let next = later_starts.partition_point(|&start| start < gap.start);
            later_starts.get(next).is_none_or(|&start| start >= gap.end)
        };
        let skipped = self.time_of(records, Part::Skipped, Record::extent);
        let pauses = skipped.gaps().filter(is_only_a_pause).collect();
        let repeats = self.time_of(records, Part::Repeat, Record::extent);
        // With frames in flight, the last of the warm-up runs while the next frame is recorded.
        let running = self.time_of(records, Part::Skipped, |record| side.solid_span(record));
        skipped.union(&pauses).without(&repeats).union(&running)
    }

    fn time_of(
        &self,
        records: &[Record],
        part: Part,
        span: impl Fn(&Record) -> Option<Interval>,
    ) -> TimeSet {
        let of_part = records.iter().zip(&self.parts).filter(|r| *r.1 == part);
        of_part.filter_map(|(record, _)| span(record)).collect()
    }
}

/// The warm-up inside a scope is what its self time would grow by if the warm-up were not there.
fn times_inside(records: &[Record], forest: &Forest, parts: &[Part]) -> Vec<[u64; 2]> {
    let mut inside = vec![[0; 2]; records.len()];
    for side in [Side::Cpu, Side::Gpu] {
        let with = Coverage::new(records, forest, side, |at| parts[at] != Part::Around);
        let without = Coverage::new(records, forest, side, |at| {
            matches!(parts[at], Part::Repeat | Part::Apart)
        });
        for at in (0..records.len()).filter(|&at| parts[at] == Part::Around) {
            inside[at][side as usize] = without.self_times[at].saturating_sub(with.self_times[at]);
        }
    }
    inside
}

fn commands_inside(
    records: &[Record],
    forest: &Forest,
    parts: &[Part],
) -> FxHashMap<usize, CommandCounts> {
    let mut inside: FxHashMap<usize, CommandCounts> = FxHashMap::default();
    for at in forest.parents_first().rev() {
        let skipped = match parts[at] {
            Part::Skipped => records[at].commands.or(inside.remove(&at)),
            Part::Around => inside.get(&at).copied(),
            Part::Repeat | Part::Apart => None,
        };
        if let Some((skipped, parent)) = skipped.zip(forest.parent(at)) {
            *inside.entry(parent).or_default() += &skipped;
        }
    }
    inside
}

/// Programs mark a frame before, within or after its scopes. So this counts the intervals between
/// marks that hold only skipped scopes, of the path that comes closest to one for each frame.
fn skipped_frames(trace: &Trace, repeating: &[Repeating<'_>], count: usize) -> usize {
    let mut marks: Vec<u64> = trace.frames().map(|at| at.as_nanos() as u64).collect();
    marks.sort_unstable();
    let closest = (repeating.iter().map(|path| path.members))
        .min_by_key(|members| members.len().abs_diff(marks.len()));
    let Some(members) = closest else { return 0 };
    let frame_of = |&at: &u32| {
        let start = trace.records[at as usize].start()?;
        Some(marks.partition_point(|&mark| mark <= start))
    };
    let (skipped, kept) = members.split_at(count.min(members.len()));
    let mut frames: BTreeSet<usize> = skipped.iter().filter_map(frame_of).collect();
    if let Some(shared) = kept.first().and_then(frame_of) {
        frames.remove(&shared);
    }
    frames.len().min(marks.len())
}

/// Each path loses the same number of scopes, however often it runs in a frame.
fn surprises(trace: &Trace, repeating: &[Repeating<'_>], count: usize) -> Vec<String> {
    if repeating.is_empty() {
        return vec!["nothing is skipped, since no scope repeats".into()];
    }
    let mut found = Vec::new();
    let used_up = repeating.iter().filter(|path| path.members.len() <= count);
    if let Some(names) = names_of(used_up) {
        found.push(format!("nothing is left of {names}"));
    }

    let frames = trace.frames().count();
    let lasting = repeating.iter().filter(|path| path.members.len() > count);
    let pace = (lasting.clone()).min_by_key(|path| path.members.len().abs_diff(frames));
    let Some(pace) = pace else { return found };
    let start =
        |path: &Repeating<'_>, nth: usize| trace.records[path.members[nth] as usize].start();
    let skipped = start(pace, 0)..start(pace, count);
    let early = lasting.filter(|path| {
        path.members.len() > pace.members.len() && skipped.contains(&start(path, count))
    });
    if let Some(names) = names_of(early) {
        found.push(format!(
            "each scope loses only its own first {count}, so the figures include some of {names} \
             from the warm-up of {}",
            text::label(pace.name)
        ));
    }
    found
}

fn names_of<'a>(mut paths: impl Iterator<Item = &'a Repeating<'a>>) -> Option<String> {
    let first = paths.by_ref().take(3).map(|path| text::label(path.name));
    let first = Vec::from_iter(first).join(", ");
    match paths.count() {
        _ if first.is_empty() => None,
        0 => Some(first),
        more => Some(format!("{first} and {more} more")),
    }
}
