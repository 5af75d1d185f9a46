//! The wall time of the traces as a whole, which also holds what happens outside every scope.

use std::collections::BTreeMap;

use super::{
    DiffTime,
    change::ComparedPath,
    compare::Method,
    samples::Sample,
    source::{BASE, Source, Sources},
};
use crate::trace::{Interval, Percentiles};

#[derive(Clone, Debug)]
pub(super) struct WholeTrace {
    /// Each side's median wall time.
    pub walls: [u64; 2],
    /// Each side's median number of repetitions.
    pub repetitions: [u64; 2],
    /// What `path` compares: the time from one repetition to the next, or else that of a trace.
    pub is_per_repetition: bool,
    /// Whether all runs of a side repeat equally often, but not as often as those of the other.
    pub has_other_count: bool,
    /// It has only a wall time.
    pub path: ComparedPath,
}

impl WholeTrace {
    pub fn new(sources: &Sources<'_>, method: &Method) -> Self {
        let needed = method.within_trace.needed;
        let has_frames = sources.all().all(|source| source.summary.frames > needed);
        let row = pace_setter(&sources.sides[BASE][0]);
        let starts = |source: &Source<'_>| {
            if has_frames {
                return source.frame_marks();
            }
            let members = row.into_iter().flat_map(|row| source.members(row));
            let repetitions = members.filter(|&at| source.is_repetition(at));
            Vec::from_iter(repetitions.filter_map(|at| source.trace.records[at].start()))
        };

        let counts: Vec<usize> = sources.all().map(|source| starts(source).len()).collect();
        let (base, new) = counts.split_at(sources.sides[BASE].len());
        // A count that varies between runs says how long each was left running. One that does not is
        // part of the job, so whole traces can be compared, with their set-up.
        let is_constant = |counts: &[usize]| counts.iter().all(|&count| count == counts[0]);
        let is_fixed_job = sources.has_several_runs() && is_constant(base) && is_constant(new);
        let is_per_repetition = !is_fixed_job && counts.iter().all(|&count| count > needed);
        let samples = |source: &Source<'_>| {
            if !is_per_repetition {
                return vec![Sample::of(source.whole(DiffTime::Wall))];
            }
            let starts = starts(source);
            let periods = starts.windows(2).map(|pair| Sample::of(pair[1] - pair[0]));
            periods.collect()
        };
        let mut path = ComparedPath::new("(whole trace)", None, 0);
        path.is_housekeeping = false;
        let series = sources
            .sides
            .each_ref()
            .map(|side| side.iter().map(samples).collect());
        path.times[DiffTime::Wall as usize] = method.compare(series);

        let medians = |value: &dyn Fn(&Source<'_>) -> u64| {
            sources.sides.each_ref().map(|side| {
                let mut values: Vec<u64> = side.iter().map(value).collect();
                Percentiles::of(&mut values).map_or(0, |found| found.median)
            })
        };
        Self {
            walls: medians(&|source| source.whole(DiffTime::Wall)),
            repetitions: medians(&|source| starts(source).len() as u64),
            is_per_repetition,
            has_other_count: is_fixed_job && base[0] != new[0],
            path,
        }
    }
}

/// The row that repeats once in each round of the program's loop: the rarest of the repetitions that
/// go on for most of the trace.
fn pace_setter(source: &Source<'_>) -> Option<usize> {
    let mut rows: BTreeMap<usize, (usize, Interval)> = BTreeMap::new();
    for at in source.kept().filter(|&at| source.is_repetition(at)) {
        if let Some(extent) = source.trace.records[at].extent() {
            let (count, reach) = rows.entry(source.row_of(at)).or_insert((0, extent));
            *count += 1;
            *reach = reach.hull(extent);
        }
    }
    let longest = rows.values().map(|(_, reach)| reach.len()).max()?;
    rows.retain(|_, (_, reach)| reach.len() >= longest / 2);
    let rarest = rows.into_iter().min_by_key(|&(_, (count, _))| count)?;
    Some(rarest.0)
}
