//! Changes in the commands that one call of a path records.
//!
//! Counts have no noise, but they can vary between calls: a first frame has more barriers, and
//! every other frame may update a shadow map. Neither a total nor a mean can tell that from a
//! change when the runs differ in length, so this looks at which values are usual on each side.

use super::source::{BASE, NEW, Sources};
use crate::trace::CommandCounts;

/// For one kind of command.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct CountChange {
    pub key: &'static str,
    /// On the base side, and on the new one.
    pub per_call: [f64; 2],
}

impl CountChange {
    pub fn text(&self) -> String {
        let [base, new] = self.per_call.map(|count| {
            // Exact, since a change of one is as real as any.
            let digits = format!("{count:.2}");
            digits
                .trim_end_matches('0')
                .trim_end_matches('.')
                .to_owned()
        });
        format!("{} {base} → {new}", self.key.replace('_', " "))
    }
}

/// None unless both sides count the row's commands.
pub(super) fn changes(sources: &Sources<'_>, row: usize) -> Vec<CountChange> {
    let sides = sources.sides.each_ref();
    let sides = sides.map(|side| Vec::from_iter(side.iter().map(|s| s.commands_per_call(row))));
    let change = |(nth, key)| {
        let of_key = |run: &Vec<[f64; 6]>| run.iter().map(|counts| counts[nth]).collect();
        let runs = sides
            .each_ref()
            .map(|side| side.iter().map(of_key).collect());
        let per_call = compare(&runs)?;
        Some(CountChange { key, per_call })
    };
    let keys = CommandCounts::KEYS.into_iter().enumerate();
    keys.filter_map(change).collect()
}

/// Takes each side's runs, each in order of time. If they differ, gives a figure for each side.
fn compare(runs: &[Vec<Vec<f64>>; 2]) -> Option<[f64; 2]> {
    let longest = runs.iter().flatten().max_by_key(|run| run.len())?;
    if runs.iter().flatten().all(|run| longest.starts_with(run)) {
        return None;
    }
    let mut sides = runs.each_ref().map(|side| side.concat());
    for side in &mut sides {
        side.sort_by(f64::total_cmp);
    }
    let [base, new] = &sides;
    if base.is_empty() || new.is_empty() || !(stands_out(base, new) || stands_out(new, base)) {
        return None;
    }
    let medians = sides.each_ref().map(|side| side[(side.len() - 1) / 2]);
    let means = sides.map(|side| side.iter().sum::<f64>() / side.len() as f64);
    // Where only some of the calls changed, the medians may not show it.
    [medians, means].into_iter().find(|f| f[BASE] != f[NEW])
}

/// Whether the middle half of one side lies above that of the other, or a quarter of it has one
/// value that the other never has. Both are sorted.
fn stands_out(one: &[f64], other: &[f64]) -> bool {
    let is_usual = |same: &&[f64]| same.len() >= one.len().div_ceil(4).max(2);
    let is_new = |same: &[f64]| other.binary_search_by(|n| n.total_cmp(&same[0])).is_err();
    let mut usual = one.chunk_by(|a, b| a == b).filter(is_usual);
    one[one.len() / 4] > other[other.len() - 1 - other.len() / 4] || usual.any(is_new)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(frames: u32, count: fn(u32) -> u32) -> Vec<Vec<f64>> {
        vec![(0..frames).map(count).map(f64::from).collect()]
    }

    #[test]
    fn the_length_of_a_run_is_no_change() {
        let programs: [fn(u32) -> u32; 3] = [
            |frame| if frame == 0 { 10 } else { 4 },
            |frame| 3 + frame % 2 * 2,
            |frame| frame,
        ];
        for program in programs {
            for frames in [0, 1, 2, 30, 31] {
                assert_eq!(compare(&[run(frames, program), run(60, program)]), None);
            }
        }
    }

    #[test]
    fn counts_that_wander_or_shift_in_phase_are_no_change() {
        let wandering = [run(30, |n| 100 + n * 7 % 13), run(60, |n| 100 + n * 5 % 14)];
        assert_eq!(compare(&wandering), None);
        assert_eq!(compare(&[run(31, |n| n % 2), run(61, |n| 1 - n % 2)]), None);
    }

    #[test]
    fn a_change_in_all_calls_or_in_every_other_is_found() {
        let base = run(30, |frame| if frame == 0 { 10 } else { 4 });
        let new = run(60, |frame| if frame == 0 { 10 } else { 5 });
        assert_eq!(compare(&[base, new]), Some([4.0, 5.0]));
        assert_eq!(compare(&[run(1, |_| 2), run(1, |_| 1)]), Some([2.0, 1.0]));
        let alternating = [run(30, |n| 3 + n % 2 * 2), run(60, |n| 3 + n % 2 * 4)];
        assert_eq!(compare(&alternating), Some([4.0, 5.0]));
    }
}
