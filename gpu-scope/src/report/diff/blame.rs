//! Tells the paths that changed of their own accord from those that only contain such a path.
//!
//! It follows the scopes' own tree and not that of the rows, since rows by name have none.

use super::{
    DiffTime, Verdict,
    change::{ComparedPath, Comparison},
    source::{BASE, NEW, Source, Sources},
};

/// In nanoseconds, over all traces of a side.
#[derive(Clone, Copy, Default)]
struct Growth {
    own: f64,
    /// Of the nearest scopes inside that changed likewise.
    inside: f64,
}

/// A change is a path's own unless like changes inside it make up half of it.
pub(super) fn blame(
    paths: &mut [ComparedPath],
    whole: &mut ComparedPath,
    sources: &Sources<'_>,
    gpu_drift: f64,
) {
    for time in DiffTime::BOTH {
        let drift = if time == DiffTime::Gpu {
            gpu_drift
        } else {
            0.0
        };
        // Each change is measured on the side where it is largest, since a scope may take next to no
        // time on the other.
        for (verdict, side) in [(Verdict::Slower, NEW), (Verdict::Faster, BASE)] {
            let all = paths.iter().chain([&*whole]);
            let fractions: Vec<_> = all
                .map(|p| fraction(p.time(time), verdict, drift))
                .collect();
            if fractions.iter().all(Option::is_none) {
                continue;
            }
            let mut growths = vec![Growth::default(); fractions.len()];
            // Compared by repetition, the whole trace leaves out its set-up.
            let whole_time = whole.time(time).totals[side] as f64;
            growths[paths.len()].own = whole_time * fractions[paths.len()].unwrap_or(0.0);
            for source in &sources.sides[side] {
                add_growths(source, time, &fractions, &mut growths);
            }
            for (nth, path) in paths.iter_mut().chain([&mut *whole]).enumerate() {
                if fractions[nth].is_some() {
                    path.times[time as usize].is_cause =
                        growths[nth].inside <= growths[nth].own / 2.0;
                }
            }
        }
    }
    // Names that contain each other can pass the blame around.
    ensure_a_cause(paths);
}

/// If paths are slower but none is the cause, all of them are.
pub(super) fn ensure_a_cause(paths: &mut [ComparedPath]) {
    for time in DiffTime::BOTH {
        let picked = paths.iter_mut().filter(|path| path.is_picked);
        let mut slower: Vec<_> = picked.map(|path| &mut path.times[time as usize]).collect();
        slower.retain(|comparison| comparison.verdict == Verdict::Slower && !comparison.is_minor);
        if !slower.iter().any(|comparison| comparison.is_cause) {
            slower
                .iter_mut()
                .for_each(|comparison| comparison.is_cause = true);
        }
    }
}

/// The part of the longer time that the change makes up, if it is of this kind and counts.
fn fraction(comparison: &Comparison, verdict: Verdict, drift: f64) -> Option<f64> {
    let counts = comparison.verdict == verdict && !comparison.is_minor;
    let shift = comparison.shift.filter(|_| counts)?;
    Some(1.0 - (-(shift.estimate - drift).abs()).exp())
}

/// The last of the `fractions` and `growths` is that of the whole trace, which is around all scopes.
fn add_growths(
    source: &Source<'_>,
    time: DiffTime,
    fractions: &[Option<f64>],
    growths: &mut [Growth],
) {
    let whole = growths.len() - 1;
    // For each record, the nearest row that changed, among its own and its ancestors'.
    let mut changed_rows = vec![whole; source.trace.len()];
    for at in source.kept() {
        let around = source
            .paths
            .forest
            .parent(at)
            .map_or(whole, |up| changed_rows[up]);
        changed_rows[at] = around;
        let row = source.row_of(at);
        if let Some(fraction) = fractions[row].filter(|_| row != around) {
            let growth = source.time(&[at], time).unwrap_or(0) as f64 * fraction;
            growths[row].own += growth;
            growths[around].inside += growth;
            changed_rows[at] = row;
        }
    }
}
