//! The two halves of a scope: its recording on a thread, and its execution on a queue.

use super::{Interval, Record, Trace};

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
