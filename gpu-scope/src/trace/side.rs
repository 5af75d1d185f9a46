//! The two halves of a scope: its recording on a thread, and its execution on a queue.

use super::{Interval, Record, Timing, Trace};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Side {
    Cpu,
    Gpu,
}

impl Side {
    pub fn span(self, record: &Record) -> Option<Interval> {
        match self {
            Self::Cpu => record.cpu,
            Self::Gpu => record.gpu,
        }
    }

    /// The length of the span, less the gaps in a derived one.
    pub fn time(self, record: &Record) -> Option<u64> {
        match self {
            Self::Cpu => record.cpu.map(Interval::len),
            Self::Gpu => record.gpu.map(|_| record.busy),
        }
    }

    /// The time, less the work of scopes outside the record's subtree.
    pub fn own_time(self, record: &Record) -> Option<u64> {
        let shared = if self == Self::Gpu { record.shared } else { 0 };
        Some(self.time(record)?.saturating_sub(shared))
    }

    /// The span, if the record's own work fills it.
    pub fn solid_span(self, record: &Record) -> Option<Interval> {
        if self == Self::Gpu && record.includes_idle {
            return None;
        }
        self.span(record)
            .filter(|span| Some(span.len()) == self.own_time(record))
    }

    /// A measured time is that of one queue or thread, but a derived time takes in all queues.
    pub fn takes_in_all_tracks(self, record: &Record) -> bool {
        self == Self::Gpu && record.timing == Timing::Derived
    }

    /// Whether the outer record's time includes the inner one's, where their spans overlap.
    pub fn can_hold(self, outer: &Record, inner: &Record) -> bool {
        self.takes_in_all_tracks(outer) || self.track(outer) == self.track(inner)
    }

    pub fn lane_name(self, trace: &Trace, track: u32, rank: usize) -> String {
        let (names, kind) = match self {
            Self::Cpu => (&trace.threads, "thread"),
            Self::Gpu => (&trace.queues, "queue"),
        };
        let name = names
            .get(&track)
            .map_or_else(|| format!("{kind} {track}"), ToString::to_string);
        match rank {
            0 => name,
            rank => format!("{name} (lane {})", rank + 1),
        }
    }

    /// The number of the record's thread or queue.
    pub fn track(self, record: &Record) -> u32 {
        match self {
            Self::Cpu => record.thread,
            Self::Gpu => record.queue,
        }
    }
}
