//! Makes the frame the repetition of an outermost scope that runs several times in each, so that more
//! calls in a frame count, as they do inside a scope.

use super::source::{Source, Sources};

/// The outermost repetitions of one row that began between two frame marks.
pub(super) struct Frame {
    /// Earliest first, and never empty.
    pub calls: Vec<usize>,
    /// This frame, and those with no call before it. An adopted scope goes by when it ran, so with
    /// frames in flight its calls can slip into the next one.
    pub covers: u64,
}

/// For each trace, the row's calls by frame. `None` if each call is better taken by itself: it keeps
/// a pace of its own, or already is the frame.
pub(super) fn of_row(
    sources: &Sources<'_>,
    marks: &[Vec<u64>],
    row: usize,
    needed: usize,
) -> Option<Vec<Vec<Frame>>> {
    let mut all = Vec::new();
    let mut has_several_calls = false;
    for (source, marks) in sources.all().zip(marks) {
        if marks.len() <= needed {
            return None;
        }
        let frames = split(source, marks, row);
        if frames.len() < needed.max(marks.len() / 2) {
            return None;
        }
        let calls: usize = frames.iter().map(|frame| frame.calls.len()).sum();
        // One call a frame, with a few to spare before the first mark and after the last, is not.
        has_several_calls |= calls > marks.len() + marks.len().div_ceil(4);
        all.push(frames);
    }
    has_several_calls.then_some(all)
}

fn split(source: &Source<'_>, marks: &[u64], row: usize) -> Vec<Frame> {
    let mut frames: Vec<Frame> = Vec::new();
    let mut previous = None;
    for at in source.members(row).filter(|&at| source.is_repetition(at)) {
        let Some(start) = source.trace.records[at].start() else {
            continue;
        };
        let nth = marks.partition_point(|&mark| mark <= start);
        match frames.last_mut() {
            Some(frame) if previous == Some(nth) => frame.calls.push(at),
            _ => frames.push(Frame {
                calls: vec![at],
                covers: previous.map_or(1, |previous| nth - previous) as u64,
            }),
        }
        previous = Some(nth);
    }
    frames
}
